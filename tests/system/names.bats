#!/usr/bin/env bats
# Symbols, debug files, and names that outlive their binaries.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

STORM='main;storm;cold_path;(descend;){8}wake;syscall'

storm_stack() {
	rows "${SOURCE:-m.tracectl}" '.[0].stack | reverse | join(";")' "$@"
}

# Builds `storm` without symbols, and storm.debug with them.
split_storm() {
	compile storm futex_storm "$@"
	objcopy --only-keep-debug storm storm.debug
	strip storm
}

# Prints, for 1,000 addresses spread over a program's code, how many are named as addr2line or llvm-symbolizer does.
count_agreement() {
	local address offset size
	read -r address offset size < <(readelf -SW "$1" | sed -n 's/.* \.text *PROGBITS *//p' | cut -d' ' -f1-3)
	llvm-objdump -d --no-show-raw-insn -j .text "$1" | grep -E '^ +[0-9a-f]+:' | grep -vE 'nop|int3' | cut -d: -f1 | tr -d ' ' >instructions
	awk -v step=$(($(wc -l <instructions) / 1000)) 'NR % step == 0 && ++count <= 1000 { print "0x" $1 }' instructions >addresses
	while read -r size; do printf '%x\n' $((size - 0x$address + 0x$offset)); done <addresses | "$TRACECTL_BUILD/tests/name_addresses" "$1" >ours
	# shellcheck disable=SC2016 # For awk.
	local join='/^0x/ { if (NR > 1) print line; line = ""; next } { name = $0; getline; sub(/ \(discr.*/, ""); sub(/:\?$/, ":0"); line = line (line ? "\t" : "") name " at " $0 } END { print line }'
	addr2line -afiC -e "$1" <addresses | awk "$join" >gnu
	llvm-symbolizer --output-style=GNU -afi --no-demangle -e "$1" <addresses | c++filt -i | awk "$join" >llvm
	# Neither gives the scopes of a function that has no linkage name. code_layouts.bats compares those with gdb's.
	awk -F '\t' '
		function agrees(line, frames, n) {
			if (split(line, frames) != NF) return 0
			for (n = 1; n <= NF; n++)
				if ($n != frames[n] && substr($n, length($n) - length(frames[n]) - 1) != "::" frames[n]) return 0
			return 1
		}
		{ getline gnu <"gnu"; getline llvm <"llvm" }
		agrees(gnu) || agrees(llvm) { same++; next }
		++shown < 10 { print $0 "\n" gnu "\n" llvm "\n" >"/dev/stderr" }
		END { print same }' ours
}

# bats test_tags=slow
@test "1,000 addresses in C++ have the function, file, line and inline chain that the binutils or LLVM give" {
	compile_once templates templates.cc g++ -O2 -g
	equal "$(count_agreement templates)" 1000
	between "$(grep -c $'\t' ours)" 500 1000
}

@test "1,000 addresses in Rust have the function, file, line and inline chain that the binutils or LLVM give" {
	MAKEFLAGS='' compile_once collections collections.rs rustc -O -g
	equal "$(count_agreement collections)" 1000
	between "$(grep -c $'\t' ours)" 500 1000
}

@test "Rust's legacy names are decoded beyond ASCII" {
	# shellcheck disable=SC2016 # The escapes are Rust's.
	printf 'r 1 1.000000: 1000 cpu-clock:\n\t13ed0 %s+0x0 (/opt/r)\n\t13fd0 %s+0x0 (/opt/r)\n\n' \
		'_ZN1r13gr$uf6$$udf$e17h8b5c846402833d9cE' \
		'_ZN52_$LT$r..Ma$udf$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h8b5c846402833d9cE' >r.txt
	equal "$(rows r.txt '.[0].stack | join(";")')" 'r::größe;<r::Maß as core::ops::drop::Drop>::drop'
}

# bats test_tags=root,slow
@test "C++ names are demangled in every format" {
	compile_once templates templates.cc clang++ -O1 -g -w
	record_markers -o m.json -o m.pb.gz -- ./templates
	matches "$(markers)" ';main;shop::Basket<int>::weigh\(int\) const;marker\(int\);syscall'
	matches "$(pprof -traces m.pb.gz)" 'shop::Basket<int>::weigh\(int\) const'
	equal "$(jq -r '.shared.frames[] | select(.name | test("weigh")) | .file | sub(".*/"; "")' m.json)" templates.cc
}

# bats test_tags=root
@test "programs are named whether PIE or not, static or not, and linked by bfd or lld" {
	for flags in '-pie -fuse-ld=bfd' '-no-pie -fuse-ld=bfd' '-pie -fuse-ld=lld' '-no-pie -fuse-ld=lld' -static -static-pie; do
		# shellcheck disable=SC2086 # Several flags.
		compile storm futex_storm $flags
		record_markers -- ./storm 1
		matches "$flags $(storm_stack)" " _start;.*;$STORM\$"
	done
}

# bats test_tags=root
@test "compressed debug sections serve every copy of a program, also from a bundle" {
	compile one frames -gz
	compile plain frames
	objcopy --compress-debug-sections=zstd plain three
	objcopy --compress-debug-sections=zlib-gnu plain four
	cp one two
	record_markers -- sh -c './one deep 1; ./two deep 1; ./three deep 1; ./four deep 1'
	equal "$(markers | grep -c ';main;recurse;marker;syscall$')" 4
}

# bats test_tags=root
@test "a stripped function is one frame, named by its start, and the message says how to get names" {
	compile full cpu_split
	strip full -o stripped
	fails 0 '% of frames have no name, most of them in [^ ]*/stripped; it is stripped: give --symbol-dir' tracectl record -o s.folded -o s.tracectl -- ./stripped 300
	start_of() {
		printf 'stripped\\+0x%x' "0x$(nm full | awk -v name="$1" '$3 == name { print $1 }')"
	}
	between "$(total ";$(start_of main);$(start_of heavy);$(start_of burn) " <s.folded)" 150 400
	equal "$(fact s.tracectl '.modules[] | select(.path | test("stripped")) | [.build_id, .named_frames]')" "[\"$(build_id full)\",0]"
	matches "$(tracectl info s.tracectl)" " 0%  $(build_id full)  $PWD/stripped"
	matches "$(tracectl info s.tracectl)" ' 100%  [0-9a-f]{40}  [^ ]*/libc.so.6'
}

# bats test_tags=root
@test ".dynsym and MiniDebugInfo name a stripped program" {
	split_storm -rdynamic
	record_markers -- ./storm 1
	matches "$(storm_stack)" "$STORM"
	split_storm
	objcopy --strip-debug storm.debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz storm
	rm storm.debug
	record_markers -- ./storm 1
	matches "$(storm_stack)" "$STORM"
}

# bats test_tags=root
@test "debug files are found by build id and by name under --symbol-dir" {
	split_storm
	record_markers -- ./storm 1
	lacks "$(storm_stack)" wake
	id=$(build_id storm)
	for place in ".build-id/${id:0:2}/${id:2}.debug" storm.debug storm "${PWD#/}/storm" "$id/debuginfo"; do
		rm -rf symbols
		install -D storm.debug "symbols/$place"
		matches "$place $(storm_stack --symbol-dir . --symbol-dir symbols)" "$STORM"
		matches "$place $(storm_stack --symbol-dir symbols)" "$STORM"
	done
}

# bats test_tags=root
@test "a debug link is followed, and checked by build id or else by checksum" {
	for style in sha1 none; do
		split_storm "-Wl,--build-id=$style"
		objcopy --add-gnu-debuglink=storm.debug storm
		mkdir -p .debug
		mv storm.debug .debug/
		record_markers -- ./storm 1
		mv m.tracectl with-debug-file.tracectl
		compile other futex_storm -O0 "-Wl,--build-id=$style"
		objcopy --only-keep-debug other .debug/storm.debug
		fails 0 'storm.debug does not match [^ ]*/storm, and was not used: its (build id|checksum)' record_markers -- ./storm 1
		matches "$(storm_stack)" ';(storm\+0x[0-9a-f]+;){12}syscall$'
		rm -r .debug
		matches "$(SOURCE=with-debug-file.tracectl storm_stack)" "$STORM"
	done
}

# bats test_tags=root
@test "debug information that dwz has moved into a shared file is used" {
	compile one frames
	compile two frames -O1
	dwz -m shared.dwz -M "$PWD/shared.dwz" one two
	record_markers -- ./one deep 1
	rm shared.dwz
	matches "$(markers)" ';main;recurse;marker;syscall$'
	fails 0 'has no lines or inlined functions.*shared.dwz' record_markers -- ./one deep 1
	matches "$(markers)" ';main;recurse;syscall$'
}

# bats test_tags=root,timing
@test "debuginfod is asked only with --debuginfod, and a silent server times out" {
	split_storm
	mkdir served
	mv storm.debug served/
	record_markers -- ./storm 1
	export -f storm_stack rows
	export DEBUGINFOD_CACHE_PATH=$PWD/cache
	# In a network of its own, where loopback is all there is.
	# shellcheck disable=SC2016 # For the inner shell.
	unshare --net bash -ec '
		ip link set lo up
		debuginfod -p 8002 -d :memory: -F served >/dev/null 2>&1 3>&- &
		trap "kill -KILL $!" EXIT
		export DEBUGINFOD_URLS=http://127.0.0.1:8002
		curl -sf --noproxy "*" --retry 60 --retry-delay 1 --retry-all-errors -o /dev/null "$DEBUGINFOD_URLS/buildid/$1/debuginfo"
		storm_stack >unasked
		kill -STOP $!
		while grep -h ^State: /proc/$!/task/*/status | grep -qv stopped; do sleep 0.05; done
		DEBUGINFOD_CACHE_PATH=$PWD/other-cache storm_stack --debuginfod --debuginfod-timeout 1s >late 2>late.log
		kill -CONT $!
		storm_stack --debuginfod >asked' - "$(build_id storm)"
	lacks "$(cat unasked late)" wake
	matches "$(cat late.log)" 'debuginfod timed out after 1.000s'
	matches "$(cat asked)" "$STORM"
	fails 2 'set DEBUGINFOD_URLS' tracectl info m.tracectl --debuginfod
}

# bats test_tags=root
@test "a binary that is replaced while it runs, or deleted afterwards, keeps its names" {
	start_daemon
	cp "$(command -v lifecycle)" app
	hold ./app wait
	cp "$(command -v futex_storm)" new
	mv new app
	tracectl start --name replaced --events "$FUTEX" --stacks dwarf --pid "$held"
	release
	tracectl stop
	tracectl record --name deleted --events "$FUTEX" --stacks dwarf -- ./app 1
	rm app
	matches "$(markers replaced)" '^1 app _start;.*;main;in_parent;marker;syscall$'
	matches "$(SOURCE=deleted storm_stack)" "$STORM"
}

# bats test_tags=root
@test "a file that is overwritten in place names each run by its own content" {
	start_daemon
	# Fetching makes the daemon finish its copies.
	tracectl record --events "$FUTEX" --stacks dwarf -- sh -c "cp $(command -v lifecycle) app; ./app rename; tracectl fetch last -o first.folded;
		cat $(command -v frames) >app; ./app deep 2"
	matches "$(markers last --process app | xargs)" '^1 app [^ ]*;in_parent;.* 1 app [^ ]*;main;recurse;recurse;marker;syscall$'
}

# bats test_tags=root
@test "a file that is overwritten before its turn to be kept never gives the new content's names" {
	compile app plugin -DNAME=ran -Dplugin_run=main -w
	compile other plugin -DNAME=not -Dplugin_run=main -w
	record_markers -- sh -c 'node --version; ./app; cp other app'
	matches "$(markers m.tracectl --process app)" ';(ran;marker|app\+0x[0-9a-f]+);syscall$'
}

# bats test_tags=root
@test "programs that live for a millisecond are named" {
	for number in {1..40}; do
		cp "$(command -v futex_storm)" "brief$number"
	done
	# shellcheck disable=SC2016 # For the command's shell.
	record_markers -- sh -c 'for program in ./brief*; do $program 1; done'
	rm brief*
	tracectl convert m.tracectl -o m.folded
	equal "$(grep -cE "^brief[0-9]+;.*;$STORM 1" m.folded)" 40
}

# bats test_tags=root
@test "a process in its own mount and pid namespaces is named after they are gone" {
	start_daemon
	exec {program}<"$(command -v generated)"
	hold tracectl record --events "$FUTEX" --stacks dwarf -- unshare --mount --pid --fork bash -c \
		"mount -t tmpfs tmpfs /tmp; cat <&$program >/tmp/contained; chmod +x /tmp/contained; exec /tmp/contained map"
	equal "$(head -n 1 held.out)" /tmp/perf-1.map
	tracectl fetch last -o running.folded
	release
	[[ ! -e /tmp/contained ]]
	matches "$(markers last | head -n 1)" '^1 contained _start;.*;main;enter_generated;mapped function;called_back;marker;syscall$'
}

# bats test_tags=root
@test "a bundle converts the same without the binaries and debug files" {
	compile storm futex_storm -fno-omit-frame-pointer
	tracectl record --events "$FUTEX,cpu-clock" -o here.pb.gz -o all.tracectl -- ./storm 100000
	rm storm
	unshare --mount sh -c 'mount -t tmpfs tmpfs /usr/lib/debug && tracectl convert all.tracectl -o there.pb.gz'
	cmp here.pb.gz there.pb.gz
	matches "$(pprof -top there.pb.gz)" '^File: storm.* __libc_start_call_main'
}

# bats test_tags=root
@test "kernel frames have the names that perf gives them" {
	perf record --no-buildid-cache -g -e sched:sched_process_exit -o perf.data -- tracectl record --events sched:sched_process_exit -o k.tracectl -- futex_storm 1
	theirs=$(perf script -i perf.data --comms futex_storm -F ip,sym,dso --no-inline | awk '/kernel/ && !/perf_trace_|__traceiter/ { print $2 }' | xargs)
	matches "$theirs" '^do_exit '
	matches "$(rows k.tracectl '.[0].stack | join(" ")')" "^$theirs _[eE]xit "
}

# bats test_tags=root
@test "any bytes in a symbol's name reach every format, with the sample" {
	compile odd frames -g0
	objcopy --redefine-sym recurse=$'a;b "c"\xff\n\033d 7' odd
	record_markers -o m.pb.gz -o m.json -o m.folded -- ./odd deep 1
	grep -F ';main;a:b "c"\xff\x0a\x1bd 7;syscall 1' m.folded
	equal "$(jq -c '.shared.frames[-2:][] | select(.name | test("^a")) | .name' m.json)" '"a;b \"c\"\\xff\n\u001bd 7"'
	pprof -raw m.pb.gz | iconv -f UTF-8 -t UTF-8 | grep -F 'a;b "c"\xff'
}

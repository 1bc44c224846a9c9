#!/usr/bin/env bats
# Names for code that is built or loaded in less usual ways, in a session and in perf's recording alike.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Records a command both ways, into m.tracectl and perf.data.
record_both() {
	tracectl record --events "$FUTEX" -o m.tracectl -- "$@" <<<''
	perf record -q --no-buildid-cache --no-buildid --no-bpf-event -m 64 -e "$FUTEX" --call-graph dwarf -o perf.data -- "$@" <<<''
}

# Prints each marker's functions from main on, without the last two and without parameters. Usage: callers SOURCE [OPTION]...
callers() {
	markers "$@" | sed -nE 's/.*;main;/main;/; s/;marker(\(int\))?;syscall$//p' | sed -E 's/\((int|short|unsigned long)?\)( const)?(;|$)/\3/g'
}

# The same, as gdb sees them. It has no names for lambdas, so it stops before those.
callers_in_gdb() {
	cat >callers.py <<-'EOF'
		import gdb
		gdb.execute("break syscall")
		for command in ["run"] + 4 * ["continue"]:
		    gdb.execute(command)
		    frame, names = gdb.newest_frame(), []
		    while frame:
		        names.insert(0, frame.name())
		        frame = frame.older()
		    print("callers", ";".join(names[:-2]))
	EOF
	gdb -nx -batch -iex 'set debug-file-directory none' -iex 'set breakpoint pending on' -x callers.py "$1" | sed -n 's/^callers //p'
}

@test "inlined C++ functions have the scopes and template arguments that gdb gives them" {
	for compiler in g++ clang++; do
		compile_once scopes scopes.cc "$compiler" -O2 -g -w
		record_both ./scopes
		callers_in_gdb ./scopes >expected
		equal "$(head -n 1 expected)" 'main;(anonymous namespace)::Parser::run'
		for source in m.tracectl perf.data; do
			callers "$source" >ours
			# The demangler, which clang's names go through, adds a template's result type.
			diff expected <(head -n 5 ours | sed -E 's/;void /;/')
			equal "$(tail -n 2 ours | grep ';second_unit.*::operator' | sort -u | wc -l)" 2
		done
	done
}

# Builds `scopes` from two units, whose .dwo files, if any, go into the folder `objects`. Usage: link_units COMPILER FLAG...
link_units() {
	mkdir -p objects
	"$@" -O2 -g -w -DFIRST -c "$WORKLOAD_SOURCES/scopes.cc" -o objects/first.o
	"$@" -O2 -g -w -DSECOND -c "$WORKLOAD_SOURCES/scopes.cc" -o objects/second.o
	cc objects/first.o objects/second.o -o scopes
}

# Prints the names, files and lines of every byte of the code.
name_all_code() {
	local address size
	read -r address size < <(readelf -SW scopes | sed -n 's/.* \.text *PROGBITS *//p' | cut -d' ' -f1,3)
	seq $((0x$address)) $((0x$address + 0x$size - 1)) | xargs printf '%x\n' | "$TRACECTL_BUILD/tests/name_addresses" "$PWD/scopes"
}

@test "split DWARF 4 and 5, in .dwo files or a package, names all code as the same build does without splitting" {
	for build in 'g++ -gdwarf-4 dwp' 'g++ -gdwarf-5' 'clang++ -gdwarf-4 llvm-dwp' 'clang++ -gdwarf-5 llvm-dwp'; do
		read -r compiler version packer <<<"$build"
		if [[ $version == -gdwarf-4 ]]; then
			link_units "$compiler"
			name_all_code >expected
		fi
		grep -q 'Counter::count' expected
		link_units "$compiler" "$version" -gsplit-dwarf
		name_all_code | diff expected -
		[[ $packer ]] || continue
		"$packer" objects/*.dwo -o scopes.dwp
		rm objects/*.dwo
		name_all_code | diff expected -
		rm scopes.dwp
	done
}

@test "split DWARF is found by the client, goes into bundles, and is asked for when it is missing or stale" {
	link_units clang++ -gdwarf-5 -gsplit-dwarf
	tracectl record --events "$FUTEX" -o m.tracectl -- ./scopes
	callers m.tracectl >expected
	equal "$(head -n 1 expected)" 'main;(anonymous namespace)::Parser::run'
	mv objects moved
	callers m.tracectl | diff expected -
	link_units clang++ -gdwarf-5 -gsplit-dwarf -O1 -Dcount=other
	rm scopes objects/first.dwo
	cc moved/first.o moved/second.o -o scopes
	record_both ./scopes
	fails 0 'inlined functions of [^ ]*/scopes are missing.*give --symbol-dir with its .dwo files or scopes.dwp' markers perf.data
	lacks "$output" 'Parser|Counter'
	callers perf.data --symbol-dir moved | diff expected -
	mkdir packed
	llvm-dwp moved/*.dwo -o packed/scopes.dwp
	tracectl convert m.tracectl --symbol-dir packed -o packed.tracectl
	rm -r packed
	callers packed.tracectl | diff expected -
}

@test "a program without section headers is unwound, and named by its dynamic symbols or its debug file" {
	for style in gnu sysv; do
		compile full frames -rdynamic -fomit-frame-pointer "-Wl,--hash-style=$style"
		llvm-objcopy --strip-sections full bare
		record_both ./bare deep 2
		for source in m.tracectl perf.data; do
			matches "$(markers "$source")" ' _start;.*;main;recurse;recurse;syscall$'
		done
	done
	mkdir symbols
	objcopy --only-keep-debug full symbols/bare.debug
	equal "$(callers m.tracectl --symbol-dir symbols)" 'main;recurse;recurse'
}

@test "a static program that has lost its section headers is unwound without an index of its frames" {
	mkdir symbols
	compile symbols/bare frames -static -fomit-frame-pointer -Wl,--no-eh-frame-hdr
	# The headers come last, so this leaves a file that points past its own end.
	head -c "$(readelf -h symbols/bare | awk '/Start of section headers/ { print $5 }')" symbols/bare >bare
	chmod +x bare
	tracectl record --events "$FUTEX" -o m.tracectl -- ./bare deep 2
	equal "$(fact m.tracectl .truncated_stacks)" 0
	matches "$(markers m.tracectl --symbol-dir symbols)" ' _start;.*;main;recurse;recurse;marker;syscall$'
}

@test "code that a program has moved into other memory keeps its names" {
	compile moved moved_code
	# Here the copy starts with the ELF header.
	compile whole moved_code -Wl,-z,noseparate-code
	for command in './moved anonymous all' './moved memfd part' './whole memfd all'; do
		# shellcheck disable=SC2086 # Several words.
		record_both $command
		for source in m.tracectl perf.data; do
			matches "$command $(markers "$source")" ' _start;.*;main;middle;leaf;marker;syscall$'
		done
	done
}

@test "code that was moved before the capture began keeps its names" {
	start_daemon
	for build in 'bfd part' 'bfd all' 'lld all'; do
		compile moved moved_code "-fuse-ld=${build% *}"
		hold ./moved anonymous "${build#* }"
		tracectl start --events "$FUTEX" --name "${build/ /-}" --pid "$held"
		release
		tracectl stop "${build/ /-}"
		matches "$build $(markers last)" ' _start;.*;main;middle;leaf;marker;syscall$'
	done
}

@test "a library that is mapped from inside a zip file is unwound and named" {
	compile library.so zip_loader -DLIBRARY -shared -nostdlib -Wl,-e,zipped_entry
	compile loader zip_loader
	python3 - <<-'EOF'
		import struct, zipfile
		with zipfile.ZipFile("app.apk", "w") as archive:
		    for name, path, start in ("lib/other.so", "loader", 1 << 16), ("lib/library.so", "library.so", 1 << 17):
		        member = zipfile.ZipInfo(name)
		        padding = start - archive.fp.tell() - 30 - len(name) - 4
		        member.extra = struct.pack("<HH", 0xd935, padding) + bytes(padding)
		        archive.writestr(member, open(path, "rb").read())
	EOF
	record_both ./loader app.apk $((1 << 17))
	for source in m.tracectl perf.data; do
		equal "$(callers "$source")" 'main;zipped_entry;zipped_inner;called_back'
		equal "$(fact "$source" '.modules[] | select(.path | test("apk")) | [.path, .build_id]')" \
			"[\"$PWD/app.apk!/lib/library.so\",\"$(build_id library.so)\"]"
	done
}

@test "code in a memfd that is mapped twice is generated code" {
	record_both generated double >maps
	while read -r map; do remove_at_end "$map"; done < <(grep '^/tmp/perf-' maps)
	for source in m.tracectl perf.data; do
		equal "$(callers "$source" 2>said | head -n 1)" 'main;enter_generated;mapped function;called_back'
		lacks "$(cat said) $(fact "$source" .modules)" memfd
	done
}

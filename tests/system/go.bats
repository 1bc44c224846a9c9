#!/usr/bin/env bats
# Names and stacks of Go programs, built by Debian's Go and by the newest.
# bats file_tags=root
# shellcheck source=imports.bash
source "$BATS_TEST_DIRNAME/imports.bash"

MARK=syscalls:sys_enter_getppid
MAIN='runtime.goexit;runtime.main;main.main'
go=go

use_newest_go() {
	go=$BATS_TEST_DIRNAME/../../build/go/bin/go
	[[ -x $go ]] || skip 'the newest Go is absent; ./bootstrap deps installs it where micromamba is on the path'
}

# Takes a C compiler's arguments, for compile_once. The lock lets one test compile Go's library for all.
go_compiler() {
	if [[ $1 == --version ]]; then
		"$go" version
	else
		HOME=$PWD CC=cc CGO_ENABLED=1 GOCACHE=$TRACECTL_BUILD/tests/go-cache GOFLAGS=-buildvcs=false \
			flock "$WORKLOAD_SOURCES" "$go" build "${@: -2}" "${@:1:$#-2}"
	fi
}

# Usage: build WORKLOAD [FLAG]...
build() {
	compile_once gopher "$1.go" go_compiler -trimpath "${@:2}"
}

# Prints the stacks of a pprof file above main.mark, as that function prints its callers.
callers_of_mark() {
	pprof -symbolize=none -traces -lines "$1" | awk '
		/^-+\+/ { if (line) print line; line = ""; is_above = 0; next }
		is_above && NF > 1 { line = line (line ? ";" : "") $1 " " $2 }
		$1 == "main.mark" { is_above = 1 }' | sort
}

# Usage: check_callers [FLAG]...
check_callers() {
	build gopher "$@"
	tracectl record --events "$MARK" -o marks.pb.gz -- ./gopher marks | sort >expected
	equal "$(wc -l <expected)" 3
	# pprof shows paths without their "./".
	diff <(callers_of_mark marks.pb.gz) <(sed 's| \./| |g' expected)
}

# Usage: nearly_all FOLDED PATTERN-OF-SOME PATTERN-OF-THOSE-THAT-ARE-RIGHT
nearly_all() {
	between $((100 * $(total "$3" <"$1") / $(total "$2" <"$1"))) 90 100
}

check_samples() {
	nearly_all "$1" 'runtime.callers.func1' ";$MAIN;main.repeat;main.walk;(runtime.Callers;)?runtime.callers;runtime.systemstack;runtime.callers.func1"
	nearly_all "$1" runtime.gosched_m '^gopher;gopher;runtime.mcall;runtime.gosched_m'
	nearly_all "$1" . '^gopher;gopher;runtime.(goexit|mcall|mstart|morestack|rt0_go)[; ]'
}

check_runtime() {
	build gopher -ldflags='-s -w'
	tracectl record --freq 4000 -o cpu.folded -- ./gopher walk clock yield grow
	check_samples cpu.folded
	nearly_all cpu.folded 'time.now;' ";$MAIN;main.repeat;(main.readClock;|time.Since;)?time.Now;(time.runtimeNow;)?time.now;"
	nearly_all cpu.folded 'runtime.copystack' '^gopher;gopher;(runtime.goexit;.*)?runtime.morestack;runtime.newstack;runtime.copystack'
	tracectl record --events off-cpu -o waits.folded -- ./gopher nap
	between "$(total ";$MAIN;main.nap;syscall.Nanosleep;" <waits.folded)" 19e6 1e10
	tracectl record --events syscalls:sys_enter_rt_sigreturn -o signal.folded -- ./gopher raise
	between "$(total ";$MAIN;main.raise;syscall.Tgkill;" <signal.folded)" 1 10
}

check_cgo() {
	local to_c='main.callC;main._Cfunc_c_middle;runtime.cgocall;runtime.asmcgocall;c_middle;c_leaf'
	local through_c="$MAIN;main.callThroughC;main._Cfunc_c_calls_back;runtime.cgocall"
	local back='crosscall2;runtime.cgocallback;.*;main.calledBack'

	build gopher_cgo
	tracectl record --events "$MARK,syscalls:sys_enter_clock_nanosleep" -o calls.folded -- ./gopher
	equal "$(total ";$MAIN;$to_c;getppid" <calls.folded)" 1
	equal "$(total ";$through_c;.*;$back;syscall.Getppid" <calls.folded)" 1
	equal "$(total ";$through_c;.*;$back;$to_c;getppid" <calls.folded)" 1
	equal "$(total ";$MAIN;main.napInC;main._Cfunc_c_naps;runtime.cgocall;runtime.asmcgocall;c_naps;usleep;" <calls.folded)" 1
	# The C thread's stack is not in the copy, and has no frame pointers.
	equal "$(total "truncated.;(calledBack;)?$back;" <calls.folded)" 2
	tracectl record -o cpu.folded -- ./gopher
	nearly_all cpu.folded ';c_leaf' ";($MAIN|$back);$to_c"
}

check_c_with_frame_pointers() {
	# The tag only keeps this build apart from the one with other flags for C.
	CGO_CFLAGS='-O2 -g -fno-omit-frame-pointer -DKEEP_FRAME_POINTERS' build gopher_cgo -tags=frame_pointers
	tracectl record --events "$MARK" -o calls.folded -- ./gopher
	equal "$(total ";$MAIN;main.callThroughC;.*;runtime.asmcgocall;(_cgo_[^;]*;)?c_calls_back;calledBack;crosscall2;" <calls.folded)" 2
	equal "$(total ';start_thread;c_thread;c_calls_back;calledBack;crosscall2;' <calls.folded)" 2
	equal "$(total 'truncated|unknown' <calls.folded)" 0
}

check_other_builds() {
	check_callers
	check_callers -buildmode=pie -ldflags='-s -w'
	check_callers -ldflags='-s -w -linkmode=external'
	check_callers -buildmode=pie -ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=lld'
}

# bats test_tags=slow
@test "a stripped program has the functions, lines and inlined calls of runtime.Callers" {
	check_callers -ldflags='-s -w'
}

# bats test_tags=slow
@test "a stripped program has the functions, lines and inlined calls of runtime.Callers, with the newest Go" {
	use_newest_go
	check_callers -ldflags='-s -w'
}

# bats test_tags=slow
@test "so have programs with symbols, position-independent ones, and those from other linkers" {
	check_other_builds
}

# bats test_tags=slow
@test "so have programs with symbols, position-independent ones, and those from other linkers, with the newest Go" {
	use_newest_go
	check_other_builds
}

@test "stacks lead through systemstack, morestack, the vDSO and signals" {
	check_runtime
}

@test "stacks lead through systemstack, morestack, the vDSO and signals, with the newest Go" {
	use_newest_go
	check_runtime
}

@test "stacks lead from Go to C, and from C to Go" {
	check_cgo
}

@test "stacks lead from Go to C, and from C to Go, with the newest Go" {
	use_newest_go
	check_cgo
}

@test "C functions that call Go are all there if they keep frame pointers" {
	check_c_with_frame_pointers
}

@test "C functions that call Go are all there if they keep frame pointers, with the newest Go" {
	use_newest_go
	check_c_with_frame_pointers
}

@test "stacks lead through the runtime's C code, from which Go's own linker drops the call-frame information" {
	build gopher_libc -ldflags='-s -w -linkmode=internal'
	tracectl record --events syscalls:sys_enter_rt_sigaction -o calls.folded -- ./gopher
	between "$(total ';runtime.mstart;.*;runtime.initsig;.*;runtime.callCgoSigaction;x_cgo_sigaction;' <calls.folded)" 60 200
	equal "$(total 'truncated.*;x_cgo_sigaction;' <calls.folded)" 0
}

@test "a function of a stripped program can be probed, and the stack has its caller" {
	build gopher -ldflags='-s -w'
	tracectl record --events "uprobe:$PWD/gopher:main.nap" -o probe.folded -- ./gopher nap
	equal "$(cat probe.folded)" "gopher;gopher;$MAIN;main.nap 1"
	fails 125 "did you mean 'main.nap'" tracectl record --events "uprobe:$PWD/gopher:main.nab" -o probe.folded -- true
}

@test "perf's samples of a stripped program lead through systemstack" {
	build gopher -ldflags='-s -w'
	perf record --quiet --no-buildid-cache --no-bpf-event -e cpu-clock:u -F 4000 -g -o perf.data ./gopher walk yield
	tracectl convert perf.data --symbol-dir . -o cpu.folded
	check_samples cpu.folded
}

@test "a damaged table of functions loses no sample, and one that cannot be read gives a warning" {
	build gopher -ldflags='-s -w'
	perf record --quiet --no-buildid-cache --no-buildid --no-bpf-event -e cpu-clock:u -F 4000 -g -o perf.data ./gopher walk
	records=$(fact perf.data .records)
	read -r offset size < <(readelf --wide --sections gopher | sed -n 's/.* \.gopclntab *PROGBITS *[^ ]* //p')
	cp gopher intact
	for seed in 1 2 3 4 5 6; do
		python3 - $((16#$offset)) $((16#${size%% *})) "$seed" <<-'EOF'
			import random, sys
			offset, size, seed = map(int, sys.argv[1:])
			random.seed(seed)
			data = bytearray(open("intact", "rb").read())
			for place in random.sample(range(72, size), size >> seed + 3):
			    data[offset + place] = random.randrange(256)
			open("gopher", "r+b").write(data)
		EOF
		tracectl convert perf.data --symbol-dir . -o cpu.folded
		equal "$(total <cpu.folded)" "$records"
	done
	printf '\0' | dd of=gopher bs=1 seek=$((16#$offset)) conv=notrunc status=none
	matches "$(tracectl convert perf.data --symbol-dir . -o cpu.folded 2>&1)" 'gopher is a Go program whose table of functions cannot be read'
}

#!/usr/bin/env bats
# A warning about cut or unnamed stacks names a remedy only if it helps. Each test follows the remedy that it is given.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Usage: capture [OPTION]... -- COMMAND...
capture() {
	tracectl record --events "$FUTEX" -o m.tracectl "$@"
}

stacks_of() {
	tracectl convert "$1" --format folded -o - "${@:2}"
}

# Prints what follows the count of cut stacks, if there is such a warning. Usage: cut_warning [SOURCE [OPTION]...]
cut_warning() {
	stacks_of "${1:-m.tracectl}" "${@:2}" 2>&1 >/dev/null | sed -n 's/.* stacks are cut short, and marked \[truncated\]/cut/p'
}

# Usage: is_whole [SOURCE [OPTION]...]
is_whole() {
	equal "$(cut_warning "$@")" ''
	matches "$(stacks_of "${1:-m.tracectl}" "${@:2}")" ';_start;.*;main;'
}

perf_record() {
	perf record -q --no-buildid-cache --no-bpf-event -m 64 -e "$FUTEX" -o perf.data "$@"
}

DEEP='cut because they are deeper than the copy of the stack'

# Each level of `frames deep` takes a little more than 256 bytes.
@test "a tracepoint's deep stack is blamed on the option that has limited its copy" {
	capture --stack-size 2K -- frames.nofp deep 500
	equal "$(cut_warning)" "$DEEP; capture without --stack-size"
	capture --stacks dwarf -- frames.nofp deep 500
	equal "$(cut_warning)" "$DEEP; capture without --stacks dwarf"
	capture --buffer-size 256K -- frames.nofp deep 500
	equal "$(cut_warning)" "$DEEP; capture with a larger --buffer-size"
	capture --stacks fp -- frames.nofp deep 500
	matches "$(cut_warning)" 'only a chain of frame pointers.*; capture without --stacks fp$'
	capture -- frames.nofp deep 500
	is_whole
	capture -- frames.nofp deep 2000
	equal "$(cut_warning)" "$DEEP"
}

@test "--stack-size is advised for samples only where the next frame is within its reach, and not for waits" {
	compile cut cut_stacks -fomit-frame-pointer
	tracectl record -o m.tracectl --events cpu-clock -- ./cut spin 40
	matches "$(cut_warning)" 'deeper than the copy of the stack; capture with --stack-size 63K$'
	tracectl record -o m.tracectl --events cpu-clock --stack-size 63K -- ./cut spin 40
	is_whole
	tracectl record -o m.tracectl --events cpu-clock -- ./cut spin 100
	matches "$(cut_warning)" 'deeper than the copy of the stack$'
	tracectl record -o m.tracectl --events off-cpu -- ./cut sleep 40
	matches "$(cut_warning)" 'deeper than the copy of the stack$'
}

@test "a stack that ends in a false return address is not called deep" {
	compile cut cut_stacks -fomit-frame-pointer
	capture --stack-size 16K -- ./cut false-return 8
	equal "$(cut_warning)" cut
}

@test "stacks that were shed are blamed on the buffer" {
	start_daemon
	compile cut cut_stacks -fomit-frame-pointer
	for size in 128K 16M; do
		hold ./cut burst 8
		tracectl start --name "b$size" --events "$FUTEX" --buffer-size "$size" --pid "$held"
		freeze_daemon
		release
		kill -CONT "$daemon"
		tracectl stop "b$size"
		tracectl fetch "b$size" -o "$size.tracectl"
	done
	equal "$(cut_warning 128K.tracectl)" 'cut because a buffer was too full for them; capture with a larger --buffer-size, or a --filter'
	is_whole 16M.tracectl
}

@test "code without call-frame information is named, with the flag that gives it some" {
	compile plain frames -g0 -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables
	capture -- ./plain deep 3
	matches "$(cut_warning)" "without call-frame information, in $PWD/plain; compile that code with -fasynchronous-unwind-tables"
	capture --stacks fp -- ./plain deep 3
	lacks "$(cut_warning)" unwind-tables
	compile plain frames -g0 -fomit-frame-pointer -fasynchronous-unwind-tables
	capture -- ./plain deep 3
	is_whole
}

@test "a recording of perf's gets perf's options" {
	compile program frames -fomit-frame-pointer
	perf_record --call-graph dwarf -- ./program deep 100
	equal "$(cut_warning perf.data)" "$DEEP; record with 'perf record --call-graph dwarf,65528'"
	perf_record --call-graph dwarf,65528 -- ./program deep 500
	equal "$(cut_warning perf.data)" "$DEEP"
	perf_record --call-graph dwarf,65528 -- ./program deep 100
	is_whole perf.data
	mkdir moved
	mv program moved/
	equal "$(cut_warning perf.data)" "cut because unwinding needs the file $PWD/program; give --symbol-dir with the build that was recorded"
	is_whole perf.data --symbol-dir moved
}

@test "a stripped program is sent to its debug file only if one could be matched with it" {
	mkdir symbols
	compile symbols/storm futex_storm
	strip symbols/storm -o storm
	capture -- ./storm 1
	fails 0 'no name, most of them in [^ ]*/storm; it is stripped: give --symbol-dir' stacks_of m.tracectl
	lacks "$(stacks_of m.tracectl --symbol-dir symbols 2>&1)" 'warning|storm\+0x'
	compile storm futex_storm -s -Wl,--build-id=none
	capture -- ./storm 1
	fails 0 'no build id to find a debug file by: run a build that keeps its symbols' stacks_of m.tracectl
}

# bats test_tags=slow
@test "in a recording by perf, java is told its own options for names and for frame pointers" {
	command -v javac >/dev/null || skip 'there is no JDK'
	cat >Hot.java <<-'EOF'
		class Hot {
		    static long sum(long n) { return n < 2 ? n : sum(n - 1) + sum(n - 2); }
		    public static void main(String[] arguments) { System.out.println(ProcessHandle.current().pid() + " " + sum(41)); }
		}
	EOF
	javac Hot.java
	local record=(perf record -q --no-buildid-cache --no-bpf-event -e cpu-clock -F 499 --call-graph dwarf -o perf.data --)
	"${record[@]}" java Hot
	run --separate-stderr tracectl convert perf.data -o m.folded
	mapfile -t options < <(grep -oE -- '-XX:[+A-Za-z]+' <<<"$stderr")
	equal "${#options[@]}" 3
	output=$("${record[@]}" java "${options[@]}" Hot)
	remove_at_end "/tmp/perf-${output% *}.map"
	run --separate-stderr tracectl convert perf.data -o m.folded
	lacks "$stderr" warning
	between $((100 * $(total ';JavaMain;.*Hot.sum' <m.folded) / $(total <m.folded))) 50 100
}

# stacks.bats follows this remedy.
@test "node is told its own option for names" {
	tracectl record -o m.tracectl -- node -e '
		function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
		for (const end = process.cpuUsage().user + 300000; process.cpuUsage().user < end;) fibonacci(32);'
	fails 0 'no name, most of them in \[jit\]; run node with --perf-basic-prof' stacks_of m.tracectl
}

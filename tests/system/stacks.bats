#!/usr/bin/env bats
# Unwinding.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Folded stacks without their kernel frames and counts, for comparing two builds.
user_stacks() {
	sed -E 's/^[^;]*;[^;]*;//; s/ [0-9]+$//' "$1" | grep -E "$2" | sort -u
}

@test "futex_storm has the same stacks and counts without frame pointers as with them" {
	for build in futex_storm futex_storm.nofp; do
		tracectl record --events "$FUTEX" --stacks dwarf --buffer-size 128M -o "$build.folded" -- "$build" 10000
		equal "$(total ';_start;.*;main;storm;hot_path;(descend;)+wake;syscall ' <"$build.folded")" 7500
	done
	diff <(cut -d';' -f3- futex_storm.folded) <(cut -d';' -f3- futex_storm.nofp.folded)
}

@test "a call's exit has the stack of its enter, whether or not other records come between them" {
	for threads in 1 8; do
		tracectl record --events "$FUTEX,syscalls:sys_exit_futex" --buffer-size 128M -o storm.tracectl -- futex_storm.nofp 4000 "$threads"
		equal "$(rows storm.tracectl 'map(select(.stack | index("hot_path"))) | length' --event sys_exit_futex)" $((3000 * threads))
		equal "$(rows storm.tracectl 'group_by(.tid) | all(map(select(.event | test("enter")).stack) == map(select(.event | test("exit")).stack))')" true
	done
}

@test "a stack or a row that repeats an earlier one is what it would be alone" {
	for build in futex_storm futex_storm.nofp; do
		tracectl record --events "$FUTEX" --stacks dwarf -o storm.tracectl -- "$build" 4
		equal "$(rows storm.tracectl '.[].stack')" "$(for n in 0 1 2 3; do rows storm.tracectl '.[].stack' --where "val == $n"; done)"
	done
	tracectl record --events "$FUTEX" --stacks none -o crowd.tracectl -- futex_storm 20 250
	equal "$(tracectl events crowd.tracectl | awk 'NR > 1 { print $2, $3, $4, $5, $6 }')" \
		"$(rows crowd.tracectl '.[] | "\(.cpu) \(.pid) \(.tid) \(.comm) \(.event)"')"
}

# bats test_tags=timing
@test "two_locks has the same waiting stacks without frame pointers as with them" {
	for build in two_locks two_locks.nofp; do
		tracectl record --events "$FUTEX" --stacks dwarf -o "$build.folded" -- "$build" 30
		equal "$(total truncated <"$build.folded")" 0
		equal "$(user_stacks "$build.folded" ';start_thread;waiter;(update_index|bump_counter);pthread_mutex_lock;' | wc -l)" 2
	done
	diff <(user_stacks two_locks.folded 'mutex_lock;') <(user_stacks two_locks.nofp.folded 'mutex_lock;')
}

@test "cpu_split has its shares without frame pointers, and mix is inlined into burn" {
	tracectl record -o cpu.folded -o cpu.pb.gz -o cpu.tracectl -- cpu_split.nofp 2000
	all=$(total <cpu.folded)
	between $((100 * $(total ';_start;.*;main;heavy;burn' <cpu.folded) / all)) 70 80
	between $((100 * $(total ';_start;.*;main;light;burn' <cpu.folded) / all)) 20 30
	between $((100 * $(total ';burn;mix[ ;]' <cpu.folded) / all)) 80 100
	matches "$(pprof -top -lines cpu.pb.gz)" "mix [^ ]*/cpu_split.c:$(grep -n 'sink = sink' "$WORKLOAD_SOURCES/cpu_split.c" | cut -d: -f1) \(inline\)"
	tracectl convert cpu.tracectl --no-inline -o plain.folded
	equal "$(total mix <plain.folded)" 0
	equal "$(total ';burn' <plain.folded)" "$(total ';burn' <cpu.folded)"
}

# bats test_tags=slow
@test "99% of the samples of Debian's python3 reach _start" {
	tracectl record -o python.folded -- /usr/bin/python3 -c '
import json, time
while time.process_time() < 3:
    json.loads(json.dumps([{"key": [index, str(index)]} for index in range(1000)]))'
	between $((1000 * $(total '^python3;python3;_start;' <python.folded) / $(total <python.folded))) 990 1000
}

@test "stacks lead through a signal handler, a callback from libc and a realigned frame" {
	record_markers -- frames.nofp signal
	matches "$(markers)" '^1 frames.nofp _start;.*;main;interrupted;kill;[^;]*(restore_rt|sigreturn);on_signal;marker;syscall$'
	record_markers -- frames.nofp callback
	matches "$(markers)" ' _start;.*;main;sort_pair;.*qsort.*;compare;marker;syscall$'
	record_markers -- frames.nofp realigned
	matches "$(markers)" ' _start;.*;main;realigned;recurse;recurse;marker;syscall$'
}

@test "stacks lead through the vDSO" {
	tracectl record -o clock.tracectl -o clock.folded -- frames.nofp clock
	between "$(fact clock.tracectl '.modules[] | select(.path == "[vdso]") | .frames')" 100 100000
	between $((100 * $(total ';_start;.*;main;read_clock' <clock.folded) / $(total <clock.folded))) 95 100
}

@test ".debug_frame serves where there is no .eh_frame" {
	compile plain frames -fomit-frame-pointer -fno-asynchronous-unwind-tables
	readelf --sections plain | grep -q .debug_frame
	record_markers -- ./plain deep 3
	matches "$(markers)" ' _start;.*;main;(recurse;){3}marker;syscall$'
}

@test "past the end of the copy, frame pointers take over" {
	for stacks in auto dwarf; do
		record_markers --stacks "$stacks" --stack-size 2K -- frames deep 100
		matches "$(markers)" '^1 frames __libc_start_call_main;main;(recurse;){100}marker;syscall$'
		equal "$(fact m.tracectl .truncated_stacks)" 0
	done
}

@test "a stack that is cut short is marked and counted" {
	record_markers --stack-size 2K -- frames.nofp deep 100
	matches "$(markers)" '^1 frames.nofp \[truncated\];(recurse;){5,9}marker;syscall$'
	equal "$(fact m.tracectl .truncated_stacks)" 1
	fails 0 '1 of 1 stacks are cut short.*without --stacks dwarf and --stack-size' tracectl convert m.tracectl -o m.folded
	record_markers -- frames.nofp deep 100
	matches "$(markers)" ' _start;.*;main;(recurse;){100}marker;syscall$'
	record_markers --stacks fp -- frames deep 300
	matches "$(markers)" ' \[truncated\];(recurse;){250}'
}

@test "the stacks of a program's start are whole" {
	tracectl record --events 'syscalls:*,sched:sched_process_exec' --stacks dwarf -o s.tracectl -- futex_storm 1
	between "$(fact s.tracectl .records)" 20 1000
	equal "$(fact s.tracectl .truncated_stacks)" 0
}

@test "the stack of a return from a signal handler leads on to the interrupted code" {
	printf '#include <signal.h>\nstatic void handle(int number) {}\n' >main.c
	echo 'int main(void) { signal(SIGUSR1, handle); return raise(SIGUSR1) != 0; }' >>main.c
	cc -O2 main.c -o raiser
	tracectl record --events syscalls:sys_enter_rt_sigreturn -o s.folded -- ./raiser
	matches "$(cat s.folded)" '^raiser;raiser;_start;.*;main;[^;]*raise;.* 1$'
}

@test "stacks lead through generated code, which its perf map names" {
	start_daemon
	hold tracectl record --events "$FUTEX" --stacks dwarf -- generated map
	release
	rm "$(head -n 1 held.out)"
	matches "$(markers last | xargs)" '^1 generated _start;.*;main;enter_generated;mapped function;called_back;.* 2 .*;run_in_child;enter_generated;mapped function;'
	fails 0 'perf map of process [0-9]+ has lines that are not START SIZE NAME; skipped 1' tracectl fetch last -o x.folded
}

@test "a jitdump names each function for the time that it had its address" {
	hold record_markers -- generated dump
	release
	rm jit-*.dump
	matches "$(markers | xargs)" '^1 .*;enter_generated;first tenant;called_back;.* 2 .*;enter_generated;second tenant;called_back;'
}

@test "node's JavaScript functions are named, under its native frames" {
	cat >hot.js <<-'EOF'
		function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
		while (process.cpuUsage().user < 1500000) fibonacci(25);
		console.log(process.pid);
	EOF
	pid=$(tracectl record -o node.tracectl -- node --perf-basic-prof hot.js)
	rm "/tmp/perf-$pid.map"
	tracectl convert node.tracectl -o node.folded
	between $((100 * $(total ';_start;.*;node::Start\(int, char\*\*\);.*fibonacci [^;]*hot.js:1' <node.folded) / $(total <node.folded))) 70 100
}

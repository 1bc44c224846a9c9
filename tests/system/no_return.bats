#!/usr/bin/env bats
# A system call that never returns, or returns elsewhere, is given no duration that it did not have.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

PATH=$BATS_FILE_TMPDIR:$PATH
ENDLESS='syscalls:sys_*_exit,syscalls:sys_*_exit_group,syscalls:sys_*_rt_sigreturn'
NO_DURATIONS='[["exit",null],["exit_group",null],["rt_sigreturn",null]]'

prepare_file() {
	compile "$BATS_FILE_TMPDIR/no_return" no_return
}

endless_calls() {
	rows "$1" 'map([(.event | ltrimstr("syscalls:sys_enter_")), .duration_ns]) | sort' --event "$ENDLESS"
}

# The source must have one exec that ran 'sleep', whose two ends tell its duration by their own times.
# Usage: exec_is_paired SOURCE CALL
exec_is_paired() {
	rows "$1" '.[-2:]' --event '*_execve*' >ends.json
	equal "$(jq -r '.[0].event' ends.json)" "syscalls:sys_enter_$2"
	equal "$(jq -c '(.[1].time_ns - .[0].time_ns) as $took | map([.duration_ns == $took, .clipped, .fields.ret])' ends.json)" \
		'[[true,null,0],[true,null,0]]'
}

@test "exit, exit_group and rt_sigreturn have no exit and no duration, in lists, tables and profiles" {
	tracectl record --events syscalls -o s.tracectl -- no_return signal
	equal "$(endless_calls s.tracectl)" "$NO_DURATIONS"
	equal "$(tracectl table syscalls s.tracectl --json --event "$ENDLESS" |
		jq -cs 'map([.calls, .total_ns, .on_cpu_ns, .max_ns, .incomplete]) | [length, unique]')" '[3,[[1,null,null,null,0]]]'
	equal "$(tracectl top s.tracectl --json --by thread --event "$ENDLESS" | jq -s 'map(.self_ns // .self) | [length, add]' -c)" '[3,0]'
	# The exits without an enter are of the exec with which the capture began, and of clone in the two new threads.
	equal "$(fact s.tracectl '[.clipped_calls, .unpaired_calls]')" '[0,3]'
}

@test "a filter on the result still judges a call that never returns" {
	tracectl record --events syscalls --filter 'duration_ns > 100000000 || tid > 0' -o s.tracectl -- no_return signal
	equal "$(endless_calls s.tracectl)" "$NO_DURATIONS"
}

@test "an exec from a thread is paired with its exit in the main thread" {
	tracectl record --events syscalls -o s.tracectl -- no_return thread-exec "$(command -v sleep)" 0.1
	exec_is_paired s.tracectl execve
	equal "$(jq -c 'map(.tid == .pid)' ends.json)" '[false,true]'
	# The main thread, which the exec killed, did leave its call. The first exec and the new thread have only an exit.
	equal "$(fact s.tracectl '[.clipped_calls, .unpaired_calls]')" '[0,2]'
}

@test "an execveat is paired with its exit, also under a filter" {
	tracectl record --events 'syscalls:sys_*_execveat' -o s.tracectl -- no_return descriptor-exec "$(command -v sleep)" 0.1
	exec_is_paired s.tracectl execveat
	tracectl record --events syscalls --filter 'ret == 0' -o f.tracectl -- no_return descriptor-exec "$(command -v sleep)" 0.1
	exec_is_paired f.tracectl execveat
}

@test "perf's recordings of such calls have the same durations" {
	record() {
		perf record --quiet -N --no-bpf-event -e "$1" -o "$2" -- no_return "${@:3}"
	}
	record "$ENDLESS" signal.data signal
	equal "$(endless_calls signal.data)" "$NO_DURATIONS"
	record 'syscalls:sys_*_execve*' thread.data thread-exec "$(command -v sleep)" 0.1
	exec_is_paired thread.data execve
	record 'syscalls:sys_*_execve*' descriptor.data descriptor-exec "$(command -v sleep)" 0.1
	exec_is_paired descriptor.data execveat
}

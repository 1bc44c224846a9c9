#!/usr/bin/env bats
# Events, their arguments, targets, and the counting of losses.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

record_arguments() {
	printf '/nowhere/untouched\0' >path
	tracectl record --events 'syscalls:sys_*_unlinkat,syscalls:sys_enter_lseek,syscalls:sys_enter_pread64' -o a.tracectl -- arguments path
}

@test "arguments have their C types' width and sign, and 64-bit values are exact" {
	record_arguments
	tracectl events a.tracectl --json >listed
	grep -F '"fields":{"dfd":-100,"pathname":"/nowhere/plain","flag":1,"file":null,"ret":-22}' listed
	grep -F '"fields":{"fd":4294967295,"offset":"-9007199254740993","whence":0,"file":null}' listed
	grep -F '"buf":"0xfedcba9876543210","count":"18446744073709551615","pos":9007199254740992,"file":null}' listed
	equal "$(jq -c 'select(.event == "syscalls:sys_exit_unlinkat") | .fields.ret' listed | xargs)" '-22 -2 -22 -22 -22'
}

@test "a path that cannot be read is null, and counted" {
	record_arguments
	equal "$(rows a.tracectl '[.[] | select(.fields.flag == 3 or .fields.flag == 4) | .fields.pathname]')" '[null,null]'
	fails 0 'string arguments? unreadable' tracectl events a.tracectl
	equal "$(fact a.tracectl .unread_strings)" 1
}

@test "a path in a page that only the call itself touches is read" {
	record_arguments
	equal "$(rows a.tracectl '.[] | select(.fields.flag == 512) | .fields.pathname')" /nowhere/untouched
}

@test "traced text is no escape in a table, no formula in CSV, and valid in JSON" {
	record_arguments
	tracectl events a.tracectl | grep -F 'pathname="=1+1,\"\xff\x1b[31m\x0a" flag=5'
	tracectl events a.tracectl --format csv | grep -F ",\"'=1+1,\"\"\\xff\\x1b[31m\\x0a\",5,"
	equal "$(rows a.tracectl '.[] | select(.fields.flag == 5) | .fields.pathname | tojson')" '"=1+1,\"\\xff\u001b[31m\n"'
	/usr/bin/python3 -c 'import csv, sys; assert len({len(row) for row in csv.reader(sys.stdin)}) == 1' < <(tracectl events a.tracectl --format csv)
}

@test "the text table's columns line up" {
	tracectl record --events 'syscalls:*' -o a.tracectl -- lifecycle threads a '日本語' long-thread-name
	tracectl events a.tracectl | sed 's/日本語/123456/' >table
	equal "$(awk '{ print match($0, /syscalls:|EVENT/) }' table | sort -u | wc -l)" 1
}

@test "all system calls are captured from the exec on, as often as perf counts them" {
	tracectl record --events 'syscalls:*' -o all.tracectl -- futex_storm 100
	perf stat -x, -e raw_syscalls:sys_enter -o counted -- futex_storm 100
	equal "$(rows all.tracectl '.[0].event, .[-1].event' | xargs)" 'syscalls:sys_exit_execve syscalls:sys_enter_exit_group'
	equal "$(rows all.tracectl 'map(select(.event | test("sys_enter"))) | length')" "$(awk -F, '/sys_enter/ { print $1 }' counted)"
}

@test "other tracepoints have their strings, arrays and kernel frames" {
	tracectl record --events 'sched:sched_process_exec, RAW_SYSCALLS:sys_enter' -o t.tracectl -- sh -c 'futex_storm 1'
	equal "$(rows t.tracectl 'map(.fields.filename // empty)[-1]')" "$(command -v futex_storm)"
	equal "$(rows t.tracectl '.[] | select(.fields.args[1] == 129) | .fields.args[2:]')" '[0,0,0,0]'
	matches "$(rows t.tracectl 'map(select(.fields.filename))[-1].stack | join(" ")')" '^(exec_binprm |bprm_execve ).*do_syscall_64'
}

@test "scheduler events include a target's switch-ins and wake-ups" {
	until_kernel_tells_all has_every_switch s.tracectl \
		tracectl record --events sched:sched_switch,sched:sched_waking -o s.tracectl -- sh -c 'echo $$ >pid; for i in 1 2 3 4 5; do sleep 0.01; done'
	pid=$(cat pid)
	outs=$(rows s.tracectl "map(select(.fields.prev_pid == $pid)) | length")
	between "$outs" 5 1000
	equal "$(rows s.tracectl "map(select(.fields.next_pid == $pid)) | length")" $((outs - 1))
	between "$(rows s.tracectl "map(select(.fields.pid == $pid)) | length")" 5 1000
}

@test "--pid takes threads that were there, new threads and new children, and nothing else" {
	start_daemon
	hold lifecycle attach
	tracectl start --events "$FUTEX" --stacks dwarf --pid "$held"
	futex_storm 100
	release
	tracectl stop
	markers last >found
	matches "$(cat found)" '^1 lifecycle _start;.*;in_parent;.*202 early .*;in_thread;.*201 late .*;in_thread;.*101 lifecycle .*;in_child;'
	equal "$(rows last 'map(.comm) | unique')" '["early","late","lifecycle"]'
}

@test "--cgroup takes its members, those below it and those moved in, and nothing else" {
	start_daemon
	new_cgroup
	mkdir "$cgroup/below"
	remove_at_end "$cgroup/below"
	hold exec_in_cgroup "$cgroup" lifecycle wait
	tracectl start --events "$FUTEX,cpu-clock" --cgroup "$cgroup"
	futex_storm 100
	(exec_in_cgroup "$cgroup/below" futex_storm 40)
	(exec_in_cgroup "$cgroup" cpu_split 200)
	release
	tracectl stop
	folded last >stacks
	equal "$(total "^futex_storm;.*;wake;.*$FUTEX" <stacks)" 40
	equal "$(total "^lifecycle;.*;in_parent;.*$FUTEX" <stacks)" 1
	between "$(total '^cpu_split;.*;heavy;' <stacks)" 50 400
}

@test "record with a target captures that target, and not its command" {
	hold lifecycle wait
	record_markers --pid "$held" -- sh -c "futex_storm 10; echo >gate; while grep -qs '^State:.[RSD]' /proc/$held/status; do sleep 0.01; done"
	equal "$(rows m.tracectl 'map(.comm)')" '["lifecycle"]'
}

@test "a daemon leaves itself and its converters out of a cgroup that it is in" {
	new_cgroup
	start_daemon exec_in_cgroup "$cgroup"
	tracectl start --events 'syscalls:*,cpu-clock' --cgroup "$cgroup"
	(exec_in_cgroup "$cgroup" futex_storm 100000)
	tracectl fetch last -o busy.pb.gz
	tracectl stop
	between "$(folded last --event syscalls:sys_enter_futex --counts | total ^futex_storm)" 1 1000000
	lacks "$(folded last)" 'tracectl|drain|keeper|uv_run'
}

# bats test_tags=quiet,slow
@test "a daemon in a pid namespace gives that namespace's ids" {
	unshare --pid --fork --mount-proc sh -c "tracectl record --events $FUTEX,cpu-clock --buffer-size 32M -o n.tracectl -- sh -c 'echo \$\$ >pid; exec futex_storm 4000'"
	between "$(cat pid)" 2 50
	equal "$(rows n.tracectl 'map([.pid, .tid]) | unique')" "[[$(cat pid),$(cat pid)]]"
	tracectl convert n.tracectl -o n.folded --event "$FUTEX"
	equal "$(total ';hot_path;' <n.folded)" 3000
}

@test "software events are sampled, at the frequency asked for" {
	tracectl record --events task-clock,page-faults --freq 200 -o s.tracectl -o s.pb.gz -- cpu_split 500
	between "$(fact s.tracectl '.events["task-clock"]')" 80 150
	between "$(fact s.tracectl '.events["page-faults"]')" 1 1000
	matches "$(pprof -raw s.pb.gz)" 'task-clock/count cpu/nanoseconds\[dflt\] page-faults/count page-faults_total/count'
}

@test "CPU time in threads too brief to be sampled is reported" {
	fails 0 's of CPU time has no samples.*--cgroup' tracectl record --freq 200 -o b.tracectl -- lifecycle brief-threads
	between "$(fact b.tracectl '.unsampled_ns + .records * 5e6')" 1e9 3e9
}

@test "a program that gains privileges goes on being sampled and named" {
	public=$(mktemp -d /tmp/tracectl-test.XXXXXX)
	remove_at_end "$public"
	chmod 755 "$public"
	install -m 2755 -g 65533 "$(command -v cpu_split)" "$public/privileged"
	tracectl record -o p.folded -- setpriv --reuid 65534 --regid 65534 --clear-groups sh -c "$public/privileged 1000"
	between "$(total '^privileged;.*;main;light;' <p.folded)" 200 400
}

@test "a hardware event is captured where perf can count it, and refused with the reason where not" {
	if perf stat -e cycles true 2>&1 | grep -q 'not supported'; then
		fails 125 "'cycles' needs a hardware counter.*use cpu-clock" tracectl record --events cycles -- true
	else
		tracectl record --events cycles -o c.folded -- cpu_split 200
		between "$(total ';heavy;' <c.folded)" 1 100000
	fi
}

@test "--stacks none keeps no stack, and fp the frame pointers' chain" {
	record_markers --stacks none -- lifecycle rename
	equal "$(markers | xargs)" '1 lifecycle 2 renamed'
	record_markers --stacks fp -- futex_storm 4
	matches "$(rows m.tracectl '.[0].stack | reverse | join(";")')" '^__libc_start_call_main;main;storm;cold_path;(descend;){8}'
}

@test "records that a stalled daemon loses are counted, and every output says so" {
	start_daemon
	hold bash -c 'echo ready; read -r; futex_storm 50000'
	tracectl start --events "$FUTEX" --buffer-size 128K --pid "$held"
	freeze_daemon
	release
	kill -CONT "$daemon"
	fails 0 '[0-9],[0-9]{3} lost' tracectl stop
	equal "$(fact last '.records + .lost')" 50000
	lost=$(fact last .lost | sed -E 's/([0-9]{3})$/,\1/')
	fails 0 "$lost records lost" tracectl fetch last -o l.pb.gz -o l.json -o l.folded -o l.tracectl
	matches "$(pprof -top l.pb.gz)" "$lost records lost"
	matches "$(jq -r '.profiles[0].name' l.json)" "$lost records lost"
	matches "$(head -n 1 l.folded)" "^# $lost records lost"
	fails 0 "$lost records lost" tracectl events l.tracectl --format csv
	matches "$(tracectl list)" " $lost "
	matches "$(tracectl info last)" "Lost: +$lost"
}

@test "samples that a stalled daemon loses are counted" {
	start_daemon
	hold bash -c 'echo ready; read -r; exec cpu_split 500'
	tracectl start --buffer-size 2M --pid "$held"
	freeze_daemon
	release
	kill -CONT "$daemon"
	tracectl stop
	between "$(fact last .records)" 1 150
	between "$(fact last '.records + .lost')" 400 750
}

@test "a full disk costs counted records, and not the session" {
	mkdir "$STATE"
	mount -t tmpfs -o size=16M tmpfs "$STATE"
	remove_at_end "$STATE"
	start_daemon
	hold bash -c 'echo ready; read -r; futex_storm 100000'
	tracectl start --events "$FUTEX" --stacks fp --pid "$held"
	tracectl fetch last -o settled.folded
	run ! dd if=/dev/zero of="$STATE/filler" bs=64K
	release
	eventually sh -c 'tracectl list --json | jq -e ".[0].lost > 0"'
	rm "$STATE/filler"
	fails 0 'could not be written: .*(No space left|disk is full)' tracectl stop
	equal "$(fact last '.records + .lost')" 100000
}

@test "a lone record reaches the disk while the session runs" {
	start_daemon
	hold lifecycle wait
	tracectl start --events "$FUTEX" --pid "$held"
	release
	eventually sh -c 'tracectl list --json | jq -e ".[0].records == 1 and .[0].state == \"running\""'
}

@test "--duration ends a session by itself" {
	start_daemon
	hold lifecycle wait
	tracectl start --duration '300 ms' --pid "$held"
	eventually sh -c 'tracectl list --json | jq -e ".[0].state == \"finished\""'
	between "$(fact last .duration_ns)" 290000000 60000000000
}

#!/usr/bin/env bats
# Tests that capture the whole system or change it. They run only in the QEMU guest.
# shellcheck source=../../system/harness.bash
source "$BATS_TEST_DIRNAME/../../system/harness.bash"

# These start daemons of their own, one of them on the service's socket.
setup_file() {
	[[ -e /guest-test ]]
	systemctl stop tracectld.socket tracectld.service
}

teardown_file() {
	[[ -e /guest-test ]] && systemctl start tracectld.socket tracectld.service
}

@test "the README's example captures the whole system, with names" {
	unset TRACECTL_SOCKET
	umount /sys/kernel/tracing || true
	background tracectld --state-dir "$STATE"
	fails 0 'capturing the whole system' tracectl start --events syscalls:sys_enter_futex
	futex_storm 10000
	tracectl stop
	tracectl fetch last -o run.speedscope.json
	tracectl fetch last -o run.pb.gz
	tracectl events last >listed
	equal "$(grep -c 'futex_storm .* op=129 ' listed)" 10000
	equal "$(jq '.shared.frames as $frames | [.profiles[] | [.samples, .weights] | transpose[] |
		select(.[0] | any($frames[.].name == "hot_path")) | .[1]] | add' run.speedscope.json)" 7500
	zcat run.pb.gz | grep -qa cold_path
	equal "$(fact last '.lost + .skipped')" 0
	lacks "$(cat listed)" 'tracectld|drain|keeper'
}

@test "the whole system's profile names processes that ran before it, and the kernel, and leaves the daemon out" {
	start_daemon
	hold bash -c 'echo ready; read -r; while ((SECONDS < 1000)); do :; done'
	background cpu_split 600000
	tracectl start --freq 199 --events cpu-clock,sched:sched_switch
	has_samples() {
		folded last --event cpu-clock | grep -q '^cpu_split;cpu_split;_start;.*;main;heavy;burn;mix '
	}
	eventually has_samples
	tracectl stop
	folded last >stacks
	between "$(total ';schedule;__schedule;sched:sched_switch' <stacks)" 1 1000000
	equal "$(total '^tracectl(d|-convert).*cpu-clock' <stacks)" 0
	equal "$(total '^tracectld;.*;schedule;' <stacks)" 0
}

@test "every kind of stack, and system calls' strings, work on this kernel" {
	printf '/nowhere/untouched\0' >path
	tracectl record --events 'syscalls:*' -o a.tracectl -- arguments path
	equal "$(rows a.tracectl 'map(select(.event == "syscalls:sys_enter_unlinkat").fields.pathname)[:3]')" '["/nowhere/plain","/nowhere/untouched",null]'
	record_markers -- frames.nofp signal
	matches "$(markers)" ' _start;.*;main;interrupted;kill;.*;on_signal;marker;syscall$'
	for stacks in fp auto; do
		record_markers --stacks "$stacks" -- frames deep 20
		matches "$(markers)" '[ ;]libc.so.6\+0x[0-9a-f]+;main;(recurse;){19}'
	done
}

@test "filters, durations, waits and probes work on this kernel" {
	for stacks in fp auto dwarf; do
		tracectl record --events locks,off-cpu,syscalls:sys_enter_openat,sched:sched_process_exec,uprobe:two_locks:hold --stacks "$stacks" -o k.tracectl \
			--filter 'duration_ns > 1000000 && comm ~ "w*r" || filename ~ "*/libc.so*" || ms == 9' -- two_locks 5
		equal "$(rows k.tracectl 'map(.event) | unique | join(" ")')" "off-cpu $FUTEX syscalls:sys_enter_openat syscalls:sys_exit_futex uprobe:two_locks:hold"
	done
	matches "$(tracectl table locks k.tracectl)" 'slow_lock +mutex .* update_index < waiter'
	between "$(tracectl convert k.tracectl --event off-cpu --format folded -o - | total ';update_index;.*;schedule;')" 1000000 100000000000
	tracectl record --events usdt:probed:shop:sold -o u.tracectl -- probed
	equal "$(rows u.tracectl 'map(.fields.arg2)')" '[-7,300,9]'
}

@test "file names, timed calls and disk requests work on this kernel" {
	for stacks in none auto; do
		mkdir "$stacks"
		(cd "$stacks" && tracectl record --events 'syscalls:*_write,syscalls:*_close' --filter 'ret >= 0' --stacks "$stacks" -o ../w.tracectl -- descriptors hand-on)
		equal "$(rows w.tracectl 'map(.fields.file | sub(".*/"; "")) | [.[0], .[2], .[-1]]' --event sys_enter_write)" '["first","second","memfd:scratch (deleted)"]'
	done
	tracectl record --events syscalls:sys_enter_write -o c.tracectl -- descriptors channels
	matches "$(rows c.tracectl 'map(.fields.file) | join(" ")')" '^TCP:\[127.0.0.1:[0-9]+->127.*UNIX-STREAM:\[[0-9]+->[0-9]+,"door"\] pipe:.* /dev/null /proc/'
	tracectl record --events call:family:work --filter 'ret > 2' -o f.tracectl -- family 3
	equal "$(rows f.tracectl '[length, all(.fields.ret == .fields.number + 1 and .duration_ns > 0)]')" '[24,true]'
	tracectl record --events disk --filter 'comm == dd' --system -o d.tracectl -- dd if=/dev/nvme0n1 of=/dev/null bs=64K count=5 iflag=direct
	equal "$(rows d.tracectl 'map(select(.fields.bytes == 65536 and .fields.sector < 640) | [.fields.device, .fields.sector, .duration_ns > 0])')" \
		"$(jq -nc '[range(5) | ["nvme0n1", 128 * ., true]]')"
}

@test "the whole system's off-cpu time has every sleeper's" {
	hold lifecycle wait
	tracectl record --system --events off-cpu -o o.tracectl -- sleep 1
	between "$(tracectl top o.tracectl --pid "$held" --json | jq -s 'map(.self) | add')" 1000000000 600000000000
	equal "$(rows o.tracectl 'map(select(.comm | test("^(tracectld|drain|keeper)$"))) | length')" 0
}

@test "a daemon in a pid namespace gives no ids to tasks outside it" {
	hold lifecycle wait
	unshare --pid --fork sh -c "tracectl record --system --events $FUTEX -o n.tracectl -- sh -c 'futex_storm 3; echo >gate; sleep 2'; true"
	equal "$(rows n.tracectl 'map(select(.fields.op == 1 and .fields.val == 1) | [.pid, .tid])')" '[[null,null]]'
	between "$(rows n.tracectl 'map(select(.comm == "futex_storm").pid) | unique[]')" 2 50
}

@test "a module's functions keep their names after it is unloaded" {
	start_daemon
	modprobe brd rd_nr=1 rd_size=4096
	tracectl record --events kmem:mm_page_alloc -- dd if=/dev/zero of=/dev/ram0 bs=64K count=4 oflag=direct
	eventually rmmod brd
	between "$(folded last | total ';brd_submit_bio;')" 1 1000
	equal "$(fact last '.modules[] | select(.path == "[brd]") | .frames == .named_frames')" true
}

@test "BPF programs that come and go during a capture are named" {
	start_daemon
	tracectl start --name outer --freq 499 --stacks fp
	has_program() {
		tracectl record --events "$FUTEX" -- futex_storm 50000
		folded outer | grep -qE ';bpf_prog_[0-9a-f]{16}_syscall_enter[; ]'
	}
	eventually has_program
}

@test "hidden kernel addresses give offsets and a warning" {
	sysctl kernel.kptr_restrict=2
	run tracectl record --events sched:sched_process_exit -o k.folded -- true
	sysctl kernel.kptr_restrict=0
	matches "$output" 'kernel functions have no names.*kptr_restrict'
	matches "$(cat k.folded)" ';\[kernel\]\+0x[0-9a-f]+ 1$'
}

@test "a CPU that is offline is left out" {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	run tracectl record --events "$FUTEX,cpu-clock" --freq 99 -o o.tracectl -- futex_storm 1000
	echo 1 >/sys/devices/system/cpu/cpu1/online
	equal "$(fact o.tracectl "[.events[\"$FUTEX\"], .lost]")" '[1000,0]'
}

@test "Python's frames are in the whole system's samples and waits, also those that began before" {
	start_daemon
	mkfifo silent
	background python3 /tests/python_service.py sleepers <>silent >sleepers.out
	hold python3 /tests/python_service.py heavy
	eventually grep -q ready sleepers.out
	tracectl start --name python --events cpu-clock,waits --freq 199
	release
	tracectl stop python
	matches "$(folded python --event cpu-clock --process python3)" ';<module>;heavy;spin'
	equal "$(folded python --event off-cpu --process python3 | grep -cE ';Thread.run(;park){1,3};Event.wait;')" 3
}

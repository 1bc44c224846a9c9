#!/usr/bin/env bats
# Capturing on arm64, in the guest that tests/platforms/arm64 boots.
# shellcheck source=../system/harness.bash
source "$BATS_TEST_DIRNAME/../system/harness.bash"

@test "the main job: start, stop, fetch and events, for the whole system" {
	equal "$(uname -m)" aarch64
	start_daemon
	tracectl start --events "$FUTEX"
	futex_storm 1000
	tracectl stop
	tracectl fetch last --process futex_storm -o run.speedscope.json -o run.pb.gz -o run.folded
	equal "$(jq '[.profiles[].weights[]] | add' run.speedscope.json)" 1000
	equal "$(total ';main;storm;hot_path;(descend;)+' <run.folded) $(total ';main;storm;cold_path;(descend;)+' <run.folded)" '750 250'
	matches "$(tracectl events last --process futex_storm | tail -n 1)" 'uaddr=0x[0-9a-f]+ \(hot_word\) op=129 \(FUTEX_WAKE_PRIVATE\) val=999 '
}

@test "stacks are whole without frame pointers, and with them in every mode" {
	local case
	for case in auto:futex_storm.nofp dwarf:futex_storm.nofp auto:futex_storm; do
		tracectl record --events "$FUTEX" --stacks "${case%:*}" -o s.folded -- "${case#*:}" 100
		equal "$case $(total ';_start;.*;main;storm;hot_path;(descend;)+wake;syscall' <s.folded) $(total truncated <s.folded)" "$case 75 0"
	done
	# syscall() has no frame record, so the chain skips its caller.
	tracectl record --events "$FUTEX" --stacks fp -o s.folded -- futex_storm 100
	equal "$(total ';main;storm;hot_path;(descend;)+syscall' <s.folded)" 75
}

@test "CPU samples have the workload's shares, with whole stacks and the kernel's names" {
	tracectl record --freq 199 -o cpu.folded -- cpu_split.nofp 4000
	between $((100 * $(total ';_start;.*;main;heavy;' <cpu.folded) / $(total ';main;(heavy|light);' <cpu.folded))) 65 85
	between "$(total truncated <cpu.folded)" 0 $(($(total <cpu.folded) / 50))
	tracectl record --events off-cpu -o sleep.folded -- sleep 0.2
	matches "$(sort -t ' ' -k 2 -n sleep.folded | tail -n 1)" '__libc_start_main.*;clock_nanosleep;.*el0_svc;.*do_nanosleep;schedule'
}

@test "system calls have their names, strings, results and files" {
	tracectl record --events syscalls -o calls.tracectl -- sh -c 'cat /tests/filter /absent; true'
	equal "$(rows calls.tracectl 'map(select(.fields.filename == "/absent") | [.event, .decoded.ret])')" '[["syscalls:sys_enter_openat","ENOENT"]]'
	matches "$(tracectl table files calls.tracectl)" ' /tests/filter'
}

@test "why follows a wait through two processes, and names a lock with its holder" {
	tracectl record --events waits -o relay.tracectl -- stalls.nofp relay
	equal "$(tracectl why relay.tracectl --process client --json --limit 1 | jq -c '[.cause, (.chain | map(.comm)), (.chain[2].stack | index("slow_query") != null)]')" \
		'["timer",["client","server","worker"],true]'
	tracectl record --events waits -o locks.tracectl -- two_locks.nofp 20
	equal "$(tracectl table locks locks.tracectl --json --limit 1 | jq -c '[.lock, .kind, .holder_state, (.waiting_stack | index("update_index") != null)]')" \
		'["slow_lock","mutex","timer",true]'
}

@test "a function's calls are timed" {
	tracectl record --events "call:$(command -v two_locks):update_index" -o calls.tracectl -- two_locks 10
	equal "$(rows calls.tracectl '[length, all(.duration_ns > 0)]')" '[10,true]'
}

#!/usr/bin/env bats
# The default stacks: they are whole without frame pointers, hold none of the program's data, and cost no record.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

ORACLES=$BATS_TEST_DIRNAME/../oracles

# Prints how many records of many_paths have the stack that their `val` stands for, how many are cut, and how many are wrong.
check_paths() {
	# shellcheck disable=SC2016 # The variables are jq's.
	tracectl events "$1" --json --show-stacks --where 'op == 129' "${@:2}" 2>/dev/null | "$PICK" -cs '
		def path: reduce (.stack[] | select(. == "left" or . == "right")) as $side (0; 2 * . + if $side == "right" then 1 else 0 end);
		map(if .stack[-1] == "[truncated]" then 1 elif (.stack | length) > 11 and path == .fields.val then 0 else 2 end) as $kinds |
		[range(3) as $kind | $kinds | map(select(. == $kind)) | length]'
}

# Runs a held workload while the daemon cannot read. Usage: run_while_stopped START-OPTION...
run_while_stopped() {
	tracectl start --pid "$held" "$@"
	freeze_daemon
	release
	kill -CONT "$daemon"
	tracectl stop
}

@test "calls from 256 paths each have their own stack, with one reader and with several" {
	for readers in 1 4; do
		TRACECTL_READERS=$readers tracectl record --events "$FUTEX" --buffer-size 32M -o p.tracectl -- many_paths.nofp 1000 0 3
		equal "$(check_paths p.tracectl)" '[3000,0,0]'
	done
}

@test "a part of a session has the stacks that were stored before it" {
	start_daemon
	tracectl record --name paths --events "$FUTEX" -- many_paths.nofp 2000 4000
	middle=$(tracectl events paths --json | "$PICK" -s '.[1000].time_ns')
	tracectl fetch paths --last "$(($(fact paths .duration_ns) - middle))ns" -o part.tracectl
	between "$(fact part.tracectl .records)" 999 1001
	equal "$(check_paths part.tracectl)" "[$(fact part.tracectl .records),0,0]"
}

@test "probes, waits and samples are whole at any rate" {
	tracectl record --events "uprobe:$(command -v futex_storm.nofp):wake" -o probe.folded -- futex_storm.nofp 100
	equal "$(total ';_start;.*;main;storm;.*;wake ' <probe.folded)" 100
	tracectl record --events off-cpu --counts -o wait.folded -- sleep 0.01
	equal "$(total ';__libc_start_call_main;.*nanosleep' <wait.folded)" 1
	for rate in 50 5000; do
		tracectl record --freq $rate -o l.folded -- cpu_split.nofp 300
		between "$(total ';burn' <l.folded)" $((rate / 10)) "$rate"
		equal "$(total ';_start;.*;main;(heavy|light);burn' <l.folded)" "$(total ';burn' <l.folded)"
	done
}

@test "a stack of 200 KiB is whole" {
	tracectl record --events "$FUTEX" -o m.tracectl -- frames.nofp deep 750
	matches "$(markers | sed 's/recurse;/r/g')" ' _start;.*;main;r{750}marker;syscall$'
}

@test "the frames of short-lived programs are gdb's, from the first system call on" {
	for command in 'ls /usr' "sort $BATS_TEST_FILENAME"; do
		read -ra words <<<"$command"
		"$ORACLES/gdb_stacks.py" run "${words[@]}" >report
		matches "$(cat report)" '^([0-9]{2,}) of \1 stacks'
	done
}

@test "reduced and full copies unwind alike in real programs" {
	start_daemon
	new_cgroup
	for stacks in auto dwarf; do
		tracectl start --name $stacks --events 'syscalls:sys_enter_*,exceptions:page_fault_user' --stacks $stacks --stack-size 63K \
			--buffer-size 64M --cgroup "$cgroup"
	done
	# A page fault stops a program at any instruction, with any registers in use.
	# shellcheck disable=SC2016 # For the inner shell.
	(exec_in_cgroup "$cgroup" sh -c '/usr/bin/python3 -c "$0" | sort | gzip | git hash-object --stdin' \
		'import json, random; random.seed(15); print(json.dumps([[random.random()] * 9 for _ in range(2000)], indent=1))')
	for stacks in auto dwarf; do
		tracectl stop $stacks
		equal "$(fact $stacks '[.lost, .shed_stacks]')" '[0,0]'
		# The shell that moved itself into the cgroup was gone before the daemon could read its mappings.
		tracectl events $stacks --process sh,python3,sort,gzip,git --format csv --show-stacks --no-symbols --fields address |
			cut -d, -f3- | sort >$stacks.csv
	done
	between "$(wc -l <auto.csv)" 1500 100000
	diff auto.csv dwarf.csv
	between "$(grep -c truncated auto.csv || true)" 0 $(($(wc -l <auto.csv) / 200))
	between $(($(fact dwarf .bytes) / $(fact auto .bytes))) 2 1000
}

@test "data on the stack and in registers stays out of the spool, unless --stacks dwarf asks for it" {
	start_daemon
	compile secret secret
	for event in "$FUTEX" cpu-clock off-cpu "uprobe:$PWD/secret:use"; do
		for stacks in auto dwarf; do
			tracectl record --name s --events "$event" --stacks $stacks -- ./secret
			between "$(folded s --counts | total ';main;keep_secret')" 1 1000
			"$ORACLES/decompress_segment.py" "$STATE"/sessions/s/*.segment >$stacks.raw
			tracectl rm s
		done
		equal "$(grep -la 'opensesa' ./*.raw)" ./dwarf.raw
	done
}

@test "when a ring fills, calls and waits go on without their stacks, which is counted" {
	start_daemon
	hold sh -c 'echo ready; read -r _; exec many_paths.nofp 1500'
	run_while_stopped --events "$FUTEX" --buffer-size 1M
	shed=$(fact last .shed_stacks)
	between "$shed" 1000 1450
	equal "$(fact last '[.records, .lost]') $(check_paths last)" "[1500,0] [$((1500 - shed)),$shed,0]"
	fails 0 'stacks left out and marked \[truncated\]' tracectl top last

	hold /usr/bin/python3 -c 'import time; print("ready", flush=True); input(); [time.sleep(1e-4) for _ in range(300)]'
	run_while_stopped --events off-cpu --buffer-size 256K --filter 'state == 1'
	between "$(fact last .shed_stacks)" 1 305
	equal "$(fact last .lost)" 0
	between "$(folded last --counts | total ';do_nanosleep')" 250 300
}

@test "when a small ring fills, samples go on without their stacks" {
	start_daemon
	hold sh -c 'echo ready; read -r _; exec cpu_split.nofp 300'
	run_while_stopped --buffer-size 256K
	between "$(fact last .records)" 250 340
	between "$(fact last .shed_stacks)" 230 340
	between "$(fact last .lost)" 0 $(($(fact last .records) / 5))
	between "$(folded last | total ';\[truncated\];burn')" 230 340
}

#!/usr/bin/env bats
# Waits with their wakers, and `tracectl why`, in sessions.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# For a row: its cause, and each hop as its thread's name and the workload's own innermost function.
CHAIN='[.cause] + (.chain | map("\(.comm) \(.place // "" | [scan("(\\w+) \\((?:stalls|blocked)\\.c")][0][0] // "")")) | join(", ")'

# Usage: why SOURCE JQ-FILTER [OPTION]...; the filter gets all rows as one array.
why() {
	tracectl why "$1" --json "${@:3}" | jq -crs "$2"
}

locks() {
	tracectl table locks "$1" --json "${@:3}" | jq -crs "$2"
}

measured() {
	awk -v name="$1" '$1 == name { print $2 }' truth
}

# Usage: time_of SOURCE JQ-CONDITION; of the thread that the workload `blocked` has measured.
time_of() {
	why "$1" "map(select($2).total_ns) | add" --tid "$(measured tid)"
}

prepare_file() {
	record_waits "$BATS_FILE_TMPDIR/relay.tracectl" -- stalls.nofp relay
}

@test "a wait has its waker's ids, name and stack, its kind of wake, and its runnable part" {
	relay=$BATS_FILE_TMPDIR/relay.tracectl
	worker=$(rows "$relay" '.[0].tid' --where 'comm == worker')
	equal "$(rows "$relay" 'map(select(.duration_ns > 25e6 and .fields.waker == "worker") |
		[.fields.wake, .fields.waker_pid, .fields.waker_tid, .fields.runnable_ns < .duration_ns, .waker_stack[0], .waker_stack[-1]]) | unique' \
		--event off-cpu --where 'comm == server' | sed 's/__GI___libc_//')" "[[\"task\",$worker,$worker,true,\"write\",\"_start\"]]"
	equal "$(rows "$relay" 'map(select((.stack | index("slow_query")) and .decoded.state == "S") | [.fields.wake, .fields.waker]) | [length, unique]' --event off-cpu)" \
		'[10,[["timer",null]]]'
	equal "$(fact "$relay" '.events["off-cpu"]')" "$(rows "$relay" length --event off-cpu)"
	matches "$(tracectl events "$relay" --where 'waker == worker' --show-stacks --limit 1)" 'wake="?task.*woken from:.*relay'
}

@test "a chain leads through processes to its cause, with files and lines" {
	relay=$BATS_FILE_TMPDIR/relay.tracectl
	equal "$(why "$relay" ".[0] | $CHAIN" --process client)" 'timer, client receive, server receive, worker slow_query'
	between "$(why "$relay" '.[0].total_ns' --process client)" 250e6 30e9
	equal "$(why "$relay" '(map(.percent) | add | round), (map(.total_ns) | . == (sort | reverse))' --process client | xargs)" '100 true'
	line=$(grep -n -m 1 'usleep(slow_query_us)' "$WORKLOAD_SOURCES/stalls.c" | cut -d : -f 1)
	matches "$(tracectl why "$relay" --process client)" \
		"%  client \([0-9]+\).*%    read < receive .*%      server \([0-9]+\): read < .*%        worker \([0-9]+\): usleep < slow_query \(stalls.c:$line\) < relay[^[]*\[timer\]"
	matches "$(tracectl why "$relay" --format csv --limit 1 | head -n 1)" '^total_ns,percent,cause,reason,idle,chain'
}

@test "with no selection, threads that stalled come first, and idle ones apart" {
	relay=$BATS_FILE_TMPDIR/relay.tracectl
	equal "$(why "$relay" '.[0] | [.idle, .chain[-1].comm]')" '[false,"worker"]'
	equal "$(why "$relay" 'map(select(.total_ns > 250e6 and .idle).chain[0].comm) | unique')" '["poller","pool","worker"]'
	tracectl why "$relay" >tree
	matches "$(sed '/IDLE/q' tree)" client
	matches "$(sed -n '/IDLE/,$p' tree)" 'server/pool .*pthread_cond_wait < pool_thread'
}

@test "--where takes only the slow waits, and a time range only its part" {
	relay=$BATS_FILE_TMPDIR/relay.tracectl
	equal "$(why "$relay" 'map(.total_ns) | add / 1e3 | round' --process client --where 'duration_ns > 25000000')" \
		"$(rows "$relay" 'map(.duration_ns) | add / 1e3 | round' --process client --where 'duration_ns > 25000000')"
	start=$(rows "$relay" '.[0].time_ns' --where 'comm == client')
	range=(--time-start "$((start + 100000000))ns" --time-end "$((start + 200000000))ns")
	between "$(why "$relay" 'map(.total_ns) | add' --process client "${range[@]}")" 99999000 100001000
	equal "$(why "$relay" 'map(.wake) | unique - ["null", "none", null]' --process client --group-by wake | jq 'index("task") != null')" true
}

@test "--why gives the same as a profile, and Trace Event files have the arrows" {
	relay=$BATS_FILE_TMPDIR/relay.tracectl
	tracectl convert "$relay" --why --process client -o w.folded -o w.pb.gz -o w.json -o w.html
	whole=$(why "$relay" 'map(.total_ns) | add' --process client)
	equal "$(total <w.folded)" "$whole"
	matches "$(pprof -top -unit=ns w.pb.gz)" " of ${whole}ns total"
	equal "$(total '^client;.*;relay;.*;\[woken by server\];.*;\[woken by worker\];.*;slow_query;.*;\[timer\] ' <w.folded)" \
		"$(why "$relay" 'map(select(.cause == "timer" and (.chain | length) == 3 and (.chain[2].stack | index("slow_query"))).total_ns) | add' --process client)"
	equal "$(tracectl top "$relay" --why --process client --json | jq -rs '.[0].function')" '[timer]'
	tracectl convert "$relay" -o r.trace.json
	equal "$(jq -c '[.traceEvents[] | select(.ph == "s" or .ph == "f")] | group_by(.id) | map(select(.[0].ts == .[1].ts) | [.[0].ph, .[0].tid, .[1].tid]) | sort' r.trace.json)" \
		"$(rows "$relay" 'map(["s", .fields.waker_tid, .tid]) | sort' --where 'wake == task')"
}

@test "what cannot be explained is refused, with the way on" {
	relay=$BATS_FILE_TMPDIR/relay.tracectl
	record_markers -- futex_storm 1
	fails 1 'does not say who ended each wait; capture with --events waits' tracectl why m.tracectl
	fails 2 '--why makes a profile' tracectl events "$relay" --why
	fails 2 '--why makes a profile' tracectl convert "$relay" --why -o b.tracectl
	fails 2 'trace-event needs times' tracectl convert "$relay" --why -o w.trace.json
	fails 0 'nothing is selected: --process' tracectl why "$relay" --process absent
	fails 2 '--wait-period is for the event off-cpu' tracectl record --wait-period 10ms -- true
}

# A switch that the kernel leaves out at a thread's end takes that thread's last stretch of time with it.
has_every_ending() {
	[[ $(why "$1" 'any(.reason == "this time was lost or not captured" and .total_ns > 1e6)' --tid "$(measured tid)") == false ]]
}

# Usage: has_measured_causes WAY
# shellcheck disable=SC2016 # It is for the inner shell.
has_measured_causes() {
	until_kernel_tells_all has_every_ending b.tracectl record_waits b.tracectl -- sh -c 'exec blocked.nofp "$1" 20 10000 >truth' - "$1"
	# A host may stop the machine while the workload is not measuring, so these are lower bounds. The sum is exact.
	between "$(time_of b.tracectl '.cause == "timer" and .chain[1].comm == "server"')" $((20 * 20000000 * 90 / 100)) "$(measured wall_ns)"
	between "$(time_of b.tracectl '.cause == "running" and .chain[1].comm == "server"')" $((20 * 10000000 * 90 / 100)) "$(measured wall_ns)"
	equal "$(time_of b.tracectl 'any(.chain[]; .comm == "bystander") or .cause == "network"')" null
	between "$(time_of b.tracectl '.cause == "unknown"' | sed s/null/0/)" 0 $(($(measured wall_ns) / 100))
	between "$(time_of b.tracectl true)" "$(measured wall_ns)" "$(fact b.tracectl .duration_ns)"
}

# bats test_tags=quiet,slow
@test "the causes are what a workload has measured, through a mutex and loopback TCP, and never a bystander" {
	has_measured_causes mutex
	equal "$(why b.tracectl '.[0].chain[0].lock' --tid "$(measured tid)")" ledger_lock
	has_measured_causes tcp
}

# bats test_tags=quiet,slow
@test "they are so through a pipe, a Unix socket and a child's exit too" {
	for way in pipe unix child; do
		has_measured_causes $way
	done
}

# bats test_tags=quiet
@test "fsync waits for the disk" {
	[[ $(findmnt -n -o FSTYPE -T .) =~ ^(ext4|xfs|btrfs)$ ]] || skip "the test's folder is not on a disk"
	tracectl record --events waits -o b.tracectl -- blocked.nofp fsync 100 0 >truth
	equal "$(why b.tracectl 'map(select(.cause != "running" and .cause != "runnable"))[0] | [.cause, (.chain | length)]' --tid "$(measured tid)")" '["disk",1]'
	between "$(time_of b.tracectl '.cause == "disk"')" $(($(measured disk_ns) / 2)) "$(measured wall_ns)"
}

# bats test_tags=quiet,slow
@test "--wait-period keeps few of the short waits, and their totals stay true" {
	tracectl record --events waits --wait-period 10ms -o b.tracectl -- blocked.nofp unix 4000 100 >truth
	between "$(rows b.tracectl length --event off-cpu --tid "$(measured tid)")" 20 $(($(measured wall_ns) / 10000000 + 2))
	between "$(fact b.tracectl .filtered)" 7000 1e9
	between "$(time_of b.tracectl true)" "$(measured wall_ns)" "$(fact b.tracectl .duration_ns)"
	# With some 150 ticks, a third is five standard deviations.
	near "$(time_of b.tracectl '.cause == "timer" and .chain[1].comm == "server"')" "$(measured timer_ns)" 33
	near "$(tracectl convert b.tracectl --event off-cpu --format folded -o - | total ';doze;')" "$(measured timer_ns)" 40
	matches "$(tracectl why b.tracectl | tail -n 1)" '^Waits shorter than 10.00 ms were sampled'
}

@test "waits that are left out are unknown, and go neither to running nor to those that were sampled" {
	tracectl record --events waits --wait-period 2ms --filter 'duration_ns < 15000000' -o f.tracectl -- stalls.nofp relay
	between "$(why f.tracectl 'map(select(.cause == "unknown").total_ns) | add' --process client)" 250e6 30e9
	tracectl record --events waits --min-wait 1s -o b.tracectl -- blocked.nofp pipe 5 10000 >truth
	between "$(time_of b.tracectl '.cause == "unknown"')" $((5 * 20000000)) 30e9
}

# bats test_tags=timing,slow
@test "the period grows when many threads would pass the budget" {
	start_daemon
	hold stalls.nofp crowd
	tracectl start --pid "$held" --events off-cpu --stacks fp --buffer-size 32M --wait-period 1ms --max-size 1G --max-age 24h
	sleep 5
	kill -STOP "$held"
	sleep 1.1
	kill -CONT "$held"
	sleep 0.1
	tracectl stop
	# Such a stall is kept, though it is shorter than the period by now.
	between "$(rows last 'map(.tid) | unique | length' --where 'duration_ns > 1000000000 && state == 4')" 390 401
	# They wake 20,000 times a second, and the budget is 48.
	between "$(rows last length --time-start 3 --time-end 4 --where 'wake == timer')" 0 4000
	equal "$(fact last .lost)" 0
	near "$(why last 'map(.total_ns) | add')" $((401 * $(fact last .duration_ns))) 5
}

@test "a waker outside the target is named" {
	start_daemon
	cp /bin/sh outsider
	hold bash -c 'echo ready; read -r'
	eventually grep -q '^State:.S' "/proc/$held/status"
	tracectl start --pid "$held" --events waits
	./outsider -c 'echo $$ >pid; sleep 0.1; echo >gate'
	finish "$held"
	tracectl stop
	equal "$(why last 'map(select(.cause == "outside"))[0] | [.chain[1].comm, .chain[1].pid, .chain[1].stack, (.chain[0].stack | index("read_builtin") != null)]')" \
		"[\"outsider\",$(<pid),[],true]"
}

@test "a hang shows while it lasts, also one from before the capture, and in a bundle" {
	start_daemon
	hold stalls.nofp deadlock
	is_asleep() {
		[[ $(cat /proc/"$held"/task/*/wchan) =~ futex.*futex ]]
	}
	eventually is_asleep
	tracectl start --pid "$held" --events waits
	tracectl fetch last -o hang.tracectl
	for source in last hang.tracectl; do
		equal "$(why $source "map(.chain[0].lock + \": \" + ($CHAIN) + \", \" + .reason) | sort[]")" \
			"first_lock: unknown, stalls.nofp look_up, it was still waiting at the end
second_lock: unknown, stalls.nofp look_up, it was still waiting at the end"
	done
	equal "$(fact last .records)" 0
}

@test "a range that ends inside a wait has the wait, and its cause" {
	start_daemon
	until_kernel_tells_all has_every_waker last tracectl record --events waits -- sleep 1
	middle=$(rows last 'max_by(.duration_ns) | .time_ns - 5e8' --event off-cpu)
	equal "$(why last '.[0] | [.cause, .total_ns > 4e8]' --process sleep --time-end "${middle}ns")" '["timer",true]'
	until=$(($(fact last .start_unix_us) + middle / 1000))
	equal "$(why last '.[0].cause' --process sleep --until "$(date --iso-8601=ns --date "@${until:0:-6}.${until: -6}")")" timer
	range=(--since "$(date --iso-8601=ns --date "@$(((until - 200000) / 1000000)).$(printf %06d $(((until - 200000) % 1000000)))")"
		--until "$(date --iso-8601=ns --date "@${until:0:-6}.${until: -6}")")
	session=$(fact last .name)
	tracectl fetch "$session" "${range[@]}" -o part.tracectl
	tracectl snapshot "$session" "${range[@]}" --name part
	for source in part.tracectl part; do
		equal "$(why $source 'map([.cause, (.total_ns / 1e6 | round), (.chain[0].stack | index("clock_nanosleep") != null)])')" '[["timer",200,true]]'
	done
}

@test "a wait for a lock that times out and is tried again goes to the lock's holder" {
	record_waits r.tracectl -- stalls.nofp retry
	equal "$(why r.tracectl ".[0] | ($CHAIN), .total_ns > 100e6" --where 'comm == patient' | paste -s -d ' ')" \
		'timer, patient take_patiently, stalls.nofp slow_query true'
}

@test "make -j2 gives the critical path" {
	for name in first second aside; do
		cp /bin/sleep $name
	done
	printf '%s\n' 'all: two other' 'one: ; @./first 0.5' 'two: one ; @./second 0.3' 'other: ; @./aside 0.2' >Makefile
	MAKEFLAGS='' record_waits m.tracectl -- sh -c 'echo $$ >pid; exec make -j2'
	equal "$(why m.tracectl 'map(select(.cause == "timer")) | group_by(.chain[-1].comm) | map([.[0].chain[-1].comm, (map(.total_ns) | add > 2.5e8)])' --tid "$(<pid)")" \
		'[["first",true],["second",true]]'
}

@test "a shell's wait for a command does not go to a job in the background" {
	record_waits s.tracectl -- sh -c 'echo $$ >pid; cpu_split 60000 & sleep 0.3; kill $!; wait'
	equal "$(why s.tracectl '.[0] | [.cause, .chain[1].comm]' --tid "$(<pid)")" '["timer","sleep"]'
}

@test "a pool's long waits for a busy thread still add up, when they are estimated" {
	tracectl record --events off-cpu --stacks fp -o p.tracectl -- /usr/bin/python3 -c '
import os, threading, time
done = threading.Event()
for _ in range(100): threading.Thread(target=done.wait).start()
for _ in range(3000): time.sleep(0.00001)
done.set()'
	matches "$(tracectl why p.tracectl | tail -n 1)" 'causes of long waits are estimates'
	near "$(why p.tracectl 'map(.total_ns) | add' --where 'duration_ns > 50000000')" \
		"$(rows p.tracectl 'map(.duration_ns) | add' --where 'duration_ns > 50000000')" 1
}

@test "a task that has left the target's cgroup is not taken to be running" {
	start_daemon
	new_cgroup
	outer=$cgroup
	new_cgroup
	tracectl start --cgroup "$cgroup" --events waits
	hold sh -c "echo \$\$ >$cgroup/cgroup.procs; sleep 0.1; echo \$\$ >$outer/cgroup.procs; echo ready; read -r _"
	sleep 0.5
	equal "$(why last 'map(select(.cause == "running").total_ns) | add // 0 | . < 4e8' --tid "$held")" true
	release
}

@test "table locks names the holder that unlocks in a tail call, past the others in the queue" {
	for events in waits locks,waits; do
		until_kernel_tells_all has_every_waker q.tracectl tracectl record --events $events -o q.tracectl -- stalls.nofp queue
		equal "$(locks q.tracectl '.[0] | [.lock, .kind, .holder, .holder_state, (.holder_stack | index("evict") != null), (.releasing_stack | index("evict"))]')" \
			'["first_lock","mutex","evictor","timer",true,null]'
	done
	matches "$(tracectl table locks q.tracectl | sed -n 2p)" ' evictor +timer +usleep < evict \(stalls.c:[0-9]+\)'
	equal "$(why q.tracectl "map(select(.cause == \"timer\" and .chain[0].lock == \"first_lock\") | $CHAIN) | unique[]")" \
		'timer, reader look_up, evictor evict'
}

@test "a lock in shared memory is one row, with its releaser" {
	for events in locks waits; do
		tracectl record --events $events -o s.tracectl -- stalls.nofp share
		equal "$(locks s.tracectl 'map([.kind, .waits > 5, .locks, (.releasing_stack | index("hold_shared") != null)])')" '[["mutex",true,1,true]]'
	done
}

@test "a word has one kind without libc's debug symbols too, and a site's sleeps are apart" {
	for hide in true 'mount -t tmpfs tmpfs /usr/lib/debug'; do
		unshare --mount sh -c "$hide; tracectl record --events locks -o q.tracectl -- sysbench threads --threads=8 --events=200 run >/dev/null
			tracectl table locks q.tracectl --json" >rows
		equal "$(jq -s 'group_by(.address) | map(length) | max' rows)" 1
	done
	tracectl record --events locks -o p.tracectl -- stalls.nofp park
	equal "$(locks p.tracectl 'map(select(.lock | startswith("wait_on")) | [.kind, .waits])' --by site)" '[["mutex",1],["sleep",1]]'
}

@test "table sched says that a timer has woken a sleeper, and not the thread that it interrupted" {
	for stacks in auto none; do
		until_kernel_tells_all has_every_switch s.tracectl \
			tracectl record --events sched:sched_switch,sched:sched_waking --stacks $stacks -o s.tracectl -- blocked.nofp pipe 5 5000 >truth
		equal "$(tracectl table sched s.tracectl --json --where 'comm == server' |
			jq -cs '[(map(select(.wake == "timer" and .waker == null)) | length), any(.waker == "bystander")]')" '[5,false]'
	done
}

@test "the kernel's frames that are remembered are those that unwinding gives" {
	tracectl record --events off-cpu,sched:sched_switch -o k.tracectl -- sh -c 'ping_pong 300; stalls relay; blocked tcp 20 100' >/dev/null
	stacks='map(select(.stack | index("entry_SYSCALL_64_after_hwframe")) | [.tid, .stack[:.stack | index("entry_SYSCALL_64_after_hwframe")]]) | group_by(.) | map([.[0], length])'
	rows k.tracectl "$stacks" --event off-cpu --where 'state == 1' >ours
	rows k.tracectl "$stacks" --event sched_switch --where 'prev_state == 1' >unwound
	between "$(jq 'map(.[1]) | add' ours)" 300 1e9
	diff <(jq . unwound) <(jq . ours)
}

# bats test_tags=slow
@test "the shipped session has waits, and gives the CPU profile unless it is asked for them" {
	new_cgroup
	cp -r --no-preserve=mode "$BATS_TEST_DIRNAME/../../conf" .
	printf '%s\n' '[session always-on]' "cgroup = $cgroup" >conf/conf.d/test.conf
	background tracectld --state-dir "$STATE" --config conf/tracectld.conf
	eventually tracectl reload
	(exec_in_cgroup "$cgroup" sh -c 'cpu_split 400; stalls.nofp relay')
	tracectl fetch always-on -o a.tracectl -o a.folded -o a.pb.gz
	for source in always-on a.tracectl; do
		equal "$(why $source ".[0] | $CHAIN" --process client)" 'timer, client receive, server receive, worker slow_query'
		equal "$(tracectl top $source --json)" "$(tracectl top $source --json --event cpu-clock)"
	done
	equal "$(total <a.folded)" "$(fact a.tracectl '.events["cpu-clock"]')"
	lacks "$(pprof -raw a.pb.gz)" 'off-cpu|wall/|delay/'
	between "$(folded always-on --event off-cpu | total ';slow_query;')" 300e6 30e9
}

#!/usr/bin/env bats
# The children that a target has already, and events that a target mostly misses.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

PATH=$BATS_FILE_TMPDIR:$PATH
NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)
ELSEWHERE='mostly fires? outside the task concerned.*--system'

prepare_file() {
	compile "$BATS_FILE_TMPDIR/prefork" prefork
}

# How many named markers there are at each depth.
depths() {
	rows "$1" 'map(select(.stack | index("serve")) | .fields.val) | group_by(.) | map(length)'
}

@test "--children captures the processes that descend from the target already, at any depth and in any number" {
	start_daemon
	hold prefork 130
	run -0 --separate-stderr tracectl start --events "$FUTEX" --stacks dwarf --pid "$held" --children
	equal "$stderr" "tracectl: capturing process $held and all children"
	release
	tracectl stop
	equal "$(depths last)" '[130,1,1]'
}

@test "--children samples a child that was busy before the start" {
	hold bash -c 'trap "kill \$!" EXIT; while :; do :; done & echo "$! ready"; read -r'
	read -r child _ <held.out
	# shellcheck disable=SC2016 # It waits until the child has run for 5 more clock ticks.
	tracectl record --pid "$held" --children -o s.tracectl -- sh -c 'ticks() { cut -d " " -f 14 "/proc/$0/stat"; }
		end=$(($(ticks) + 5)); while [ "$(ticks)" -lt $end ]; do sleep 0.02; done' "$child"
	release
	equal "$(rows s.tracectl 'map(.pid) | unique')" "[$child]"
}

@test "without --children, start and record warn once of the children that are left out" {
	hold prefork 2
	run -0 --separate-stderr tracectl record --events "$FUTEX" --pid "$held" -o r.tracectl -- true
	equal "$(grep -c 'already has 4 child processes .*; add --children' <<<"$stderr")" 1
	start_daemon
	run -0 --separate-stderr tracectl start --events "$FUTEX" --pid "$held"
	matches "$stderr" 'warning: the target already has 4 child processes .*; add --children'
	release
	tracectl stop
	equal "$(fact last .records)" 0
}

@test "a target whose only child is a zombie gets no warning" {
	hold /usr/bin/python3 -c 'import os; os.waitid(os.P_PID, os.fork() or os._exit(0), os.WEXITED | os.WNOWAIT); input("ready")'
	run -0 --separate-stderr tracectl record --pid "$held" -o r.tracectl -- true
	lacks "$stderr" --children
}

@test "--children is for processes" {
	start_daemon
	new_cgroup
	fails 2 '--children needs --pid' tracectl start --cgroup "$cgroup" --children
	tracectl record --children --events "$FUTEX" -o r.folded -- futex_storm 40
	equal "$(total ';hot_path;' <r.folded)" 30
}

@test "--children gives a restricted user no process that --pid would refuse" {
	public=$(mktemp -d /tmp/tracectl-test.XXXXXX)
	remove_at_end "$public"
	cp "$TRACECTL_BUILD/tracectl" "$BATS_FILE_TMPDIR/prefork" "$public"
	chmod 755 "$public"
	export TRACECTL_SOCKET=$public/socket
	start_daemon
	hold "${NOBODY[@]}" "$public/prefork" 3 guarded
	ASAN_OPTIONS='' run -0 --separate-stderr "${NOBODY[@]}" "$public/tracectl" start --name s --events "$FUTEX" --stacks dwarf \
		--pid "$held" --children
	matches "$stderr" "warning: --children leaves out 1 of the target's descendants"
	release
	tracectl stop s
	equal "$(depths s)" '[2,1,1]'
	equal "$(fact s '[.records, .withheld_processes]')" '[4,1]'
}

@test "a tracepoint that fires outside its subject's task gets a warning under a target" {
	run -0 --separate-stderr tracectl record --events block:block_rq_complete,block:block_bio_queue -o r.tracectl -- true
	equal "$(grep -cE "warning: --events: block:block_rq_complete $ELSEWHERE" <<<"$stderr")" 1
	start_daemon
	new_cgroup
	run -0 --separate-stderr tracectl start --cgroup "$cgroup" --events 'timer:hrtimer_expire_e*,net:netif_receive_skb' \
		--snapshot-on workqueue:workqueue_execute_start
	matches "$stderr" "--events: timer:hrtimer_expire_entry, timer:hrtimer_expire_exit, net:netif_receive_skb $ELSEWHERE"
	matches "$stderr" "--snapshot-on: workqueue:workqueue_execute_start $ELSEWHERE"
	run -0 --separate-stderr tracectl start --name own --cgroup "$cgroup" --events timer:hrtimer_start,sched:sched_waking
	lacks "$stderr" warning
}

@test "a configured session has that warning in the log" {
	new_cgroup
	printf '%s\n' '[session disk]' "cgroup = $cgroup" 'events = block:block_rq_complete' >tracectld.conf
	background tracectld --state-dir "$STATE" --config tracectld.conf 2>log
	eventually grep -E "session disk: .*block:block_rq_complete $ELSEWHERE" log
}

#!/usr/bin/env bats
# What a user outside the daemon's group may capture and see.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)
STRANGER=(setpriv --reuid=65533 --regid=65533 --clear-groups)
ADVICE='ask to join the group that may capture everything'

# Moves to a folder that the test's users can reach, with the socket and the programs. Arguments are lines of the
# configuration's [daemon] section.
start_public_daemon() {
	public=$(mktemp -d /tmp/tracectl-test.XXXXXX)
	remove_at_end "$public"
	cp "$TRACECTL_BUILD"/tracectl{,-convert} "$TRACECTL_BUILD"/tests/bin/{cpu_split,futex_storm,lifecycle,stalls} "$public"
	printf '%s\n' '[daemon]' "$@" >"$BATS_TEST_TMPDIR/tracectld.conf"
	chmod 1777 "$public"
	cd "$public" || return
	export TRACECTL_SOCKET=$public/socket TMPDIR=$public
	background tracectld --state-dir "$STATE" --config "$BATS_TEST_TMPDIR/tracectld.conf" >/dev/null 2>>"$BATS_TEST_TMPDIR/daemon.log"
	eventually tracectl list
}

as_nobody() {
	ASAN_OPTIONS='' "${NOBODY[@]}" ./tracectl "$@"
}

refused() {
	fails 1 "$1" as_nobody start "${@:2}"
	lacks "$stderr" sudo
}

# Runs a script as the user, in the session "s". Usage: capture_script SCRIPT [OPTION]...
capture_script() {
	hold "${NOBODY[@]}" sh -c "echo ready; read -r _; $1"
	as_nobody start --name s --pid "$held" "${@:2}"
	release
	as_nobody stop s
}

# bats test_tags=slow
@test "a user captures their own processes, with names and without the kernel's addresses" {
	start_public_daemon
	for stacks in auto none; do
		capture_script './futex_storm 40; ./cpu_split 100; dd if=/dev/zero of=/dev/null bs=1M count=5000' \
			--events 'cpu-clock,syscalls:*' --stacks $stacks
		as_nobody fetch s --format folded -o - --counts >"$stacks.folded"
		between "$(rows s 'map(select(.comm == "dd" and .event == "cpu-clock")) | length')" 5 100000
		equal "$(fact s '[.modules[].path | select(test("^\\[(kernel|bpf)"))]')" '[]'
		lacks "$(cat "$STATE"/sessions/s/*.files)" '"kind":"kernel'
		equal "$(fact s .withheld_processes)" 0
		as_nobody rm s
	done
	equal "$(total "^futex_storm;.*;wake;.*$FUTEX" <auto.folded)" 40
	between "$(total '^cpu_split;.*;heavy;.*cpu-clock' <auto.folded)" 20 200
}

@test "a user captures their own waits, and learns nothing of the kernel or of others' tasks" {
	start_public_daemon
	mkfifo -m 666 from_stranger from_self
	cp /bin/sh hidden_name && cp /bin/sh own_name
	hold "${NOBODY[@]}" sh -c 'echo ready; read -r _; ./stalls relay; touch relayed; read -r _ <from_stranger; read -r _ <from_self'
	as_nobody start --name s --pid "$held" --events waits
	echo >gate
	eventually test -e relayed
	"${STRANGER[@]}" ./hidden_name -c 'exec >from_stranger; sleep 0.1; echo'
	"${NOBODY[@]}" ./own_name -c 'exec >from_self; sleep 0.1; echo'
	finish "$held"
	as_nobody stop s
	matches "$(as_nobody why s --process client)" 'worker \([0-9]+\): usleep < slow_query .*\[timer\]'
	equal "$(rows s 'map(select(.fields.wake == "outside") | [.fields.waker, .fields.waker_pid != null]) | unique' --event off-cpu)" \
		'[[null,false],["own_name",true]]'
	lacks "$(rows s 'map(.stack + .waker_stack) | flatten | unique' --event off-cpu)" 'schedule|ffff'
	/usr/bin/python3 "$BATS_TEST_DIRNAME/../oracles/decompress_segment.py" "$STATE"/sessions/s/*.segment >raw
	equal "$(grep -ac own_name raw | sed 's/^[1-9].*/some/') $(grep -ac hidden_name <(grep -av 'read -r' raw) || true)" 'some 0'
}

@test "a user records a command through the daemon" {
	start_public_daemon
	as_nobody record --events "$FUTEX" -o r.folded -- ./futex_storm 40
	equal "$(total ';hot_path;' <r.folded)" 30
}

@test "other targets, other events and large buffers are refused" {
	start_public_daemon
	new_cgroup
	hold "${NOBODY[@]}" ./lifecycle wait
	chmod 755 "$cgroup"
	refused 'own processes' --system
	refused 'own processes' --cgroup "$cgroup"
	refused 'own processes' --unit "$(basename "$cgroup").service"
	refused 'group' --pid "$held" --events uprobe:./lifecycle:in_parent
	for event in sched:sched_switch raw_syscalls:sys_enter page-faults; do
		refused "but not '$event'; $ADVICE" --pid "$held" --events "cpu-clock,$event"
	done
	refused "--snapshot-on: .* but not 'sched:sched_switch'; $ADVICE" --pid "$held" --snapshot-on sched:sched_switch
	refused 'buffer-size may be at most 16' --pid "$held" --buffer-size 32M
	equal "$(tracectl list --json)" '[]'
}

@test "a process with another's ids, with capabilities or with an unreadable program is refused" {
	start_public_daemon
	install -m 4755 -o 65533 lifecycle setuid
	install -m 2755 -g 65533 lifecycle setgid
	install -m 711 lifecycle unreadable
	for command in ./lifecycle "${STRANGER[*]} ./lifecycle" "${NOBODY[*]} env ./"{setuid,setgid,unreadable} \
		"${NOBODY[*]} --inh-caps=+wake_alarm --ambient-caps=+wake_alarm ./lifecycle"; do
		# shellcheck disable=SC2086 # It is several words.
		hold $command wait
		refused "process $held is not yours, has privileges or forbids inspection; $ADVICE" --pid "$held"
		release
	done
}

@test "a capture ends at an exec that gains privileges or hides its program, also for what comes after" {
	start_public_daemon
	install -m 4755 -o 65533 lifecycle setuid
	install -m 2755 -g 65533 lifecycle setgid
	install -m 711 lifecycle unreadable
	cp cpu_split hidden
	# shellcheck disable=SC2016 # For the other shell.
	capture_script 'for program in setuid setgid unreadable; do ./$program fork ./hidden 100; done; ./lifecycle fork' \
		--events 'cpu-clock,syscalls:*'
	equal "$(fact s .withheld_processes)" 3
	equal "$(rows s 'map(select(.event != "cpu-clock").comm) | unique')" '["lifecycle","sh"]'
	equal "$(markers s --event "$FUTEX" | cut -d' ' -f1 | xargs)" '1 101 2'
	equal "$(rows s 'map(select(.comm == "hidden" or any(.stack[]?; . == "burn")))')" '[]'
	for program in unreadable hidden; do
		lacks "$(cat "$STATE"/sessions/s/*.files)" "/$program\""
	done
}

@test "a command that is itself setuid gives no records" {
	start_public_daemon
	install -m 4755 -o 65533 futex_storm setuid
	as_nobody record --events "$FUTEX" -o r.tracectl -- ./setuid 40
	equal "$(fact r.tracectl '[.records, .withheld_processes]')" '[0,1]'
}

@test "a mapped file that the user may not read is not stored for them, even if it is for root" {
	start_public_daemon
	hold "${NOBODY[@]}" ./lifecycle wait
	chmod 711 lifecycle
	tracectl start --name roots --events "$FUTEX" --pid "$held"
	as_nobody start --name s --events "$FUTEX" --pid "$held"
	release
	tracectl stop roots
	as_nobody stop s
	digest=$(sha256sum lifecycle | cut -d' ' -f1)
	matches "$(ls "$STATE"/sessions/roots/files)" "$digest"
	lacks "$(ls "$STATE"/sessions/s/files)" "$digest"
	run --separate-stderr as_nobody fetch s --format folded -o -
	matches "$stderr" 'may not read it'
	lacks "$output" in_parent
	matches "$(folded roots)" in_parent
}

@test "a user sees and touches only their own sessions, and root sees all" {
	start_public_daemon
	hold "${NOBODY[@]}" ./lifecycle wait
	tracectl start --name roots --pid "$held"
	as_nobody start --name s --pid "$held"
	equal "$(as_nobody list --json | jq -c 'map(.name)')" '["s"]'
	equal "$(ASAN_OPTIONS='' "${STRANGER[@]}" ./tracectl list --json)" '[]'
	for command in info stop rm events 'fetch -o x.folded' 'snapshot --last 1m'; do
		# shellcheck disable=SC2086 # It is several words.
		fails 1 "no session 'roots'" as_nobody $command roots
	done
	equal "$(tracectl list --json | jq -c 'map([.name, .state]) | sort')" '[["roots","running"],["s","running"]]'
}

@test "a member of the daemon's group may capture what others may not" {
	start_public_daemon "group = $(getent group 65534 | cut -d: -f1)"
	hold ./lifecycle wait
	as_nobody start --name s --events "$FUTEX,sched:sched_switch" --pid "$held"
	release
	as_nobody stop s
	equal "$(as_nobody fetch s --event "$FUTEX" --format folded -o - | total ';in_parent;')" 1
}

@test "a member of the reading group may list and convert every session, and change none" {
	start_public_daemon "read-group = $(getent group 65534 | cut -d: -f1)"
	hold ./lifecycle wait
	tracectl start --name s --events "$FUTEX" --pid "$held"
	for command in 'stop s' 'pause --session s' 'mark m --session s' 'snapshot s' 'rm s'; do
		# shellcheck disable=SC2086 # It is several words.
		fails 1 "no session 's'" as_nobody $command
	done
	refused "$ADVICE" --pid "$held"
	release
	equal "$(as_nobody list --json | jq -r '.[].name')" s
	equal "$(as_nobody fetch s --format folded -o - | total ';in_parent;')" 1
	equal "$(ASAN_OPTIONS='' "${STRANGER[@]}" ./tracectl list --json)" '[]'
}

@test "a user runs at most 4 sessions" {
	start_public_daemon
	hold "${NOBODY[@]}" ./lifecycle wait
	for name in a b c d; do
		as_nobody start --name $name --pid "$held"
	done
	refused '\b4\b' --pid "$held"
	as_nobody stop a
	as_nobody start --pid "$held"
}

@test "a user attaches to at most 1,024 threads" {
	start_public_daemon
	hold "${NOBODY[@]}" /usr/bin/python3 -c '
import sys, threading
threading.stack_size(65536)
for _ in range(1024):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print("ready", flush=True)
sys.stdin.readline()'
	refused "1025 threads, and you may attach to at most 1024; $ADVICE" --pid "$held"
}

# bats test_tags=slow
@test "beyond a user's quota, records are counted as lost" {
	start_public_daemon 'user-quota = 4M'
	capture_script './futex_storm 1000000' --events "$FUTEX"
	equal "$(fact s '.records + .lost')" 1000000
	matches "$(fact s .problem)" quota
	between "$(du -sb "$STATE/sessions/s" | cut -f1)" 1 4400000
}

#!/usr/bin/env bats
# --unit, on cgroups that are made and removed as systemd does it.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Sets $slice, and $unit to a name that nothing else on the machine has.
new_slice() {
	slice=$(mktemp -d "$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/tracectl-test.XXXXXX.slice")
	remove_at_end "$slice"
	unit=$(basename "$slice" .slice).service
}

make_cgroup() {
	mkdir "$1"
	remove_at_end "$1"
}

awaits_unit() {
	equal "$(tracectl list --json | jq '.[0].awaits_unit // false')" "$1"
}

@test "--unit takes the unit's processes alone, whatever the letter case" {
	start_daemon
	new_slice
	make_cgroup "$slice/inner.slice"
	make_cgroup "$slice/inner.slice/$unit"
	make_cgroup "$slice/inner.slice/other.service"
	hold exec_in_cgroup "$slice/inner.slice/$unit" lifecycle wait
	tracectl start --events "$FUTEX" --unit "$(basename "$unit" .service | tr '[:lower:]' '[:upper:]').service"
	awaits_unit false
	(exec_in_cgroup "$slice/inner.slice/other.service" futex_storm 100)
	(exec_in_cgroup "$slice/inner.slice/$unit" futex_storm 40)
	release
	tracectl stop
	folded last >stacks
	equal "$(total '^futex_storm;.*;wake;' <stacks)" 40
	equal "$(total '^lifecycle;.*;in_parent;' <stacks)" 1
	equal "$(fact last .late_attachments)" 0
}

@test "--unit waits for the unit, and follows it through restarts" {
	start_daemon
	new_slice
	tracectl start --events "$FUTEX,cpu-clock" --unit "$unit"
	awaits_unit true
	make_cgroup "$slice/later.slice"
	for calls in 4 40 400; do
		make_cgroup "$slice/later.slice/$unit"
		eventually awaits_unit false
		(exec_in_cgroup "$slice/later.slice/$unit" futex_storm "$calls")
		(exec_in_cgroup "$slice/later.slice/$unit" cpu_split 100)
		eventually rmdir "$slice/later.slice/$unit"
		eventually awaits_unit true
	done
	tracectl stop
	equal "$(folded last --event "$FUTEX" | total '^futex_storm;.*;wake;')" 444
	equal "$(rows last 'map(select(.comm == "cpu_split" and any(.stack[]; . == "heavy")).pid) | unique | length')" 3
	equal "$(fact last '[.late_attachments, .lost, .awaits_unit]')" '[0,0,null]'
}

@test "a unit that restarted before the daemon saw it is named, and counted as late" {
	start_daemon
	new_slice
	make_cgroup "$slice/$unit"
	tracectl start --events "$FUTEX" --unit "$unit"
	kill -STOP "$daemon"
	eventually sh -c "! grep -L '^State:.T' /proc/$daemon/task/*/status | grep ."
	rmdir "$slice/$unit"
	mkdir "$slice/$unit"
	hold exec_in_cgroup "$slice/$unit" lifecycle wait
	kill -CONT "$daemon"
	eventually sh -c "tracectl list --json | jq -e '.[0].late_attachments == 1'"
	release
	tracectl stop
	equal "$(folded last | total '^lifecycle;.*;in_parent;')" 1
}

@test "a cgroup inside another unit does not pass for the unit" {
	start_daemon
	new_slice
	make_cgroup "$slice/container.scope"
	make_cgroup "$slice/container.scope/$unit"
	tracectl start --events "$FUTEX" --unit "$unit"
	awaits_unit true
	(exec_in_cgroup "$slice/container.scope/$unit" futex_storm 40)
	tracectl stop
	equal "$(fact last .records)" 0
}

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
	freeze_daemon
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

# Makes the cgroups of a user's systemd with the unit in it, and sets $user_unit. Usage: make_user_unit UID
make_user_unit() {
	local manager=$slice/user-$1.slice/user@$1.service
	user_unit=$manager/app.slice/$unit
	for cgroup in "${manager%/*}" "$manager" "$manager/app.slice" "$user_unit"; do
		make_cgroup "$cgroup"
	done
}

@test "--unit finds a unit of a user's own systemd, from before that starts and through a restart" {
	start_daemon
	new_slice
	tracectl start --events "$FUTEX" --unit "$unit"
	make_user_unit 1000
	eventually awaits_unit false
	(exec_in_cgroup "$user_unit" futex_storm 4)
	eventually rmdir "$user_unit"
	eventually awaits_unit true
	mkdir "$user_unit"
	eventually awaits_unit false
	(exec_in_cgroup "$user_unit" futex_storm 40)
	tracectl stop
	equal "$(folded last | total '^futex_storm;.*;wake;')" 44
}

@test "of units with one name, the system's comes first, then the requester's, and a user's id chooses any other" {
	start_daemon
	new_slice
	# Prints how many calls a session gets when each unit makes another number of them.
	calls_of() {
		local calls=4 cgroup
		tracectl start --events "$FUTEX" --unit "$1" >/dev/null
		for cgroup in "${cgroups[@]}"; do
			(exec_in_cgroup "$cgroup" futex_storm "$calls" >/dev/null)
			((calls *= 4))
		done
		tracectl stop >/dev/null
		folded last | total '^futex_storm;.*;wake;'
	}
	make_user_unit 1000 && cgroups=("$user_unit")
	make_user_unit 1001 && cgroups+=("$user_unit")
	fails 2 "several users have a unit $unit; say whose, as in 1000/$unit or 1001/$unit" tracectl start --unit "$unit"
	equal "$(calls_of "1001/$unit")" 16
	make_user_unit 0 && cgroups+=("$user_unit")
	equal "$(calls_of "$unit")" 64
	make_cgroup "$slice/$unit" && cgroups+=("$slice/$unit")
	equal "$(calls_of "$unit") $(calls_of "1000/${unit%.service}")" '256 4'
	fails 2 "as in 1000/app" tracectl start --unit alice/app
}

@test "a user's unit does not stand in for the system's while that restarts" {
	start_daemon
	new_slice
	make_cgroup "$slice/$unit"
	make_user_unit 1000
	tracectl start --events "$FUTEX" --unit "$unit"
	rmdir "$slice/$unit"
	eventually awaits_unit true
	(exec_in_cgroup "$user_unit" futex_storm 40)
	mkdir "$slice/$unit"
	eventually awaits_unit false
	(exec_in_cgroup "$slice/$unit" futex_storm 4)
	tracectl stop
	equal "$(folded last | total '^futex_storm;.*;wake;')" 4
}

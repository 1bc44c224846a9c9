#!/usr/bin/env bats
# alice and bob are outside the group tracectl, and carol is in it.
# shellcheck disable=SC2154 # hold sets $held.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

setup_file() {
	usermod --append --groups tracectl carol
}

hold_as() {
	hold setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"
}

# Prints all that a bundle's members hold, by docs/internals/spool-format.md.
unpacked() {
	local offset=16 name_size is_compressed size decoders=(cat 'zstd -d')

	while read -r name_size is_compressed size < <(od -An -tu4 -j "$offset" -N 12 "$1") && ((name_size)); do
		dd if="$1" bs=1M iflag=skip_bytes,count_bytes skip=$((offset + 24 + name_size)) count="$size" status=none |
			${decoders[is_compressed]}
		offset=$((offset + 24 + name_size + size))
	done
}

# Usage: holds BUNDLE TEXT
holds() {
	unpacked "$1" >members && grep -qaF "$2" members
}

@test "a user may capture their own command and their own running process, with names" {
	as alice tracectl record --events 'cpu-clock,syscalls:*' -o own.folded --event "$FUTEX" --counts -- futex_storm 100
	equal "$(total ';hot_path;' <own.folded)" 75
	hold_as alice bash -c 'echo ready; read -r; cpu_split 300'
	as alice tracectl start --pid "$held" --freq 99
	release
	as alice tracectl stop
	matches "$(as alice tracectl fetch last --format folded -o -)" ';main;heavy;burn'
}

@test "a user may not capture another's process, the whole system, a cgroup or a unit" {
	hold_as bob lifecycle wait
	fails 1 "process $held is not yours" as alice tracectl start --pid "$held"
	fails 1 'process 1 is not yours' as alice tracectl start --pid 1
	for target in --system --cgroup=/system.slice --unit=dbus; do
		fails 1 'you may capture only your own processes' as alice tracectl start "$target"
	done
}

@test "a user may not capture other events" {
	hold_as alice lifecycle wait
	for event in sched:sched_switch raw_syscalls:sys_enter page-faults; do
		fails 1 'you may capture cpu-clock, off-cpu and syscalls:\*, but not' as alice tracectl start --pid "$held" --events "$event"
	done
	fails 1 'with cpu-clock, waits and system calls' as alice tracectl start --pid "$held" --events uprobe:lifecycle:in_parent
}

@test "a user gets no kernel addresses or symbols, where a member of the group does" {
	for user in alice carol; do
		as "$user" tracectl record --freq 199 -o "$user.tracectl" -- dd if=/dev/urandom of=/dev/null bs=1M count=20
	done
	between "$(fact carol.tracectl '.modules[] | select(.path == "[kernel]").frames')" 1 1000000
	holds carol.tracectl do_syscall_64
	between "$(fact alice.tracectl .records)" 1 1000000
	lacks "$(fact alice.tracectl '.modules[].path')" 'kernel|unknown'
	run -1 holds alice.tracectl do_syscall_64
}

@test "a user's capture does not go past an exec that gains privileges" {
	install -m 4755 "$(command -v futex_storm)" setuid
	install -m 755 "$(command -v futex_storm)" capable
	setcap cap_net_raw=ep capable
	as alice tracectl record --events "$FUTEX,cpu-clock" -o run.tracectl -- sh -c 'futex_storm 3; ./setuid 5000; ./capable 5000; futex_storm 4'
	equal "$(fact run.tracectl "[.events[\"$FUTEX\"], .withheld_processes]")" '[7,2]'
	lacks "$(folded ./run.tracectl)" 'setuid|capable'
}

@test "a user gets no bytes of a program that they cannot read" {
	install -m 711 "$(command -v futex_storm)" unreadable
	as alice tracectl record --events "$FUTEX" -o executed.tracectl -- ./unreadable 3
	run -1 holds executed.tracectl cold_path

	for mode in 755 700; do
		install "$(command -v lifecycle)" "program$mode"
		hold_as alice "./program$mode" wait
		chmod "$mode" "program$mode"
		as alice tracectl start --pid "$held" --events "$FUTEX"
		release
		as alice tracectl stop
		as alice tracectl fetch last -o "$mode.tracectl" -o "$mode.folded"
	done
	matches "$(<755.folded)" ';main;in_parent;'
	holds 755.tracectl in_parent
	matches "$(<700.folded)" 'program700\+0x'
	run -1 holds 700.tracectl in_parent
}

@test "a user sees only their own sessions, and cannot go round the daemon" {
	hold_as bob lifecycle wait
	as bob tracectl start --name bobs --pid "$held"
	at_end 'tracectl stop bobs && tracectl rm bobs'
	equal "$(as bob tracectl list --json | jq -r '.[].name')" bobs
	lacks "$(as alice tracectl list)" 'bobs|always-on'
	for command in 'fetch bobs -o out.folded' 'stop bobs' 'rm bobs' 'pause --session bobs' 'snapshot always-on' 'info always-on'; do
		# shellcheck disable=SC2086 # These are several words.
		fails 1 "no session '(bobs|always-on)'" as alice tracectl $command
	done
	fails 2 'Permission denied' as alice ls "$SPOOL"
}

@test "a user may not reload" {
	fails 1 'only root and the group tracectl may reload' as alice tracectl reload
	equal "$(logged MESSAGE TRACECTL_TOPIC=config-reloaded)" ''
}

@test "a user's quota ends their writing and their starting, and nobody else's" {
	configure '[daemon]' 'user-quota = 64K'
	systemctl reload tracectld
	as bob tracectl record --name too-much --events "$FUTEX" --stacks none -- futex_storm 50000
	equal "$(listed too-much '[.lost > 0, .records + .lost, .bytes <= 65536]')" '[true,50000,true]'
	matches "$(logged MESSAGE TRACECTL_SESSION=too-much TRACECTL_TOPIC=write-failed)" user-quota
	configure '[daemon]' 'user-quota = 16K'
	systemctl reload tracectld
	fails 125 user-quota as bob tracectl record -- true
	as carol tracectl record -- true
	configure '[daemon]' 'user-quota = 64K'
	systemctl reload tracectld
	as bob tracectl rm too-much
	as bob tracectl record -- true
}

@test "a member of the group may do everything" {
	hold_as bob lifecycle wait
	as bob tracectl start --name bobs-again --pid "$held"
	as carol tracectl stop bobs-again
	as carol tracectl rm bobs-again
	for target in "--pid=$held" --cgroup=/system.slice --unit=dbus; do
		as carol tracectl record "$target" -- true
	done
	as carol tracectl start --events sched:sched_process_exec
	release
	futex_storm 1
	as carol tracectl stop
	matches "$(as carol tracectl events last --fields filename)" /futex_storm
	as carol tracectl snapshot always-on --last 10s
	as carol tracectl top last
	as carol tracectl reload
}

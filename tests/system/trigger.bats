#!/usr/bin/env bats
# --snapshot-on.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Starts the session "s" on a new cgroup.
start_watch() {
	start_daemon
	new_cgroup
	tracectl start --name s --cgroup "$cgroup" "$@"
}

inside() {
	(exec_in_cgroup "$cgroup" "$@")
}

snapshots() {
	tracectl list --json | jq -r '.[] | select(.snapshot_of == "s" and .automatic and .state == "finished").name'
}

has_snapshots() {
	equal "$(snapshots | wc -l)" "$1"
}

# Prints the number of firings, and of those that were suppressed.
firings() {
	fact s '"\(.marks // [] | map(select(.name == "trigger")) | length) \(.suppressed_triggers)"'
}

@test "an event that meets the condition keeps what came before it, and is not itself captured" {
	start_watch --events cpu-clock --snapshot-on "$FUTEX if val == 30"
	inside cpu_split 200
	inside futex_storm 30
	futex_storm 40
	equal "$(firings)" '0 0'
	inside futex_storm 40
	eventually has_snapshots 1
	matches "$(snapshots)" '^s-[0-9]{8}-[0-9]{6}$'
	between "$(folded "$(snapshots)" | total '^cpu_split;.*;heavy;')" 50 400
	equal "$(fact "$(snapshots)" '[(.events | keys), .marks[].name]')" '[["cpu-clock"],"trigger"]'
	equal "$(fact s .state)" running
}

@test "firings within the interval are all counted, and make no snapshot" {
	start_watch --snapshot-on "$FUTEX if op == 129"
	inside futex_storm 50000
	eventually has_snapshots 1
	inside futex_storm 7
	tracectl stop s
	equal "$(firings)" '1 50006'
	has_snapshots 1
}

# bats test_tags=timing
@test "it fires again after the interval" {
	start_watch --snapshot-on "$FUTEX IF(val == 3)" --snapshot-interval 1s
	inside futex_storm 4
	eventually has_snapshots 1
	sleep 1.1
	inside futex_storm 4
	eventually has_snapshots 2
	equal "$(firings)" '2 0'
}

# bats test_tags=timing
@test "an enter can be judged by its duration" {
	start_watch --snapshot-on 'syscalls:sys_enter_clock_nanosleep if duration_ns > 200000000'
	inside sleep 0.3
	inside sleep 0.3
	inside futex_storm 4
	tracectl stop s
	equal "$(firings)" '1 1'
}

@test "an exit can be judged by its call's arguments" {
	start_watch --snapshot-on 'syscalls:sys_exit_futex if op == 129 && val < 3'
	inside futex_storm 40
	tracectl stop s
	equal "$(firings)" '1 2'
}

@test "it does not fire during a pause" {
	start_watch --snapshot-on "$FUTEX if op == 129" --paused
	inside futex_storm 40
	tracectl resume
	inside futex_storm 3
	tracectl stop s
	equal "$(firings)" '1 2'
}

@test "a wrong trigger is refused under its option's name" {
	start_daemon
	new_cgroup
	local start=(tracectl start --cgroup "$cgroup" --snapshot-on)
	fails 2 "--snapshot-on: no field 'vall' at column 1; did you mean 'val'" "${start[@]}" "$FUTEX if vall == 1"
	lacks "$stderr" --filter
	fails 2 '--snapshot-on: expected .* where it ends' "${start[@]}" "$FUTEX if"
	fails 2 "--snapshot-on: expected 'EVENT' or 'EVENT if EXPR'" "${start[@]}" "$FUTEX when val == 1"
	fails 2 "--snapshot-on: 'cpu-clock' is sampled" "${start[@]}" cpu-clock
	fails 2 '--snapshot-on: the probe .* must be among the --events' "${start[@]}" uprobe:probed:main
	fails 1 "--snapshot-on: no event 'syscalls:sys_enter_futx'; did you mean" "${start[@]}" syscalls:sys_enter_futx
	equal "$(tracectl list --json)" '[]'
}

#!/usr/bin/env bats
# What earlier releases have stored, in tests/stored, opens whole.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

STORED=$BATS_TEST_DIRNAME/../stored

# Usage: gives_expected SOURCE VERSION
gives_expected() {
	"$STORED/show" "$1" >shown
	diff "$STORED/$2/expected.txt" shown
}

@test "a session and a bundle of version 1 convert as they did, and hold what their workloads did" {
	for source in "$STORED"/1/{session,stored.tracectl}; do
		gives_expected "$source" 1
		# One in eight of 200 calls, of which one in five has a path that can only be read late.
		equal "$(rows "$source" '[length, (map(select(.fields.pathname == "/nowhere/late")) | length)]' --event sys_enter_readlinkat)" '[25,5]'
		matches "$(tracectl convert "$source" --format folded -o - --event cpu-clock)" ';main;heavy;burn;mix '
	done
}

@test "a daemon takes up a spool of version 1" {
	mkdir -p "$STATE/sessions"
	cp -r --no-preserve=mode "$STORED/1/session" "$STATE/sessions/stored"
	start_daemon
	tracectl fetch stored -o again.tracectl
	gives_expected again.tracectl 1
}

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

@test "those of version 2 do too, with their reduced stacks and their wakers" {
	for source in "$STORED"/2/{session,stored.tracectl}; do
		gives_expected "$source" 2
		equal "$(rows "$source" '[length, (map(select(.fields.pathname == "/nowhere/late")) | length)]' --event sys_enter_readlinkat)" '[25,5]'
		matches "$(tracectl convert "$source" --format folded -o - --event cpu-clock)" ';main;heavy;burn;mix '
		equal "$(tracectl why "$source" --process client --json --limit 1 | jq -c '[.cause, (.chain | map(.comm))]')" \
			'["timer",["client","server","worker"]]'
	done
}

@test "a daemon takes up a spool of version 1" {
	mkdir -p "$STATE/sessions"
	cp -r --no-preserve=mode "$STORED/1/session" "$STATE/sessions/stored"
	start_daemon
	tracectl fetch stored -o again.tracectl
	gives_expected again.tracectl 1
}

# bats test_tags=root
@test "a configured session of version 1 goes on, and keeps what it had" {
	new_cgroup
	mkdir -p "$STATE/sessions"
	cp -r --no-preserve=mode "$STORED/1/session" "$STATE/sessions/stored"
	jq '.configured = true | .owner_uid = 0 | .restricted = false' "$STORED/1/session/manifest.json" >"$STATE/sessions/stored/manifest.json"
	printf '%s\n' '[session stored]' "cgroup = $cgroup" "events = $FUTEX" >tracectld.conf
	background tracectld --state-dir "$STATE" --config tracectld.conf
	is_running() {
		[[ $(fact stored .state) == running ]]
	}
	eventually is_running
	(exec_in_cgroup "$cgroup" futex_storm.nofp 100)
	tracectl fetch stored -o both.tracectl
	equal "$(jq .version "$STATE/sessions/stored/manifest.json") $(fact both.tracectl .records)" '2 192'
	equal "$(tracectl convert both.tracectl --event "$FUTEX" --counts --format folded -o - | total ';_start;.*;main;storm;')" 100
	diff <(rows both.tracectl '.[:92]') <(rows "$STORED/1/session" .)
}

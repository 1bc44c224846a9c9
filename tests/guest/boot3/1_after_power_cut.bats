#!/usr/bin/env bats
# What a power cut has left.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

@test "a session that had finished just before is whole, with names" {
	matches "$(dmesg)" 'EXT4-fs .*: recovery complete'
	fails 0 '^$' tracectl info finished --json
	equal "$(jq -c '[.state, .records, .lost]' <<<"$output")" '["finished",1000,0]'
	equal "$(folded finished | total '^storm;.*;hot_path;')" 750
}

@test "a session that was running is interrupted, and what had reached the disk converts" {
	equal "$(fact cut-short .state)" interrupted
	between "$(folded cut-short | total '^futex_storm;.*;hot_path;')" 750 1500
}

@test "always-on goes on" {
	burn after_cut
	equal "$(burners_during before_cut after_cut)" 'after_cut before_cut'
	equal "$(listed always-on '"\(.state) \(.start_time)"')" "running $(<"$NOTES/start_time")"
}

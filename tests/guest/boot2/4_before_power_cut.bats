#!/usr/bin/env bats
# The power is cut right after this, long before the kernel would write anything back by itself.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

@test "one session has finished and another runs when the power is cut" {
	# A program that the store does not have yet.
	cat "$(command -v futex_storm)" - <<<new >storm
	chmod +x storm
	burn before_cut
	tracectl start --name cut-short --events "$FUTEX" --filter 'comm == "futex_storm"'
	futex_storm 1000
	equal "$(fact cut-short .records) $(burners_during before_cut)" '1000 before_cut'
	# Of a running session, only what the kernel has written back is sure to last.
	sync
	futex_storm 1000
	tracectl record --name finished --events "$FUTEX" -- ./storm 1000
	equal "$(listed finished .state) $(listed cut-short .state)" 'finished running'
}

#!/usr/bin/env bats
# The harness itself: a test must not pass because the program under test failed.
load harness

@test "a command that fails inside a comparison fails its test" {
	# shellcheck disable=SC2016 # For the inner test's shell.
	for body in 'equal "$(rows ./absent .)" "[]"' 'equal "$(fact ./absent .records)" "$(fact ./absent .lost)"' \
		'diff <(tracectl events ./absent) /dev/null' 'tracectl events ./absent | cat'; do
		printf '%s\n' "source $BATS_TEST_DIRNAME/harness.bash" "@test inner { $body; }" | sed 's/{ /{\n/; s/; }/\n}/' >inner.bats
		run bats --tap inner.bats
		matches "$status $output" $'^1 1..1\nnot ok 1 inner'
	done
}

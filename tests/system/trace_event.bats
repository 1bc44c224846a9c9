#!/usr/bin/env bats
# Trace Event JSON. report.bats has the tests of what it shares with the HTML report.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# bats test_tags=root
@test "Trace Event JSON has each record with its arguments and stack" {
	tracectl record --events "$FUTEX" -o r.trace.json -- futex_storm 1000
	equal "$(jq '[.traceEvents[] | select(.ph == "i").args.fields.val] == [range(1000)]' r.trace.json)" true
	equal "$(jq '[.traceEvents[].args | select(.decoded.uaddr == "cold_word" and (.stack | test("\ncold_path\n")))] | length' r.trace.json)" 250
}

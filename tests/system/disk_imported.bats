#!/usr/bin/env bats
# table disk of other tools' traces.
# bats file_tags=importer
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

@test "a request is charged to the task that queued it, whoever issues and completes it" {
	cat >block.txt <<-'EOF'
		      db    10/11    [000]     1.000000:   block:block_rq_insert: dev=265289728 sector=800 nr_sector=8 rwbs=WS
		  backup    20/20    [001]     1.000100:    block:block_rq_issue: dev=265289728 sector=64 nr_sector=256 rwbs=RA
		 kworker     5/5     [000]     1.000200:    block:block_rq_issue: dev=265289728 sector=800 nr_sector=8 rwbs=WS
		  backup    20/20    [001]     1.003000: block:block_rq_complete: dev=265289728 sector=800 nr_sector=8 error=0 rwbs=WS
		      db    10/11    [000]     1.004100: block:block_rq_complete: dev=265289728 sector=64 nr_sector=256 error=-5 rwbs=RA
		      db    10/11    [000]     1.005000: block:block_rq_complete: dev=265289728 sector=9000 nr_sector=8 error=0 rwbs=R
	EOF
	run -0 --separate-stderr tracectl table disk block.txt --json
	equal "$(jq -c '[.comm, .tid, .duration_ns, .device, .operation, .bytes, .failed]' <<<"$output" | paste -sd ' ')" \
		'["db",11,3000000,"253,0","write",4096,0] ["backup",20,4000000,"253,0","read",131072,1]'
	# shellcheck disable=SC2154 # Set by run.
	matches "$stderr" 'left out 1 disk request whose start or end is not in the source'
}

#!/usr/bin/env bats
# The guest starts with the last released package. tests/platforms/upgrade runs this.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

@test "upgrading the released package keeps its sessions and its configuration" {
	printf '[daemon]\nmax-spool-size = 2G\n' >>/etc/tracectl/tracectld.conf
	printf '[session mine]\nevents = sched:sched_process_exec\nmax-age = 2h\n' >/etc/tracectl/conf.d/mine.conf
	tracectl reload
	tracectl record --name before --events "$FUTEX" -o before.tracectl -- futex_storm 1000
	tracectl mark --session always-on 'before the upgrade'
	cpu_split 1500
	started_at=$(listed always-on .start_time)
	daemon=$(property MainPID)

	dpkg --force-confold --install /tests/upgrade.deb
	has_restarted "$daemon"
	equal "$(tracectl --version)" "tracectl $(dpkg-deb --field /tests/upgrade.deb Version)"
	equal "$(tracectld --check-config | jq .daemon.max_spool_size)" $((2 << 30))
	equal "$(listed mine '[.state, .max_age_ns]')" '["running",7200000000000]'
	equal "$(listed always-on '"\(.state) \(.start_time)"')" "running $started_at"
	for source in before before.tracectl; do
		tracectl events "$source" --json --show-stacks | jq -r '.stack | join(";")' >stacks
		equal "$(grep -c hot_path stacks) $(grep -c cold_path stacks)" '750 250'
	done
	matches "$(rows mine 'map(.fields.filename) | unique')" futex_storm
	equal "$(fact always-on '.marks[0].name')" 'before the upgrade'
	matches "$(folded always-on --event cpu-clock --process cpu_split)" ';heavy'
	stalls relay
	matches "$(tracectl why always-on --last 1m --process client)" client
}

#!/usr/bin/env bats
# The agent's unit.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

@test "the agent is off until it is started, and then publishes always-on without being able to change it" {
	equal "$(property UnitFileState tracectl-agent) $(property ActiveState tracectl-agent)" 'disabled inactive'
	equal "$(systemd-analyze verify --man=no tracectl-agent.service 2>&1)" ''
	mkdir /etc/tracectl/agent.d
	at_end 'systemctl stop tracectl-agent; rm -r /etc/tracectl/agent.d'
	# The agent's own server takes no push, which shows that one was made.
	printf '[push always-on]\nurl = http://localhost:6161\ninterval = 1s\n' >/etc/tracectl/agent.d/test.conf
	systemctl start tracectl-agent
	background cpu_split 600000
	eventually curl -fsS http://127.0.0.1:6161/metrics
	equal "$(task_status "$(property MainPID tracectl-agent)" CapEff NoNewPrivs)" '0000000000000000 1'
	curl -fsS 'http://127.0.0.1:6161/debug/pprof/profile?seconds=2' -o profile.pb.gz
	matches "$(tracectl top profile.pb.gz)" cpu_split\|mix
	eventually sh -c 'curl -sS http://127.0.0.1:6161/metrics | grep -q code=.405'
	test -s /var/lib/tracectl-agent/always-on.window
	fails 1 "no session 'always-on'" setpriv --reuid tracectl-agent --regid tracectl-agent --groups tracectl-read tracectl stop always-on
}

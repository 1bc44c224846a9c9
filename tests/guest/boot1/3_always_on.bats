#!/usr/bin/env bats
# The shipped session. The next boot goes on from here.
# shellcheck disable=SC2154 # hold sets $held.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

@test "after kill -9, systemd restarts the daemon, and always-on goes on as the same session" {
	listed always-on .start_time >"$NOTES/start_time"
	breaks=$(fact always-on '.breaks | length')
	hold lifecycle wait
	tracectl start --name bystander --pid "$held"
	burn before_kill
	# At most the last 2 s may be lost.
	sleep 2
	daemon=$(property MainPID)
	kill -KILL "$daemon"
	eventually has_restarted "$daemon"
	burn after_kill
	equal "$(burners)" 'after_kill before_kill'
	equal "$(fact always-on '"\(.state) \(.start_time) \(.breaks | length)"')" "running $(<"$NOTES/start_time") $((breaks + 1))"
	equal "$(listed bystander .state)" interrupted
	equal "$(logged TRACECTL_SESSION TRACECTL_TOPIC=session-interrupted | sort | xargs)" 'always-on bystander'
}

@test "a stall in a service is explained afterwards, and so is a hang that goes on" {
	at_end 'systemctl stop hung.service'
	since=$(date --iso-8601=ns)
	systemd-run --quiet --unit hung --property StandardOutput="file:$PWD/hung.out" "$(command -v stalls.nofp)" deadlock
	systemd-run --quiet --unit shop --service-type=oneshot setarch x86_64 taskset --cpu-list 0,1 "$(command -v stalls.nofp)" stall
	until=$(date --iso-8601=ns)
	eventually grep -q ready hung.out
	tracectl why always-on --since "$since" --until "$until" --process client --json --limit 1 >row
	equal "$(jq -c '[.cause, (.chain | map(.comm)), (.chain[-1].stack | index("slow_query") != null), .total_ns > 2.9e9]' row)" \
		'["timer",["client","server","worker"],true,true]'
	matches "$(tracectl why always-on --since "$since" --pid "$(property MainPID hung.service)")" \
		'lock second_lock in pthread_mutex_lock < look_up [^[]*\[unknown: it was still waiting'
}

@test "a session may be left running when the machine shuts down" {
	tracectl start --name left-running --events "$FUTEX" --filter 'comm == "futex_storm"'
	futex_storm 1000
	dd if=/dev/urandom of=/dev/null bs=1M count=80
	burn before_reboot
	equal "$(listed left-running .state)" running
}

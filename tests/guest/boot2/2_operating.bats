#!/usr/bin/env bats
# The service while the machine changes around it.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

CPU1=/sys/devices/system/cpu/cpu1/online

@test "--unit follows a unit from before its start and across its restart, and leaves others out" {
	mkfifo gate finished
	exec {gate}<>gate {finished}<>finished
	cat >"$UNITS/worker.service" <<-EOF
		[Service]
		Type=exec
		ExecStart=sh -c 'read calls <$PWD/gate; $(command -v futex_storm) \$\$calls; $(command -v cpu_split) 200; echo >$PWD/finished; exec sleep inf'
	EOF
	at_end "systemctl stop worker && rm $UNITS/worker.service"
	tracectl start --name worker --unit worker --events "$FUTEX,cpu-clock" --freq 99
	for calls in 100 1000; do
		systemctl restart worker
		# A request for the session's data has the daemon catch up.
		equal "$(fact worker .awaits_unit)" null
		echo "$calls" >&"$gate"
		futex_storm 7
		read -r -t 60 -u "$finished"
	done
	tracectl stop worker
	equal "$(folded worker --event "$FUTEX" | total ';(hot|cold)_path;')" 1100
	equal "$(folded worker --event cpu-clock --ids process | grep ';main;heavy;burn' | cut -d ';' -f 1 | sort -u | wc -l)" 2
}

@test "systemctl reload starts, restarts and stops what has changed, and leaves the rest running" {
	events() {
		logged TRACECTL_TOPIC "TRACECTL_SESSION=$1" | sed 's/session-//' | xargs
	}
	configure '[session steady]' 'unit = dbus' '[session changing]' 'unit = dbus' 'max-size = 7M' '[session leaving]' 'unit = dbus'
	systemctl reload tracectld
	equal "$(listed changing '[.state, .max_size / 1048576]')" '["running",7]'
	configure '[session steady]' 'UNIT=dbus' '[session changing]' 'unit = dbus' 'max-size = 11M'
	systemctl reload tracectld
	equal "$(listed changing '[.state, .max_size / 1048576]')" '["running",11]'
	equal "$(events changing)" 'started stopped started'
	equal "$(events leaving)" 'started stopped'
	equal "$(events steady)" started
	equal "$(events always-on)" ''
}

@test "systemctl reload fails for a bad file, which is named with line and cause, and the old settings stay" {
	configure '[session steady]' 'unit = dbus' 'max-size = 7M'
	systemctl reload tracectld
	daemon=$(property MainPID)
	configure '[session steady]' 'unit = dbus' 'max-size = 11M' 'max-age = soon'
	fails 1 "$SETTINGS:4: max-age: .*soon" tracectld --check-config
	run ! systemctl reload tracectld
	matches "$(logged MESSAGE TRACECTL_TOPIC=config-refused PRIORITY=3)" "^$SETTINGS:4: max-age: .*soon.*; the old settings stay$"
	equal "$(property MainPID) $(property SubState)" "$daemon running"
	equal "$(listed steady '[.state, .max_size / 1048576]')" '["running",7]'
}

@test "always-on samples a CPU that went offline, once it is back, and so does a session from meanwhile" {
	at_end "echo 1 >$CPU1"
	echo 0 >"$CPU1"
	burn one_cpu
	tracectl start --name meanwhile --freq 19 --events "cpu-clock,$FUTEX"
	echo 1 >"$CPU1"
	# A request for a session's data has the daemon catch up.
	between "$(fact meanwhile .late_attachments)" 1 10
	equal "$(burners_during one_cpu)" one_cpu
	burn second_cpu taskset --cpu-list 1
	taskset --cpu-list 1 futex_storm 100
	tracectl stop meanwhile
	equal "$(burners_during second_cpu)" second_cpu
	equal "$(SESSION=meanwhile burners --event cpu-clock)" second_cpu
	equal "$(folded meanwhile --event "$FUTEX" | total ';(hot|cold)_path;')" 100
}

@test "the daemon feeds the watchdog, which replaces it once it hangs" {
	mkdir "$UNITS/tracectld.service.d"
	printf '[Service]\nWatchdogSec=6\n' >"$UNITS/tracectld.service.d/watchdog.conf"
	at_end "rm -r $UNITS/tracectld.service.d && systemctl daemon-reload && systemctl restart tracectld"
	systemctl daemon-reload
	systemctl restart tracectld
	daemon=$(property MainPID)
	fed=$(property WatchdogTimestampMonotonic)
	is_fed() {
		(($(property WatchdogTimestampMonotonic) > fed + 1000000))
	}
	eventually is_fed
	equal "$(property MainPID)" "$daemon"
	kill -STOP "$daemon"
	eventually has_restarted "$daemon"
	equal "$(journalctl --cursor="$test_start" --output=cat --output-fields=UNIT_RESULT UNIT=tracectld.service)" watchdog
	equal "$(listed always-on .state)" running
}

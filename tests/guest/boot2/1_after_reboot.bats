#!/usr/bin/env bats
# always-on and time, after an orderly reboot.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

@test "always-on runs from boot, before any client, as the same session and with names from both boots" {
	equal "$(property SubState)" running
	equal "$(journalctl --boot --output=cat --output-fields=TRACECTL_TOPIC TRACECTL_SESSION=always-on)" session-started
	burn after_reboot
	rm "$NOTES"/burn_*
	equal "$(burners)" 'after_kill after_reboot before_kill before_reboot'
	equal "$(listed always-on '"\(.state) \(.start_time)"')" "running $(<"$NOTES/start_time")"
}

@test "the kernel is named in both boots, though it lies elsewhere in each" {
	dd if=/dev/urandom of=/dev/null bs=1M count=80
	for option in --until --since; do
		matches "$(folded always-on --process dd "$option" "$(<"$NOTES/after_reboot.since")")" ';do_syscall_64;.*;vfs_read;.*chacha'
	done
}

@test "a session that ran at shutdown is finished and whole" {
	equal "$(fact left-running '[.state, .records, .lost]')" '["finished",1000,0]'
}

@test "--since, --until and --last reach across the reboot" {
	equal "$(burners_during before_reboot)" before_reboot
	equal "$(burners_during after_reboot)" after_reboot
	equal "$(burners --until "$(<"$NOTES/after_kill.since")")" before_kill
	equal "$(burners_during before_reboot after_reboot)" 'after_reboot before_reboot'
	# A snapshot's end stands still, so what --last means does not depend on how long a command takes.
	tracectl snapshot always-on --name both-boots --until "$(<"$NOTES/after_reboot.until")"
	equal "$(SESSION=both-boots burners --last "$(span before_reboot after_reboot)")" 'after_reboot before_reboot'
	equal "$(SESSION=both-boots burners --last "$(span after_reboot after_reboot)")" after_reboot
}

@test "--since and --until follow the clock when it is set, and --last does not" {
	burn before_step
	date --set='+1 hour'
	burn ahead
	date --set='-1 hour'
	burn set_back
	equal "$(burners --last 50min)" 'after_kill after_reboot ahead before_kill before_reboot before_step set_back'
	mv burned all
	for name in before_step ahead set_back; do
		equal "$(burners_during "$name")" "$name"
		equal "$(total ';main;' <burned)" "$(total "^burn_$name;.*;main;" <all)"
	done
	equal "$(burners --since "$(date --date='+30 min' --iso-8601=seconds)")" ahead
}

#!/usr/bin/env bats
# The service as the package has just set it up.
# shellcheck disable=SC2154 # hold sets $held.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

@test "installing starts the service and always-on, under Debian's own sysctls" {
	equal "$(sysctl -n kernel.perf_event_paranoid)" 3
	equal "$(systemctl is-enabled tracectld.service tracectld.socket | xargs)" 'enabled enabled'
	equal "$(property SubState) $(ps -o user:20= "$(property MainPID)")" 'running tracectld'
	equal "$(listed always-on '[.state, .scope, .configured, .max_age_ns, .max_size]')" \
		'["running","the whole system",true,86400000000000,1073741824]'
	cpu_split 300
	equal "$(rows always-on 'map(1e9 / .fields.period | round) | unique')" '[19]'
	equal "$(stat -c '%U %a' "$SPOOL")" 'tracectld 700'
}

@test "systemd-analyze finds nothing wrong with the units" {
	run -0 systemd-analyze verify tracectld.service tracectld.socket
	equal "$output" ''
	run -0 systemd-analyze security --threshold=28 tracectld.service
	echo "# ${lines[-1]}" >&3
}

@test "the service captures the whole system's futex calls, with names" {
	fails 0 'capturing the whole system' tracectl start --events syscalls:sys_enter_futex
	freely futex_storm 1000
	tracectl stop
	tracectl fetch last -o run.folded -o run.pb.gz
	equal "$(total '^futex_storm;.*;hot_path;' <run.folded) $(total '^futex_storm;.*;cold_path;' <run.folded)" '750 250'
	zcat run.pb.gz | grep -qa cold_path
	eventually compgen -G '/var/cache/tracectl/0-names-*'
	equal "$(stat -c '%U %a' /var/cache/tracectl)" 'tracectld 700'
}

@test "the unit leaves the daemon able to name the kernel, a program in a private home, and generated code in a private /tmp" {
	install -d -o alice -m 700 /home/alice
	install -o alice -m 700 "$(command -v generated)" /home/alice/
	tracectl start --events "$FUTEX,sched:sched_process_exit" --stacks dwarf
	hold systemd-run --pipe --uid=alice --property=PrivateTmp=yes /home/alice/generated map
	env true
	tracectl stop
	release
	folded last >stacks
	matches "$(grep '^generated;' stacks)" ';main;enter_generated;mapped function;called_back;marker;'
	matches "$(grep '^true;' stacks)" ';do_group_exit;do_exit'
}

@test "the unit leaves the daemon able to capture probes and waits, with a raised priority" {
	tracectl record --events off-cpu,uprobe:two_locks:hold -- two_locks 5
	equal "$(fact last .target_warnings)" null
	equal "$(fact last '[.events[] > 0]')" '[true,true]'
	matches "$(ps -L -o nice=,comm= "$(property MainPID)")" '-[0-9]+ drain'
}

@test "the status line counts sessions, and the journal has fields" {
	status_is() {
		matches "$(property StatusText)" "^$1 running, 0 records lost; $2 stored; spool [0-9.]+ [KMG]i?B$"
	}
	stored=$(tracectl list --json | jq 'map(select(.state != "running")) | length')
	hold lifecycle wait
	tracectl start --name noted --pid "$held"
	eventually status_is '2 sessions' "$stored"
	tracectl stop
	eventually status_is '1 session' $((stored + 1))
	equal "$(logged TRACECTL_TOPIC TRACECTL_SESSION=noted | xargs)" 'session-started session-stopped'
	equal "$(logged PRIORITY TRACECTL_SESSION=noted SYSLOG_IDENTIFIER=tracectld | xargs)" '5 5'
	matches "$(logged MESSAGE TRACECTL_TOPIC=session-started)" "^session noted: capturing process $held and new children, for user 0$"
}

@test "the service's converter has no capabilities, and a filter of its own" {
	daemon=$(property MainPID)
	hold bash -c 'echo ready; read -r; futex_storm 1; read -r'
	tracectl start --name followed --events "$FUTEX" --pid "$held"
	at_end 'tracectl stop followed'
	echo >gate
	background tracectl events followed --follow >rows
	eventually grep -q futex rows
	converter=$(pgrep -P "$daemon")
	none=0000000000000000
	equal "$(task_status "$converter" CapInh CapPrm CapEff CapAmb NoNewPrivs Seccomp)" "$none $none $none $none 1 2"
	equal "$(task_status "$converter" Seccomp_filters)" $(($(task_status "$daemon" Seccomp_filters) + 1))
	matches "$(grep 'open files' "/proc/$converter/limits")" ' 1024 +1024 '
}

@test "Landlock keeps the service's converter inside its session" {
	tracectl record --name linked --events "$FUTEX" -- futex_storm 5
	at_end 'tracectl rm linked'
	equal "$(fact linked .records)" 5
	mv "$SPOOL/sessions/linked/manifest.json" "$SPOOL/outside"
	at_end "rm $SPOOL/outside"
	ln -s ../../outside "$SPOOL/sessions/linked/manifest.json"
	fails 1 'manifest.json.*Permission denied' tracectl info linked
}

@test "a client starts the stopped service through its socket" {
	systemctl stop tracectld.service
	equal "$(property ActiveState) $(property Result) $(property SubState tracectld.socket)" 'inactive success listening'
	tracectl list
	eventually has_restarted 0
	matches "$(logged MESSAGE TRACECTL_TOPIC=listening)" 'the socket from systemd'
	equal "$(listed always-on .state)" running
}

@test "neither a conversion nor a setuid program counts as a loss in a capture of the whole system" {
	install -m 4755 "$(command -v futex_storm)" setuid
	tracectl start --events "$FUTEX"
	as alice ./setuid 100
	equal "$(folded last | total '^setuid;.*;hot_path;')" 75
	tracectl stop
	equal "$(fact last .lost_process_changes)" 0
}

# Debian's kernels lack user_events. A uprobe of that system's name takes the same way through the daemon.
@test "EventHeader payloads are decoded in a live capture, and can be filtered and bundled" {
	events=/sys/kernel/tracing/uprobe_events
	echo "p:user_events/Shop_L4K1 $(command -v carrier):$(carrier offset) eventheader_flags=+0(%di):u8 head=+1(%di):u8[6] level=+7(%di):u8 rest=+8(%di):u8[56]" >>"$events"
	at_end "eventually sh -c 'echo -:user_events/Shop_L4K1 >>$events'"
	tracectl record --events 'user_events:*' --filter 'level == 4' --stacks dwarf -o e.tracectl -- carrier
	equal "$(rows e.tracectl 'map([.event, .fields.price, .fields.item, .meta.level, .stack[:2]])')" \
		'[["Shop:Sale",1,"tea",4,["emit","sell"]],["Shop:Sale",3,"tea",4,["emit","sell"]],["user_events:Shop_L4K1",null,null,null,["emit","main"]]]'
	tracectl convert e.tracectl --where 'price == 3' -o one.tracectl
	equal "$(fact one.tracectl '[.events["Shop:Sale"], .records, .lost]')" '[1,1,0]'
}

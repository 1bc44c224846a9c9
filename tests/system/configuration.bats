#!/usr/bin/env bats
# The configuration's files, and the sessions that it runs.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=ticking.bash
source "$BATS_TEST_DIRNAME/ticking.bash"

checked() {
	tracectld --check-config "${2:-tracectld.conf}" | jq -c "$1"
}

# Usage: refused LINE PATTERN CONTENT
refused() {
	printf '%b' "$3" >tracectld.conf
	fails 1 "^tracectld: tracectld.conf:$1: $2" tracectld --check-config tracectld.conf
}

# Usage: section NAME [LINE]...
section() {
	printf '%s\n' "[session $1]" "cgroup = $cgroup" "${@:2}"
}

@test "the shipped files give the always-on session, and their comments the defaults" {
	shipped=$BATS_TEST_DIRNAME/../../conf/tracectld.conf
	equal "$(checked .sessions "$shipped")" \
		'{"always-on":{"events":["waits"],"frequency_hz":19,"max_age_ns":86400000000000,"max_size":1073741824,"name":"always-on","wait_period_ns":10000000}}'
	sed -E 's/^#([[a-z])/\1/' "$shipped" >tracectld.conf
	equal "$(checked .daemon)" "$(checked .daemon "$shipped")"
	equal "$(checked '.sessions.database.max_age_ns')" 5400000000000
}

@test "line ends, a byte-order mark, letter case, spacing and units make no difference" {
	printf '[daemon]\nmin-free = 512M\n[session web]\nevents = cpu-clock,off-cpu\nmax-age = 90s\nduration = 5400\npaused = yes\n' >tracectld.conf
	clean=$(checked .)
	equal "$(jq -c '[.daemon.min_free, .sessions.web.max_age_ns, .sessions.web.duration_ns]' <<<"$clean")" '[536870912,90000000000,5400000000000]'
	printf '\xef\xbb\xbf; note\r\n\r\n  [ Daemon ] # here\r\n\tMIN_FREE=\xc2\xa0512MiB ; so\r\n[SESSION \t Web]\r\n Events = "CPU-Clock , OFF-CPU"\r\n  Max-Age\t=  1min 30S  \r\n--duration: 1h 30min\r\nPaused = TRUE' >tracectld.conf
	equal "$(checked .)" "$clean"
	tr -d '\n' <tracectld.conf >cr.conf
	equal "$(checked . cr.conf)" "$clean"
}

@test "conf.d is read in order, and a later key replaces an earlier one" {
	mkdir conf.d
	printf '[session a]\nfreq = 10\nmax-age = 1h\n[session b]\n[session c]\n' >tracectld.conf
	printf '[session a]\nfreq = 20\n[session b]\nenabled = no\n' >conf.d/1.conf
	printf '[session a]\nfreq = 30\nmax-age =\n' >conf.d/2.conf
	echo nonsense >conf.d/3.conf.dpkg-old
	equal "$(checked .sessions)" '{"a":{"frequency_hz":30,"name":"a"},"c":{"name":"c"}}'
	printf '\n[session a]\nfreq = fast\n' >conf.d/4.conf
	fails 1 "conf.d/4.conf:3: freq: 'fast'" tracectld --check-config tracectld.conf
}

@test "a bad file is refused with its line and the cause" {
	refused 2 "max-sise: there is no such key; did you mean 'max-size'" '[session a]\nmax-sise = 1G\n'
	refused 3 "max-size: '1 parsec'" '# x\r\n[session a]\r\nmax-size = 1 parsec\r\n'
	refused 1 "'freq' comes before any heading" 'freq = 1\n'
	refused 2 'a heading is \[daemon\] or' '\n[sesion a]\n'
	refused 1 'a heading is \[daemon\] or' '[session a\n'
	refused 1 "'a/b' cannot name a session" '[session a/b]\n'
	refused 2 'this line is no heading' '[daemon]\nmin-free 1G\n'
	refused 3 "'freq' is already set in line 2" '[session a]\nfreq = 1\nFreq = 2\n'
	refused 3 'cgroup: a session has one target' '[session a]\nunit = x\ncgroup = /y\n'
	refused 2 "'unit' has no value" '[session a]\nunit =\n'
	refused 2 "keep-finished: '6M' could be misread" '[daemon]\nkeep-finished = 6M\n'
	refused 2 "keep-finished: '30' could be misread" '[daemon]\nkeep-finished = 30\n'
	refused 2 'pid: process ids do not outlast' '[session a]\npid = 1\n'
	refused 2 "enabled: 'maybe' is not yes or no" '[session a]\nenabled = maybe\n'
	refused 1 'this is not text in UTF-8' '\xff\xfe[\0d\0'
	refused 2 'a line has at most 8192 bytes' "[session a]\nfilter = $(printf '%9000s' '' | tr ' ' x)\n"
	fails 1 'cannot read absent.conf: No such file' tracectld --check-config absent.conf
	fails 1 'tracectld.conf:2: a line has' tracectld --config tracectld.conf --state-dir "$STATE"
}

# bats test_tags=root
@test "events, filters and triggers are checked against the kernel" {
	refused 3 "no event 'syscalls:sys_enter_futx'; did you mean" '[session a]\nfreq = 9\nevents = syscalls:sys_enter_futx\n'
	refused 3 '--filter.*opp' "[session a]\nevents = $FUTEX\nfilter = opp == 1\n"
	refused 2 '--snapshot-on.*opp' "[session a]\nsnapshot-on = $FUTEX if opp == 1\n"
}

# bats test_tags=root,timing
@test "a configured session goes on as one after the daemon is stopped or killed" {
	new_cgroup
	start_ticker 2000 exec_in_cgroup "$cgroup"
	start_configured_daemon < <(section ticks "events = $FUTEX" 'stacks = dwarf' 'max-age = 1h')
	eventually listed ticks '.records > 0'
	start_time=$(listed ticks .start_time)
	for signal in TERM KILL; do
		records=$(fact ticks .records)
		stop_daemon $signal
		restarted=$(now_ms)
		restart_daemon
		eventually listed ticks ".state == \"running\" and .records > $records + 200"
	done
	fails 1 'no session of yours is running' tracectl stop
	fails 1 "the name 'ticks' is taken" tracectl start --name ticks --cgroup "$cgroup"
	tracectl stop Ticks
	equal "$(tracectl list --json | jq -c 'map([.name, .configured, .start_time])')" "[[\"ticks\",true,\"$start_time\"]]"
	equal "$(fact ticks '[.records, .lost, (.breaks | length)]')" "$(listed ticks '[.records, 0, 2]')"
	fails 0 'nothing was captured for .* in 2 breaks' tracectl top ticks
	equal "$(rows ticks 'map(.time_ns / 1e6 - .fields.val3) | max - min < 1000')" true
	read -r _ missing oldest _ unnamed <<<"$(ticks ticks --since "$(when "$restarted")")"
	equal "$missing $unnamed" '0 0'
	between "$oldest" "$restarted" 1e9
}

# bats test_tags=root,timing
@test "a reload starts, restarts and stops what has changed, and leaves the rest running" {
	new_cgroup
	start_ticker 2000 exec_in_cgroup "$cgroup"
	start_configured_daemon < <(section same "events = $FUTEX" && section changed && section gone)
	eventually listed same '.records > 0'
	tracectl reload
	{ section SAME "Events=$FUTEX" && section changed "events = $FUTEX" && section new; } >tracectld.conf
	equal "$(tracectl reload --json | jq -c '.sessions | map(.name + " " + .change)')" \
		'["same unchanged","changed restarted","gone stopped","new started"]'
	equal "$(tracectl list --json | jq -c 'map(.name + " " + .state) | sort')" '["changed running","gone finished","new running","same running"]'
	eventually listed changed ".events[\"$FUTEX\"] > 0"
	equal "$(fact changed '[(.events | keys), (.breaks | length)]')" "[[\"cpu-clock\",\"$FUTEX\"],1]"
	equal "$(ticks same | cut -d' ' -f2) $(fact same .breaks)" '0 []'

	printf '[session same]\nfreq = 0\n' >tracectld.conf
	fails 1 'tracectld.conf:2: freq: .*the old settings stay' tracectl reload
	kill -HUP "$daemon"
	eventually sh -c "test \$(grep -c 'tracectld.conf:2: freq' $BATS_TEST_TMPDIR/daemon.log) = 2"
	equal "$(tracectl list --json | jq 'map(select(.state == "running")) | length')" 3
	: >tracectld.conf
	kill -HUP "$daemon"
	eventually sh -c 'tracectl list --json | jq -e "all(.state == \"finished\")"'
}

# bats test_tags=root
@test "a configured session that cannot start says why, and harms no other" {
	new_cgroup
	start_configured_daemon < <(section good && printf '[session bad]\ncgroup = %s\n' "$cgroup/later")
	eventually listed good '.state == "running"'
	matches "$(daemon_log)" 'session bad: it cannot start.*cannot open cgroup'
	fails 1 'session bad failed: cannot open cgroup' tracectl reload
	matches "$(listed bad '.state + " " + .problem')" '^failed cannot open cgroup'
	fails 1 "'bad' has not been able to start: cannot open cgroup" tracectl top bad
	mkdir "$cgroup/later"
	remove_at_end "$cgroup/later"
	eventually listed bad '.state == "running"'
}

# bats test_tags=root
@test "a configured session follows a cgroup that is made anew" {
	new_cgroup
	start_configured_daemon < <(section box "events = $FUTEX")
	tracectl reload
	(exec_in_cgroup "$cgroup" futex_storm 100)
	rmdir "$cgroup"
	mkdir "$cgroup"
	has_started_again() {
		[[ $(fact box '[.state, (.breaks | length)]') == '["running",1]' ]]
	}
	eventually has_started_again
	(exec_in_cgroup "$cgroup" futex_storm 100)
	equal "$(fact box .records)" 200
}

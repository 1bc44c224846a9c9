#!/usr/bin/env bats
# Kept + lost + expired + expired_lost is what happened, whatever rolls off, fails to be written or is killed.
# bats file_tags=root
# shellcheck source=agent.bash
source "$BATS_TEST_DIRNAME/agent.bash"

ALL='.records + .lost + .expired + .expired_lost'

# Adds the calls to $made.
storm() {
	(exec_in_cgroup "$cgroup" futex_storm "$1" >/dev/null)
	made=$((${made:-0} + $1))
}

# A stopped daemon empties no buffer, so a small one overflows.
overflow() {
	freeze_daemon
	storm 50000
	kill -CONT "$daemon"
}

# Usage: start_rolling DAEMON-LINE SESSION-LINE...
start_rolling() {
	new_cgroup
	start_configured_daemon < <(printf '%s\n' '[daemon]' "$1" '[session s]' "cgroup = $cgroup" "events = $FUTEX" "${@:2}")
	eventually listed s '.state == "running"'
}

# Expects the daemon, a conversion and a bundle to agree with the workload. Usage: adds_up [TOTAL]
adds_up() {
	tracectl fetch s -o whole.tracectl 2>/dev/null
	equal "$(fact s "$ALL") $(listed s "$ALL") $(fact whole.tracectl "$ALL")" "${1:-$made} ${1:-$made} ${1:-$made}"
}

# Reading the session waits for its copies of binaries. One that was under way would fail, and give its room back.
fill_disk() {
	tracectl info s >/dev/null
	run cp /dev/zero "$STATE/filler"
}

# Waits without asking the daemon, since a conversion would make it save the manifest. Usage: folder_has JQ-FILTER
folder_has() {
	[[ $(fact "$STATE/sessions/s" "$1") == true ]]
}

@test "losses that roll off by age are kept in descriptions, bundles and metrics, and across a restart and a kill" {
	start_rolling '' 'buffer-size = 128K' 'max-age = 1s'
	overflow
	eventually listed s "$ALL == $made and .records + .lost == 0"
	expired_lost=$(listed s .expired_lost)
	between "$expired_lost" 10000 50000
	adds_up
	equal "$(fact whole.tracectl '[.expired_lost, .expired_lost_by_event[]]')" "[$expired_lost,$expired_lost]"
	matches "$(tracectl info s | tr -d ,)" "Lost before that: +$expired_lost"
	fails 0 'session s: [0-9,]+ records lost in the part that has rolled off' tracectl list
	start_agent tracectl serve --listen 127.0.0.1:0 --session s
	equal "$(metric 'session_expired_lost_records_total{session="s"}')" "$expired_lost"

	for signal in TERM KILL; do
		overflow
		adds_up
		stop_daemon "$signal"
		restart_daemon
		eventually listed s '.state == "running"'
		adds_up
	done
	eventually listed s '.records + .lost == 0'
	tracectl stop s
	adds_up
}

@test "a snapshot and a bundle of a range have the losses of their own time, and none that had rolled off" {
	start_rolling '' 'buffer-size = 128K' 'max-age = 1s' 'filter = val < 49000'
	overflow
	eventually listed s "$ALL + .filtered + .expired_filtered == $made and .records + .lost + .filtered == 0"
	sed -i 's/max-age = 1s/max-age = 1h/' tracectld.conf
	tracectl reload
	overflow
	tracectl snapshot s --name copy
	tracectl fetch s --last 1h -o range.tracectl
	for source in copy range.tracectl; do
		equal "$(fact "$source" '[.records + .lost, .filtered, .expired, .expired_lost]')" '[49000,1000,0,0]'
	done
	adds_up 98000
	equal "$(fact whole.tracectl '[.filtered, .expired_filtered]')" '[1000,1000]'
}

@test "losses that roll off by size are kept, also when the session is found interrupted" {
	start_rolling '' 'buffer-size = 128K' 'max-size = 128K'
	overflow
	sed -i 's/buffer-size = 128K/buffer-size = 64M/' tracectld.conf
	tracectl reload
	has_rolled() {
		storm 100000 && tracectl info s && listed s '.expired_lost > 0'
	}
	eventually has_rolled
	adds_up
	stop_daemon KILL
	: >tracectld.conf
	restart_daemon
	equal "$(listed s .state)" interrupted
	adds_up
}

@test "an outage is on the disk as soon as it begins, and after a kill its count is called a lower bound" {
	use_small_disk 24M
	start_rolling 'min-free = 0' 'stacks = fp' 'buffer-size = 64M'
	# No manifest can be saved now, as when another program takes each block that is freed.
	mkdir "$STATE/sessions/s/manifest.json.new"
	fill_disk
	for _ in 1 2; do
		storm 100000
		eventually folder_has ".records + .lost == $made"
	done
	stop_daemon KILL
	rmdir "$STATE/sessions/s/manifest.json.new"
	: >tracectld.conf
	restart_daemon
	adds_up
	between "$(listed s .lost)" 180000 200000
	equal "$(listed s .lost_is_lower_bound)" true
	matches "$(tracectl info s)" 'Lost: +at least '
	rm "$STATE/filler"
	tracectl snapshot s --name copy
	for source in s copy; do
		fails 0 'could not be written.*the count of lost records is a lower bound' tracectl top "$source"
		equal "$(fact "$source" '[.records + .lost, .lost_is_lower_bound]')" "[$made,true]"
	done
	equal "$(fact whole.tracectl .lost_is_lower_bound)" true
}

@test "the losses of an outage at the spool's limit outlast a kill, and roll off with their run" {
	start_rolling '' 'stacks = fp' 'buffer-size = 64M'
	head -c 2M /dev/zero >"$STATE/store/ballast"
	ln "$STATE/store/ballast" "$STATE/ballast"
	sed -i 's/^\[daemon\]/&\nmax-spool-size = 1M/' tracectld.conf
	tracectl reload
	is_refused() {
		storm 1000 && listed s '.problem | test("max-spool-size")'
	}
	eventually is_refused
	storm 100000
	eventually folder_has ".records + .lost == $made"
	stop_daemon KILL
	sed -i '/max-spool-size/d' tracectld.conf
	restart_daemon
	eventually listed s '.state == "running"'
	storm 1000
	adds_up
	lost=$(listed s .lost)
	between "$lost" 100000 1e9
	echo 'max-age = 1s' >>tracectld.conf
	tracectl reload
	eventually listed s '.records + .lost == 0'
	adds_up
	equal "$(fact s .expired_lost)" "$lost"
}

@test "the losses of writes that fail for another reason outlast a kill" {
	start_rolling '' 'stacks = fp' 'buffer-size = 64M'
	tracectl info s
	# Each chunk of the storm is torn, and each time a new segment begins.
	prlimit --pid "$daemon" --fsize=8192:
	storm 100000
	eventually folder_has ".records + .lost == $made"
	stop_daemon KILL
	: >tracectld.conf
	restart_daemon
	adds_up
	between "$(listed s .lost)" 1 "$made"
	matches "$(listed s .problem)" 'File too large'
}

@test "an outage that has ended, or whose session was stopped in order, has an exact count" {
	use_small_disk 24M
	start_rolling 'min-free = 0' 'stacks = fp' 'buffer-size = 64M'
	fill_disk
	storm 100000
	eventually listed s '.outages[0].unfinished'
	rm "$STATE/filler"
	is_written_again() {
		storm 4 && tracectl reload && listed s '.outages | all(.unfinished | not)'
	}
	eventually is_written_again
	eventually folder_has ".records + .lost == $made and (.lost_is_lower_bound | not)"
	stop_daemon KILL
	restart_daemon
	eventually listed s '.state == "running"'
	fill_disk
	storm 100000
	tracectl stop s
	adds_up
	equal "$(fact s '[(.outages | length >= 2), .lost_is_lower_bound]')" '[true,null]'
}

@test "a bundle of a damaged session counts the damaged records once" {
	start_rolling '' 'stacks = none'
	storm 1000
	tracectl stop s
	/usr/bin/python3 - "$STATE/sessions/s/00000001.segment" <<-'END'
		import struct, sys
		with open(sys.argv[1], "r+b") as segment:
		    content, offset = bytearray(segment.read()), 16
		    while offset < len(content):
		        kind, stored, raw, counters = struct.unpack_from("<4xI16xIII", content, offset)
		        offset += 72 + 16 * counters + stored
		        if kind == 4 and raw:
		            content[offset - 1] ^= 0xff
		    segment.seek(0)
		    segment.write(content)
	END
	adds_up
	equal "$(fact whole.tracectl '[.records, .lost]')" '[0,1000]'
}

#!/usr/bin/env bats
# The HTML report's counts and totals, beside the command line's for the same selection.
# bats file_tags=browser
# shellcheck source=browsing.bash
source "$BATS_TEST_DIRNAME/browsing.bash"

# Fails unless that has compared some figures. Usage: agrees totals|filters|whys ROUNDS SOURCE [OPTION]...
agrees() {
	local count
	echo "$*"
	count=$(run_viewer agreement "$@")
	between "$count" "$2" 100000
}

# bats test_tags=root,slow
@test "totals agree for a session's calls, waits and samples, also under the options that select and weigh" {
	tracectl record --events waits,syscalls -o w.tracectl -- two_locks 20
	agrees totals 6 w.tracectl
	local first last
	read -r first last < <(rows w.tracectl '"\(.[length / 4 | floor].time_ns) \(.[length * 3 / 4 | floor].time_ns)"')
	agrees totals 3 w.tracectl --time-start "${first}ns" --time-end "${last}ns"
	agrees totals 3 w.tracectl --counts
	tracectl record --events waits --wait-period 2ms -o sampled.tracectl -- ping_pong 20000
	agrees totals 4 sampled.tracectl
}

# bats test_tags=slow
@test "totals agree for Perfetto, ETL and .NET traces" {
	make_with perfetto tracks tracks.pftrace
	make_with perfetto interrupted waits.pftrace
	make_with etl switches s.etl
	make_with nettrace linux_waits w.nettrace
	agrees totals 12 tracks.pftrace
	for source in waits.pftrace s.etl w.nettrace; do
		agrees totals 4 $source
	done
}

# bats test_tags=slow
@test "totals agree for perf.data, its text, EventHeader, CTF, pprof and folded stacks" {
	make_with perf_data calls calls.data
	make_with eventheader perf headers.data
	make_with ctf_scheduler kernel.ctf
	make_with pprof types p.pb inuse alloc/count=3,4 inuse/bytes=1000,24
	printf 'main;parse 8.25\nmain;write 1.75\n' >in.folded
	for source in calls.data "$MAKERS/script.txt" headers.data kernel.ctf; do
		agrees totals 3 "$source"
	done
	agrees totals 2 p.pb
	agrees totals 1 in.folded
}

# bats test_tags=slow
@test "totals agree for a log's steps and entries" {
	make_with logs cloud_init c.log
	make_with logs logcat l.log
	agrees totals 3 c.log
	agrees totals 2 l.log
}

# bats test_tags=corpus,slow
@test "totals agree for the corpus's slices, and for a PerfCollect archive" {
	local atrace=$TRACECTL_CORPUS/perfetto/android-atrace.pftrace
	agrees totals 6 "$atrace"
	agrees totals 2 "$TRACECTL_CORPUS/perfcollect/netcoreapp31.trace.zip"
	tracectl convert "$atrace" --event slice -o atrace.html
	tracectl convert "$TRACECTL_CORPUS/perfetto/chrome.pftrace" -o chrome.html
	browse 'atrace.html#thread=9305&from=6.21648&to=6.21970' read '#flame-total' \
		open 'chrome.html#event=slice&search="Document::updateStyle"' read '#facts' read '#row-count' count .frame.found
	equal "${lines[0]}" '3.22 ms'
	# The manifest has the slices' count.
	matches "${lines[1]}" '^292,387 events · 147,906 slices · '
	equal "${lines[2]}" '147,906 of 147,906 rows'
	between "${lines[3]}" 1 100
}

# bats test_tags=root,slow
@test "the filter takes the rows that --where does, of a session's calls and waits" {
	tracectl record --events waits,syscalls -o w.tracectl -- bash -c 'ls /etc "größe" >/dev/null 2>&1; two_locks 3'
	agrees filters 120 w.tracectl
}

# bats test_tags=slow
@test "the filter takes the rows that --where does, of structures and of fields of every type" {
	make_with perfetto tracks tracks.pftrace
	make_with eventheader perf headers.data
	agrees filters 100 tracks.pftrace
	agrees filters 100 headers.data
}

# bats test_tags=root,slow
@test "why says the same of a picked wait as the command does" {
	tracectl record --events waits -o w.tracectl -- bash -c 'stalls relay; stalls queue; two_locks 5; printf "0.02\n0.05\n" | xargs -P 2 -n 1 sleep'
	agrees whys 30 w.tracectl
	tracectl record --events waits --wait-period 2ms -o sampled.tracectl -- bash -c 'ping_pong 20000; true'
	agrees whys 10 sampled.tracectl
}

# bats test_tags=root,quiet,slow
@test "past two million rows the report still counts all, and says what it has only as sums" {
	tracectl record --events locks --stacks none --buffer-size 256M -o r.html -- futex_storm 2200000
	browse r.html read '#left-out' read '#row-count' choose '#measure' "$FUTEX: records" read '#flame-total' \
		type '#filter' 'val >= 1000000' read '#row-count' read '#selection-notes' type '#filter' 'pid > 0' read '#flame-total' \
		drag 1 0.5 read '#row-count' read '#flame-total' click '#clear' '' tabTo '#rows' press End read '#details dd' inSight '#rows [aria-selected=true]'
	matches "${lines[0]}" 'The other 180,000 are in the flame graph and the timeline as sums'
	equal "${lines[1]}" '2,020,000 of 2,020,000 rows; 180,000 more events only as sums'
	equal "${lines[2]}" '2,200,000 records'
	equal "${lines[3]}" '1,020,000 of 2,020,000 rows'
	matches "${lines[4]}" 'cannot judge the 180,000 events'
	equal "${lines[5]}" '2,200,000 records'
	equal "$(($(number "${lines[6]}") + $(number "${lines[6]#*;}")))" "$(number "${lines[7]}")"
	matches "${lines[8]}" '\|21[0-9]{5}\|'
	equal "${lines[9]}" true
}

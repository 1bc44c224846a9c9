#!/usr/bin/env bats
# perf.data files that perf records here, beside what `perf script` says of them.
# bats file_tags=root,importer
load imports

# Usage: agrees_with_perf FILE WORKLOAD
agrees_with_perf() {
	perf_samples "$1" "$2" >expected
	our_samples "$1" "$2" >got
	between "$(wc -l <expected)" 50 1000000
	diff expected got
}

@test "samples, threads, times and stacks equal perf script's: plain, with call chains, and compressed" {
	for options in '' -g '-g -z'; do
		# shellcheck disable=SC2086
		perf_record -e cpu-clock:u --delay 20 $options -o p.data -- cpu_split 100 >/dev/null
		agrees_with_perf p.data cpu_split
	done
	matches "$(cat got)" ' heavy main -'
	equal "$(fact p.data '[.format, .lost]')" '["perf",0]'
}

@test "a stream from a pipe equals perf script's, also on standard input, with gzip and with zstd" {
	perf_record -e "$FUTEX" -g -o - -- sh -c 'futex_storm 100 2 >/dev/null' >p.data
	agrees_with_perf p.data futex_storm
	tracectl events p.data --show-stacks >plain
	gzip <p.data | tracectl events - --show-stacks | diff plain -
	zstd <p.data >packed.anything
	tracectl events packed.anything --show-stacks | diff plain -
	equal "$(ls -A "$TMPDIR")" ''
}

@test "copies of the stack unwind as in perf script, without frame pointers" {
	perf_record -e "$FUTEX" --call-graph dwarf -o p.data -- futex_storm.nofp 100 >/dev/null
	agrees_with_perf p.data futex_storm.nofp
	equal "$(tracectl convert p.data --format folded -o - | total ';_start;.*;main;.*hot_path;')" 75
}

# bats test_tags=timing
@test "kernel frames have perf script's names" {
	perf_record -e sched:sched_switch -g -o p.data -- ticker 1000 0 60 >/dev/null
	agrees_with_perf p.data ticker
	matches "$(cat got)" ' schedule do_nanosleep '
}

@test "tracepoints' fields equal perf script's" {
	perf_record -e syscalls:sys_enter_lseek,sched:sched_process_exec -o p.data -- calls <<<'' >/dev/null
	perf_script p.data -F trace | sed -n 's/.*fd: \(.*\), offset: \(.*\), whence: \(.*\)/\1 \2 \3/p' |
		while read -r fd offset whence; do echo "$((fd & 0xffffffff)) $((offset)) $((whence))"; done >expected
	equal "$(wc -l <expected)" 200
	rows p.data '.[] | select(.fields.whence) | .fields | "\(.fd) \(.offset) \(.whence)"' | diff expected -
	equal "$(rows p.data '.[0].fields.filename')" "$(command -v calls)"
}

# bats test_tags=timing
@test "a call's two ends pair, and the tables and diff work as on a session" {
	perf_record -e "$FUTEX,syscalls:sys_exit_futex" -g -o a.data -- two_locks 5 >/dev/null
	matches "$(tracectl table locks a.data | sed -n 2p)" '^slow_lock +mutex +5 '
	equal "$(tracectl table syscalls a.data --json | jq -c '[.calls, .blocked_ns]')" "[$(perf_script a.data -F event | grep -c enter),null]"
	perf_record -e "$FUTEX" -g -o few.data -- futex_storm 100 >/dev/null
	perf_record -e "$FUTEX" -g -o many.data -- futex_storm 200 >/dev/null
	matches "$(tracectl top few.data --group-by op --where 'val < 40')" '40 +100.0% +129 '
	fails 3 '' tracectl diff few.data many.data --fail-above 50
	matches "$output" '\+100\.0%'
}

@test "a group's leader is the record, and the members' counters are weights" {
	perf_record -e '{cpu-clock,page-faults}:S' -o p.data -- cpu_split 50 >/dev/null
	perf_script p.data -F event,period >expected
	equal "$(fact p.data .records)" "$(grep -c cpu-clock expected)"
	for event in cpu-clock page-faults; do
		equal "$(rows p.data 'map(.fields.period)' --event $event)" "$(awk -v event=$event '$2 ~ event { print $1 }' expected | jq -sc .)"
	done
	tracectl convert p.data -o p.pb.gz
	matches "$(pprof -sample_index=page-faults_total -top p.pb.gz)" "of $(awk '/page-faults/ { sum += $1 } END { print sum }' expected) total"
}

@test "--all lists the other records that perf counts, with their sizes and threads" {
	perf_record -e cpu-clock --switch-events -o p.data -- sh -c 'sleep 0.01; true'
	perf report -i p.data --stats | awk '/ stats:$/ && seen++ { exit } $2 == "events:" && $1 != "TOTAL" && $1 != "SAMPLE" { print tolower($1), $3 }' | sort >expected
	rows p.data 'map(.event | select(. != "cpu-clock")) | group_by(.)[] | "\(.[0]) \(length)"' --all | diff expected -
	perf report -i p.data -D 2>/dev/null | sed -n 's/.*\[\(0x[0-9a-f]*\)\]: PERF_RECORD_COMM exec: sleep:\([0-9]*\).*/\1 \2/p' >expected
	read -r size pid <expected
	equal "$(rows p.data '.[] | select(.fields.comm == "sleep") | [.fields.size, .fields.exec, .pid, .tid]' --event comm)" "[$((size)),true,$pid,$pid]"
	equal "$(rows p.data 'map(.time_ns) | . == sort' --all)" true
}

# bats test_tags=timing
@test "context switches give off-cpu time, with the stack that left the CPU" {
	perf_record -e sched:sched_switch --switch-events -g -o p.data -- sleep 0.3
	perf_script p.data --ns --show-switch-events -F time | awk '
		/SWITCH OUT/ { out = $1 + 0 } /SWITCH IN/ && out { sum += $1 - out } END { printf "%.0f", sum * 1e9 }' >expected
	between "$(cat expected)" 300000000 100000000000
	between "$(tracectl convert p.data --event off-cpu --format folded -o - | total)" "$(($(cat expected) - 100))" "$(($(cat expected) + 100))"
	matches "$(rows p.data 'map(select(.stack | index("do_nanosleep"))) | .[0].decoded.state' --event off-cpu)" '^S$'
	tracectl convert p.data -o p.pb.gz
	matches "$(pprof -sample_index=delay -top p.pb.gz)" do_nanosleep
	equal "$(pprof_records p.pb.gz)" "$(perf_script p.data -G | wc -l)"
	perf_record -e sched:sched_switch -o blind.data -- sleep 0.01
	fails 0 'left out [0-9]+ waits? without an end .* --switch-events' tracectl events blind.data --event off-cpu
}

@test "lost records are counted once, though perf tells of them twice" {
	# shellcheck disable=SC2016
	perf record --quiet -N --no-bpf-event -m 1 -e "$FUTEX" -o p.data -- sh -c 'kill -STOP $PPID; futex_storm 5000; kill -CONT $PPID
		for _ in $(seq 10); do sleep 0.1; futex_storm 4; done' >/dev/null
	lost=$(perf_script p.data --show-lost-events 2>/dev/null | awk '/PERF_RECORD_LOST lost/ { sum += $NF } END { print sum }')
	between "$lost" 4000 5100
	equal "$(fact p.data .lost)" "$lost"
	fails 0 'warning: [0-9,]+ records lost' tracectl convert p.data -o p.pb.gz
}

@test "a binary is used only if it is the build that ran: from its path, perf's cache or --symbol-dir" {
	compile storm futex_storm -fno-omit-frame-pointer
	perf_record -e "$FUTEX" -g --buildid-all -o p.data -- ./storm 4 >/dev/null
	perf_record -e "$FUTEX" -g -o - -- sh -c './storm 4 >/dev/null' >no-ids.data
	matches "$(rows no-ids.data '.[].stack')" _path
	mkdir kept && cp storm kept/ && rm storm
	compile storm two_locks
	matches "$(rows p.data '.[].stack')" _path
	rm -r "$PERF_BUILDID_DIR"
	for file in p.data no-ids.data; do
		fails 0 "the functions of 1 file have no names, .*\($PWD/storm\); give --symbol-dir" tracectl events $file --show-stacks
		matches "$output" 'storm\+0x'
		matches "$(rows $file '.[].stack' --symbol-dir kept)" _path
	done
}

@test "generated code is named from its perf map and its jitdump" {
	perf_record -k mono -e "$FUTEX" -g -o map.data -- generated map <<<'' >path
	remove_at_end "$(head -n 1 path)"
	matches "$(markers map.data 2>/dev/null)" '^1 generated .*;mapped function;'
	perf_record -k mono -e "$FUTEX" -g -o dump.data -- generated dump <<<'' >path
	equal "$(rows dump.data 'map(.stack[] | select(test("tenant"))) | unique | length')" 2
}

@test "a folder from perf record --threads is one recording" {
	perf_record --threads -e "$FUTEX" -g -o folder.data -- futex_storm 200 2 >/dev/null
	agrees_with_perf folder.data futex_storm
}

@test "a recording without samples gives empty profiles, and says so" {
	perf_record -e syscalls:sys_enter_reboot -o p.data -- true
	perf_script p.data --header >p.txt
	for file in p.data p.txt; do
		fails 0 'there are no records: none was recorded' tracectl convert $file -o p.pb.gz -o p.json
		matches "$(pprof -top p.pb.gz)" 'of 0 total'
	done
}

@test "a recording on the monotonic clock knows its date" {
	before=$(date +%s)
	perf_record -k mono -e "$FUTEX" -o p.data -- futex_storm 10 >/dev/null
	between "$(date -d "$(fact p.data .start_time)" +%s)" "$before" "$(date +%s)"
	equal "$(rows p.data length --since -1h)" 10
	make_with perf_data little dateless.data
	equal "$(rows dateless.data length --last 1.5s)" 2
	fails 1 'does not say at what time of day' tracectl events dateless.data --since -1h
}

@test "a file that is cut short gives its whole records, and the place of the cut" {
	perf_record -e "$FUTEX" -g -o p.data -- futex_storm 1000 >/dev/null
	offset=$(($(perf report -i p.data -D | awk '/PERF_RECORD_SAMPLE/ && ++seen == 601 { sub(/ \[.*/, ""); print $NF }')))
	whole=$(perf report -i p.data -D | awk '/PERF_RECORD_SAMPLE/ { sub(/ \[.*/, ""); print $NF }' | while read -r at; do ((at >= offset)) || echo; done | wc -l)
	head -c $((offset + 20)) p.data >cut.data
	fails 0 "ends inside a record at byte $(sed -E ':a; s/([0-9])([0-9]{3})\b/\1,\2/; ta' <<<"$offset");" tracectl info cut.data --json
	equal "$(jq .records <<<"$output")" "$whole"
	matches "$(rows cut.data '.[-1].stack')" _path
	gzip -1 <cut.data >cut.gz
	truncate -s -100 cut.gz
	fails 0 'its compressed data is cut short at byte [0-9]' tracectl info cut.gz --json
	between "$(jq .records <<<"$output")" 1 999
	head -c 110 p.data >start.data
	fails 1 'start.data: it ends at byte 110, before its first record' tracectl info start.data
}

@test "the file of a recorder that was killed converts" {
	# shellcheck disable=SC2016
	run perf record --quiet -N --no-bpf-event -m 1 -e cpu-clock -g -o p.data -- sh -c 'cpu_split 300; kill -KILL $PPID'
	equal "$status" 137
	fails 0 'perf did not finish it, and it ends at byte' tracectl top p.data --sort total
	matches "$output" heavy
}

#!/usr/bin/env bats
# The HTML report, used in a browser as a person would.
# bats file_tags=browser
# shellcheck source=browsing.bash
source "$BATS_TEST_DIRNAME/browsing.bash"

# bats test_tags=root
@test "the table filters and sorts, and a picked row shows its arguments and stack" {
	storm_report
	browse r.html read '#row-count' count '#losses' count '#left-out' \
		type '#filter' cold_word read '#row-count' read '#selection-notes' \
		type '#filter' 'val<100 !cold_path FUTEX_WAKE' read '#row-count' \
		click '#columns button' val click '#columns button' val click "$FIRST_ROW" '' read '#details dd' read '#details li' \
		press ArrowDown read '#details dd'
	equal "${lines[*]:0:3}" '1,000 of 1,000 rows 0 0'
	equal "${lines[3]}" '250 of 1,000 rows'
	matches "${lines[4]}" "^Searching .* for 'cold_word'"
	equal "${lines[5]}" '75 of 1,000 rows'
	matches "${lines[6]}" '\(hot_word\)\|129 \(FUTEX_WAKE[^|]*\)\|99\|'
	matches "${lines[7]}" '\|wake futex_storm\|(descend futex_storm\|)+hot_path futex_storm\|storm '
	matches "${lines[8]}" '\|98\|'
}

@test "the filter takes units, and says what it does not understand" {
	make_with perfetto tracks t.pftrace
	tracectl convert t.pftrace --event slice -o r.html
	# The slices last 10, 3, 5, 0, 9, 2, 0 and 0 ms, and start at 0, 1, 2, 8, 11, 12, 13 and 20 ms.
	local steps=() case where expected index=0 cases=(
		'duration>=3ms:4' 'duration > 3 ms:3' 'duration_ns>=2000us:5' 'exclusive_ns == 7ms:2' 'time>0.0115:3' 'TIME <= 2ms:3'
		'depth>=0:8' 'SWEEP:2' '"sweep" || count:3' 'sell !count:2' 'name:0' 'args.rate < 1K:1' 'id < 1 k:8'
		'operator=:Expected a number or a text at column 10' 'operator=x:no field .operator.' 'depth == deep:is a number'
		'name > a:is text' 'duration > 5:needs a unit' 'depth > 1ms:is a number' 'args == 1:cannot be compared whole'
		'(depth > 0:Expected .\).' 'name == "a:closing quote' 'sell and count:Write &&' 'depth > 0 | sell:Expected'
	)
	for case in "${cases[@]}"; do
		steps+=(type '#filter' "${case%%:*}" read '#row-count' read '#problem')
	done
	browse r.html "${steps[@]}" type '#filter' 'event == slize' read '#selection-notes' type '#from' soon read '#problem'
	for case in "${cases[@]}"; do
		where=${case%%:*} expected=${case#*:}
		if [[ $expected == [0-9] ]]; then
			equal "$where: ${lines[index]} ${lines[index + 1]}" "$where: $expected of 8 rows "
		else
			matches "$where: ${lines[index]} ${lines[index + 1]}" ": 8 of 8 rows The filter is not applied.*$expected"
		fi
		((index += 2))
	done
	equal "${lines[index]}" "This report has no event 'slize'."
	matches "${lines[index + 1]}" '^The range is not applied'
}

# bats test_tags=root
@test "the filter applies to the flame graph and the timeline too" {
	record_waits w.tracectl -o r.html -- stalls relay
	browse r.html type '#thread-search' worker states '.lane canvas' type '#thread-search' '' \
		type '#filter' 'slow_query && event == off-cpu && wake == timer' read '.lane .thread-name' read .frame read '#flame-total' read '#row-count' \
		type '#filter' 'quick_query && event == off-cpu' states '.lane canvas'
	matches "${lines[1]}" '^worker \([0-9]+\)$'
	matches "${lines[2]}" '\|slow_query\|'
	lacks "${lines[2]}" 'quick_query|client'
	equal "${lines[3]}" "$(tracectl top w.tracectl --focus slow_query --where 'wake == timer' --by thread | awk 'NR == 2 { print $1, $2 }')"
	matches "${lines[4]}" '^10 of '
	# The quick queries are a thirtieth of the worker's sleep.
	between "$((${lines[5]##* } * 1000 / ${lines[0]##* }))" 1 400
}

# bats test_tags=root
@test "the flame graph searches, zooms and inverts" {
	storm_report
	browse r.html type '#search' hot_path read '#found' read .frame.found type '#search' descend read '#found' \
		type '#search' '"path"' read '#found' click .frame cold_path read .frame click '#flame-all' '' read .frame \
		click '#invert' '' type '#search' cold_path read '#found' read .frame read '#flame-status'
	equal "${lines[*]:0:2}" '750 records, 75.0% hot_path'
	equal "${lines[*]:2:2}" '1,000 records, 100.0% 0 records, 0.0%'
	matches "${lines[4]}" cold_path
	lacks "${lines[4]}" hot_path
	matches "${lines[5]}" 'storm\|.*hot_path\|.*wake\|'
	equal "${lines[6]}" '250 records, 25.0%'
	matches "${lines[7]}" '^all\|.*wake\|.*hot_path\|.*storm\|'
	matches "${lines[8]}" '^cold_path in futex_storm: [0-9]+ records'
}

@test "a search scrolls to its first match, however deep and narrow that is" {
	{ printf 'main;%sneedle 1\n' "$(printf 'level%d;' {1..150})" && seq -f 'main;wide%g 1000' 400; } >in.folded
	tracectl convert in.folded -o r.html
	browse r.html count .frame.found click 'nav button' Flame type '#search' needle inSight .frame.found read '#flame-status' \
		tabTo '#frames' press Enter read .frame.found inSight .frame.found
	equal "${lines[*]}" '0 true needle: 1 record, 0.0%; self 1 record needle true'
}

@test "a difference has a flame graph with both sides, per operation" {
	printf 'main;parse 30\nmain;write 10\nmain;gone 5\n' >base1.folded
	printf 'main;parse 31\nmain;write 10\n' >base2.folded
	printf 'main;parse 10\nmain;write 80\n' >new.folded
	tracectl diff base1.folded,base2.folded new.folded --base-ops 1 --new-ops 2 -o d.html >table
	browse d.html read '#card-diff td' read '#flame-total' read '#flame-legend span' read .frame click '#card-diff a' parse read '#found' \
		choose '#measure' new read .frame faults
	matches "${lines[0]}" '^\|10\|40\|\+30\|[0-9.]+\|write \|30.5\|5\|-25.5\|'
	equal "${lines[1]}" 'base 43 records, new 45 records, change +2 records'
	equal "${lines[2]}" 'grew|the same|shrank'
	equal "${lines[3]}" 'all|main|write|parse|gone'
	equal "${lines[4]}" 'base 30.5 records, new 5 records, change -25.5 records'
	equal "${lines[*]:5}" 'all|main|write|parse none'
}

# bats test_tags=root,timing
@test "a range or a thread chosen in the timeline narrows the flame graph and the table" {
	# Loading a locale makes futex calls.
	LC_ALL=C tracectl record --events "$FUTEX" -o r.html -- bash -c 'futex_storm 300; sleep 2; futex_storm 500'
	browse r.html count .lane drag 0 0.5 read '#row-count' read '#flame-total' click '#zoom-in' '' click '#zoom-all' '' \
		drag 1 0.5 read '#row-count' read '#flame-total' click '#clear' '' \
		click '.lane .thread-name' futex_storm read '#row-count' read '#flame-total' point 0.99 15 read '#details h3'
	equal "${lines[0]}" 2
	equal "${lines[*]:1:2}" '300 of 800 rows 300 records'
	equal "${lines[*]:3:2}" '500 of 800 rows 500 records'
	equal "${lines[*]:5:2}" '500 of 800 rows 500 records'
	equal "${lines[7]}" "$FUTEX|Stack"
}

@test "slices lie below each other, and a range inside them holds no more time than it lasts" {
	make_with perfetto tracks t.pftrace
	tracectl convert t.pftrace --event slice -o r.html
	# In the thread 11, sell lasts from 0 to 10 ms, and has count from 1 to 4 ms.
	browse 'r.html#thread=11&from=0.003&to=0.007' read '#flame-total' type '#search' count read '#found' \
		type '#thread-search' till point 0.12 10 read '#details li' point 0.12 26 read '#details li' read '#timeline-status'
	equal "${lines[*]:0:2}" '4.00 ms 1.00 ms, 25.0%'
	equal "${lines[*]:2:2}" 'sell  count |sell '
	equal "${lines[4]}" 'count at 0.001 s, for 3.00 ms'
	tracectl convert t.pftrace --where 'depth == 0' -o outer.html
	browse 'outer.html#thread=11&from=0.003&to=0.007' read '#selection-notes'
	matches "${lines[0]}" 'their times are estimates'
}

@test "the timeline tells running, runnable and blocked apart, and a wait has its wakers and its causes" {
	make_with perfetto interrupted i.pftrace
	tracectl convert i.pftrace -o r.html
	browse 'r.html#threads=10+shop&order=id' read '#legend span' states '.lane canvas' point 0.4 8 read '.hop .thread-name' read '#why-tree' \
		states '#chain canvas' click '#why-close' '' count '#why'
	matches "${lines[0]}" '^running\|runnable\|blocked\|'
	# The thread 10 runs for 19 ms, is runnable for 1 and blocked for 50. That is 12 rows of pixels for 70 ms.
	local running runnable blocked
	read -r running runnable blocked <<<"${lines[1]}"
	near $((blocked * 19)) $((running * 50)) 5
	near $((runnable * 19)) "$running" 20
	equal "${lines[2]}" 'shop (10)|shop/till (11)'
	matches "${lines[3]}" '30.00 ms +58.8% +shop/till \(11\): \[interrupt\]\| +18.00 ms +35.3% +shop/till \(11\): \[running\]'
	matches "${lines[4]}" '^[1-9][0-9]* [1-9][0-9]* [1-9][0-9]*$'
	equal "${lines[5]}" 0
}

# bats test_tags=corpus
@test "the busiest thread of an ETL trace comes first, and threads can be searched" {
	local trace=$TRACECTL_CORPUS/etl/net.4.5.2.x64.etl
	tracectl convert "$trace" -o r.html
	browse r.html read '.lane:first-child .thread-name' type '#thread-search' 'DWM.exe 620' read '.lane .thread-name' read '#lane-count' \
		faults width 390 faults scheme dark faults
	equal "${lines[0]}" "$(tracectl top "$trace" --by thread --json --limit 1 | jq -r '"\(.thread) (\(.tid))"')"
	equal "${lines[*]:1}" 'dwm.exe (620) 1 of 708 threads none none none'
}

# bats test_tags=root
@test "it opens on the command and on each kind of answer, and those lead to their views" {
	tracectl record --events waits,syscalls -o w.tracectl -o r.html -- bash -c 'cpu_split 30; two_locks 20 >"measured times"; true'
	browse r.html read '#command' inSight '#card-top' read '#cards h3' read '#card-locks td' read '#card-why pre' \
		click '#card-top a' update_index inSight '#frames' read .frame.found back \
		click '#card-locks a' slow_lock value '#filter' inSight '#frames' back \
		click '#card-syscalls a' futex inSight '#rows' read '#row-count' back \
		click '#card-files a' '' read '#rows [role=row]' back \
		click '#card-why a' slow_lock inSight '#why-tree' read '#why-tree' back inSight '#card-why'
	equal "${lines[0]}" "bash -c 'cpu_split 30; two_locks 20 >\"measured times\"; true'"
	equal "${lines[*]:1:2}" 'true Top functions, by wall-clock|Locks|Why threads waited|System calls|Files|Events'
	matches "${lines[3]}" "^\|$(tracectl table locks w.tracectl | awk '$1 == "slow_lock" { print $4, $5 "\\|" $3 }')\|[^|]+\|slow_lock mutex, held by "
	equal "${lines[4]}" "$(tracectl why w.tracectl --limit 5 | tr '\n' '|')"
	equal "${lines[*]:5:2}" 'true update_index'
	equal "${lines[*]:7:2}" "$(table_rows locks w.tracectl '.[0] | "uaddr == \(.address) && pid == \(.pid)"') true"
	equal "${lines[9]} $(number "${lines[10]}")" "true $(rows w.tracectl length --event "$FUTEX")"
	matches "${lines[11]}" "^([^|]* file=$(table_rows files w.tracectl '.[0].file' | sed 's/[].[]/./g')( [^|]*)?(\||$))+$"
	equal "${lines[12]}" true
	matches "${lines[13]}" 'lock slow_lock in .*update_index.*\[timer\]'
	equal "${lines[14]}" true
}

# bats test_tags=root
@test "without futex calls a lock leads to its longest wait, also where frames are hidden" {
	tracectl record --events waits -o w.tracectl -- bash -c 'exec env bash -c "cpu_split 30; two_locks 10; true"'
	tracectl convert w.tracectl --hide 'hold$' -o r.html
	browse r.html read '#card-top .note' click '#card-locks a' quick_lock read '#why-title' read '#why-tree' read '.hop span[title]' \
		read '.lane .thread-name' type '#filter' 'event == off-cpu' choose '#measure' 'cpu-clock: time' click '#other-measure' '' value '#measure'
	matches "${lines[0]}" "counts for the program's own function"
	matches "${lines[1]}" "took $(tracectl table locks w.tracectl | awk '$1 == "quick_lock" { print $10, $11 }') at"
	matches "${lines[2]}" 'lock quick_lock in .*bump_counter'
	lacks "${lines[2]}" ' hold '
	matches "${lines[3]}" '^lock quick_lock in [^|]*\|.'
	# The first process was bash, then env, and then bash again.
	lacks "${lines[4]}" env
	equal "${lines[5]}" wall-clock
}

# bats test_tags=root,timing
@test "the chain ends at a waker that mostly ran, and not at a short wait of that one" {
	tracectl record --events waits -o r.html -- bash -c '(sleep 0.02; exec cpu_split 500); true'
	browse 'r.html#event=off-cpu&sort=-duration' click "$FIRST_ROW" '' read '.hop .thread-name' read '.hop:last-child > span' read '#why-tree'
	matches "${lines[0]}" '^bash \([0-9]+\)\|[^|]+$'
	lacks "${lines[1]}" 'waited for|\]$'
	matches "${lines[2]}" 'cpu_split \([0-9]+\): \[running\]'
}

# bats test_tags=corpus
@test "a trace of the whole system has no command, though one of its processes has a command line" {
	tracectl convert "$TRACECTL_CORPUS/perfetto/android-sched-freq.pftrace" -o r.html
	browse r.html count '#command' count '#card-why'
	equal "${lines[*]}" '0 1'
}

# bats test_tags=root
@test "a running session's report has answers for the same time as its rows" {
	start_daemon
	hold bash -c 'echo ready; while sleep 0.01; do :; done'
	tracectl start --events waits --pid "$held"
	eventually tracectl fetch last --process sleep --event off-cpu -o early.html
	tracectl fetch last --last 2s -o r.html
	browse r.html read '#card-top td' read '#flame-total' count '#card-why' read '#command'
	local self percent
	IFS='|' read -r _ self percent _ <<<"${lines[0]}"
	between "$(jq -n "100 * $(milliseconds "$self") / $(milliseconds "${lines[1]}") / ${percent%\%}")" 0.985 1.015
	equal "${lines[*]:2}" "1 bash -c 'echo ready; while sleep 0.01; do :; done'"
}

# bats test_tags=root
@test "a perf.data file's report has perf's command and the conversion's warnings" {
	cp "$(command -v cpu_split)" gone
	perf_record -N -e cpu-clock -g -o p.data -- ./gone 100
	rm gone
	tracectl convert p.data -o r.html 2>said
	browse r.html read '#command' read '#warning-list li'
	matches "${lines[0]}" 'perf.* record .* -- \./gone 100$'
	equal "${lines[1]}" "$(sed -n 's/^tracectl: warning: //p' said | paste -sd '|')"
	matches "${lines[1]}" gone
}

# bats test_tags=root
@test "rows are grouped by a field with the sums of top, and a group can be picked" {
	tracectl record --events locks -o l.tracectl -o r.html -- two_locks 20
	# Prints each group's label and time, the heaviest first.
	local expected
	expected=$(tracectl top l.tracectl --by uaddr --limit 2 | awk 'NR > 1 { time = $1 " " $2; $1 = $2 = $3 = ""; print $0, time }' | xargs)
	browse r.html choose '#group' uaddr read '#rows [role=row]:nth-child(-n+2) :is(:first-child, :nth-child(3))' \
		choose '#sum' val click '#columns button' uaddr read '#rows [role=row] :is(:first-child, :last-child)' \
		click '#rows [role=row]' quick_lock read '#chips' read '#row-count' read .frame click .chip '' read '#row-count' \
		open 'r.html#group=nonsense' read '#group-problem'
	equal "${lines[0]//|/ }" "$expected"
	matches "${lines[1]}" "slow_lock\|$(tracectl top l.tracectl --by uaddr --weight val --json | jq 'select(.uaddr == "slow_lock").self')(\||$)"
	equal "${lines[2]}" 'uaddr=quick_lock ×'
	equal "$(number "${lines[3]}")" "$(rows l.tracectl 'map(select(.decoded.uaddr == "quick_lock")) | length' --event "$FUTEX")"
	matches "${lines[4]}" bump_counter
	lacks "${lines[4]}" update_index
	matches "${lines[5]}" '^([0-9]+) of \1 rows$'
	equal "${lines[6]}" "There is no field 'nonsense' to group by."
}

@test "choosing an event keeps the sort" {
	make_with perfetto atrace a.pftrace
	tracectl convert a.pftrace -o r.html
	browse r.html click '#columns button' Duration choose '#event' slice read '[aria-sort=descending]' read "$FIRST_ROW :nth-child(2)" \
		click '#columns button' depth choose '#event' '' read '[aria-sort=ascending]'
	equal "${lines[0]}" Duration
	equal "$(milliseconds "${lines[1]}")" "$(table_rows slices a.pftrace 'map(.duration_ns) | max / 1e6')"
	equal "${lines[2]}" depth
}

# bats test_tags=root
@test "nothing is cut off or faint, wide or narrow, light or dark, and close marks do not hide each other" {
	# shellcheck disable=SC2016 # For the inner shell.
	tracectl record --events waits,syscalls -o r.html -o r.trace.json -- bash -c 'for name in warm-up measuring cooling-down; do tracectl mark $name; done
		two_locks 100; tracectl mark the-very-end'
	browse r.html read '#marks .mark' click '#card-why a' slow_lock click '#zoom-all' '' type '#filter' 'slow_lock or' faults scheme dark faults \
		width 390 faults scheme light choose '#group' uaddr faults read '#marks .mark' read '#flame-legend span' \
		open 'r.html#search=update_index' read '#flame-status' read '#found'
	equal "${lines[0]}" 'warm-up|measuring|cooling-down|the-very-end'
	equal "${lines[*]:1:4}" 'none none none none'
	equal "${lines[5]}" "${lines[0]}"
	equal "${lines[6]}" 'running|running in the kernel|waiting|waiting in the kernel'
	matches "${lines[7]}" '^update_index in two_locks: '
	equal "$(jq -r '.traceEvents[] | select(.cat == "mark").name' r.trace.json | paste -sd '|')" "${lines[0]}"
}

# bats test_tags=root
@test "traced text stays text in the report and in Trace Event JSON" {
	local path=$'</script><!--<img src=x onerror=alert(1)>"\\\e\xff'
	# shellcheck disable=SC2016 # For the inner shell.
	tracectl record --events syscalls:sys_enter_openat,waits -o r.html -o r.trace.json -- \
		bash -c 'printf %s "$1" >/proc/self/comm; true <"$2"; sleep 1; true' - '</script><i>x' "$path"
	browse r.html read '.lane .thread-name' read .frame read '#card-why' read '#command' type '#filter' 'filename ~ "*onerror*\"\\\\??"' \
		click "$FIRST_ROW" '' read '#details dd' count img count 'i:not(.legend i)'
	matches "${lines[0]}" '(^|\|)</script><i>x \('
	matches "${lines[1]}" '\|</script><i>x\|'
	matches "${lines[2]}" '</script><i>x \('
	matches "${lines[3]}" '<img src=x onerror'
	matches "${lines[4]}" '\|</script><!--<img src=x onerror=alert\(1\)>"\\\\x1b\\xff\|'
	equal "${lines[*]:5}" '0 0'
	matches "$(jq -r '.traceEvents[] | select(.name == "thread_name").args.name' r.trace.json)" '</script><i>x'
}

@test "a profile without times has a flame graph that tells its losses, and no Trace Event JSON" {
	printf '# 7 records lost.\nmain;parse 30\nmain;<script>alert(1)</script> 10\n' >in.folded
	tracectl convert in.folded -o r.html
	browse r.html read '#losses' read .frame read '#flame-total' count '#timeline' type '#filter' parse read '#flame-total'
	matches "${lines[0]}" '7 records lost'
	equal "${lines[1]}" 'all|main|parse|<script>alert(1)</script>'
	equal "${lines[*]:2}" '40 records 0 30 records'
	fails 2 'trace-event needs times' tracectl convert in.folded -o r.trace.json
	[[ ! -e r.trace.json ]]
}

@test "a report of --why has the chains as its stacks, and counts no records" {
	make_with perfetto interrupted i.pftrace
	tracectl convert i.pftrace --why --tid 10 -o r.html
	browse r.html read '#measure option' read '#flame-total' type '#search' '[interrupt]' read '#found' read '#facts' count '#table'
	equal "${lines[*]}" 'why: time 70.00 ms 30.00 ms, 42.9% 2023-11-14T22:13:20.000000Z 0'
}

@test "a report that is cut short says so, and one with other line ends is the same" {
	make_with perfetto tracks t.pftrace
	tracectl convert t.pftrace --event slice --format html -o - | cat >r.html
	head -c -30 r.html >cut.html
	sed 's/$/\r/' r.html >windows.html
	matches "$(run_viewer report cut.html read '#failure' count '#views' 2>/dev/null || true)" $'may be cut short.*\n0$'
	browse windows.html read '#row-count'
	equal "${lines[0]}" '8 of 8 rows'
}

# bats test_tags=root
@test "a capture of nothing gives an empty report and an empty trace" {
	tracectl record --events "$FUTEX" -o r.html -o r.trace.json -- true
	browse r.html read '#row-count' read '#frames' tabTo '#lanes' press 'ArrowDown Enter n' tabTo '#frames' press 'ArrowDown ArrowRight Enter' \
		tabTo '#rows' press 'ArrowDown Enter'
	equal "${lines[*]}" '0 of 0 rows Nothing of this measure is selected.'
	equal "$(jq -c .traceEvents r.trace.json)" '[]'
}

# bats test_tags=root
@test "both formats tell of lost records" {
	start_daemon
	hold bash -c 'echo ready; read -r; futex_storm 100000'
	tracectl start --events "$FUTEX" --buffer-size 128K --pid "$held"
	freeze_daemon
	release
	kill -CONT "$daemon"
	tracectl stop
	tracectl fetch last -o r.html -o r.trace.json
	browse r.html read '#losses' read '#flame-total'
	equal "$(($(number "${lines[0]}") + $(number "${lines[1]}")))" 100000
	matches "$(jq -r '.traceEvents[] | select(.cat == "loss").name' r.trace.json)" 'records lost'
}

# bats test_tags=root,quiet,slow
@test "calls and waits have the durations that the workload measured" {
	tracectl record --events locks,off-cpu,cpu-clock --group-by uaddr -o r.html -o r.trace.json -- two_locks 50 >measured
	local wait_ms
	wait_ms=$(awk '/slow_lock/ { print $2 / 1e6 }' measured)
	# The workload's clock runs around the calls, and so also while it waits for a CPU outside them.
	near() { between "$1" "$(jq -n "$wait_ms * 0.8")" "$(jq -n "$wait_ms * 1.01")"; }
	near "$(jq '[.traceEvents[] | select(.ph == "X" and .name == "futex" and .args.decoded.uaddr == "slow_lock" and .args.fields.op == 128).dur] | add / 1000' r.trace.json)"
	equal "$(jq '[.traceEvents[] | select(.cat == "syscalls:sys_exit_futex")] | length' r.trace.json)" 0

	browse r.html choose '#measure' wall-clock read '#flame-status' choose '#measure' "$FUTEX: time" type '#search' update_index read '#found' \
		read .frame type '#filter' 'slow_lock op == 128 duration>1us' click '#columns button' Duration \
		click "$FIRST_ROW" '' read '#details'
	matches "${lines[0]}" '^all: .* \(running [0-9.]+ ms, waiting [0-9.]+ m?s\)'
	near "$(milliseconds "${lines[1]}")"
	matches "${lines[2]}" '\|uaddr=slow_lock\|'
	matches "${lines[3]}" 'waiter \([0-9]+\) at [0-9.]+ s for [0-9.]+ m?s.*slow_lock.*update_index'
}

#!/usr/bin/env bats
# The HTML report, driven in a browser, and Trace Event JSON.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

FIRST_ROW='#rows [role=row]:first-child'

# Sets $lines to what the steps read. The browser's socket needs a short path. Usage: browse FILE STEP...
browse() {
	local text
	text=$(TMPDIR=/tmp node "$BATS_TEST_DIRNAME/../viewers/report.mjs" "$@")
	mapfile -t lines <<<"$text"
}

# The first number in a text.
number() {
	grep -oE '[0-9][0-9,.]*' <<<"$1" | head -n 1 | tr -d ,
}

# bats test_tags=root,browser
@test "the report's table filters and sorts, and a picked event shows its arguments and stack" {
	tracectl record --events "$FUTEX" -o r.html -- futex_storm 1000
	browse r.html read '#row-count' count '#losses' count '#left-out' \
		type '#filter' cold_word read '#row-count' \
		type '#filter' 'val<100 !cold_path op=wake' read '#row-count' \
		click '#columns button' val click '#columns button' val click "$FIRST_ROW" '' read '#details dd' read '#details li' \
		press ArrowDown read '#details dd' \
		type '#filter' 'val=12' read '#row-count'
	equal "${lines[*]:0:3}" '1,000 rows 0 0'
	equal "${lines[3]}" '250 of 1,000 rows'
	equal "${lines[4]}" '75 of 1,000 rows'
	matches "${lines[5]}" '\(hot_word\)\|129 \(FUTEX_WAKE[^|]*\)\|99\|'
	matches "${lines[6]}" '\|wake futex_storm\|(descend futex_storm\|)+hot_path futex_storm\|storm '
	matches "${lines[7]}" '\|98\|'
	equal "${lines[8]}" '1 of 1,000 rows'
}

# bats test_tags=root,browser
@test "the report's flame graph searches and zooms" {
	tracectl record --events "$FUTEX" -o r.html -- futex_storm 1000
	browse r.html type '#search' hot_path read '#found' read .frame.found type '#search' descend read '#found' \
		click .frame cold_path read .frame click '#zoom-out' '' read .frame
	equal "${lines[0]}" '750 records, 75.0%'
	equal "${lines[1]}" hot_path
	equal "${lines[2]}" '1,000 records, 100.0%'
	matches "${lines[3]}" cold_path
	lacks "${lines[3]}" hot_path
	matches "${lines[4]}" hot_path
}

# bats test_tags=root,browser,timing
@test "a range or a thread chosen in the timeline narrows the flame graph and the table" {
	# Loading a locale makes futex calls.
	LC_ALL=C tracectl record --events "$FUTEX" -o r.html -- bash -c 'futex_storm 300; sleep 2; futex_storm 500'
	browse r.html count .lane drag 0 0.5 read '#row-count' read '#flame-total' click '#zoom-in' '' click '#reset' '' \
		drag 1 0.5 read '#row-count' read '#flame-total' click '#reset' '' \
		click '.lane button' futex_storm read '#row-count' read '#flame-total' point 0.01 read '#details h3'
	equal "${lines[0]}" 2
	equal "${lines[*]:1:2}" '300 rows 300 records'
	equal "${lines[*]:3:2}" '500 rows 500 records'
	equal "${lines[*]:5:2}" '300 rows 300 records'
	equal "${lines[7]}" "$FUTEX|Stack"
}

# bats test_tags=root,browser
@test "traced text stays text in the report and in Trace Event JSON" {
	local path=$'</script><!--<img src=x onerror=alert(1)>"\\\e\xff'
	# shellcheck disable=SC2016 # For the inner shell.
	tracectl record --events syscalls:sys_enter_openat -o r.html -o r.trace.json -- \
		bash -c 'printf %s "$1" >/proc/self/comm; true <"$2"; true' - '</script><b>x' "$path"
	browse r.html read '.lane button' read .frame type '#filter' onerror click "$FIRST_ROW" '' read '#details dd' count img count b
	matches "${lines[0]}" '^</script><b>x \('
	matches "${lines[1]}" '\|</script><b>x\|'
	matches "${lines[2]}" '\|</script><!--<img src=x onerror=alert\(1\)>"\\\\x1b\\xff\|'
	equal "${lines[*]:3}" '0 0'
	equal "$(jq -r '.traceEvents[] | select(.name == "thread_name").args.name' r.trace.json)" '</script><b>x'
}

# bats test_tags=root,browser,quiet,slow
@test "with a million events the report counts all, and says which rows it left out" {
	tracectl record --events "$FUTEX" --stacks fp --buffer-size 256M -o r.html -- futex_storm 1000000
	browse r.html read '#left-out' read '#row-count' type '#search' cold_path read '#found' \
		type '#filter' cold_word read '#row-count' type '#filter' '' drag 0 0.5 read '#row-count' read '#flame-total'
	matches "${lines[0]}" 'holds 100,000 of 1,000,000 events'
	equal "${lines[1]}" '100,000 rows; 900,000 more left out'
	equal "${lines[2]}" '250,000 records, 25.0%'
	between "$(number "${lines[3]}")" 24000 26000
	equal "$(($(number "${lines[4]}") + $(number "${lines[4]#*;}")))" "$(number "${lines[5]}")"
}

# bats test_tags=root,browser,quiet,slow
@test "the report's totals hold when many distinct stacks widen its steps of time" {
	tracectl record --events locks --stacks none --buffer-size 256M --group-by val -o r.html -- futex_storm 350000
	browse r.html read '#left-out' choose '#measure' "$FUTEX: records" read '#flame-total' \
		drag 0 0.5 read '#row-count' read '#flame-total'
	matches "${lines[0]}" '120,000 of 350,000 events: the longest'
	equal "${lines[1]}" '350,000 records'
	equal "$(($(number "${lines[2]}") + $(number "${lines[2]#*;}")))" "$(number "${lines[3]}")"
}

# bats test_tags=browser
@test "a profile without times has a flame graph that tells its losses, and no Trace Event JSON" {
	printf '# 7 records lost.\nmain;parse 30\nmain;<script>alert(1)</script> 10\n' >in.folded
	tracectl convert in.folded -o r.html
	browse r.html read '#losses' read .frame read '#flame-total' count '#timeline' count '#table'
	matches "${lines[0]}" '7 records lost'
	equal "${lines[1]}" 'all|main|parse|<script>alert(1)</script>'
	equal "${lines[*]:2}" '40 records 0 0'
	fails 2 'trace-event needs times' tracectl convert in.folded -o r.trace.json
	[[ ! -e r.trace.json ]]
}

# bats test_tags=root,browser
@test "a capture of nothing gives an empty report and an empty trace" {
	tracectl record --events "$FUTEX" -o r.html -o r.trace.json -- true
	browse r.html read '#row-count' read '#frames'
	equal "${lines[*]}" '0 rows Nothing of this is selected.'
	equal "$(jq -c .traceEvents r.trace.json)" '[]'
}

# bats test_tags=root
@test "Trace Event JSON has each record with its arguments and stack" {
	tracectl record --events "$FUTEX" -o r.trace.json -- futex_storm 1000
	equal "$(jq '[.traceEvents[] | select(.ph == "i").args.fields.val] == [range(1000)]' r.trace.json)" true
	equal "$(jq '[.traceEvents[].args | select(.decoded.uaddr == "cold_word" and (.stack | test("\ncold_path\n")))] | length' r.trace.json)" 250
}

# bats test_tags=root,browser
@test "both formats tell of lost records" {
	start_daemon
	hold bash -c 'echo ready; read -r; futex_storm 100000'
	tracectl start --events "$FUTEX" --buffer-size 128K --pid "$held"
	kill -STOP "$daemon"
	release
	kill -CONT "$daemon"
	tracectl stop
	tracectl fetch last -o r.html -o r.trace.json
	browse r.html read '#losses' read '#flame-total'
	equal "$(($(number "${lines[0]}") + $(number "${lines[1]}")))" 100000
	matches "$(jq -r '.traceEvents[] | select(.cat == "loss").name' r.trace.json)" 'records lost'
}

# bats test_tags=root,browser,quiet,slow
@test "calls and waits have the durations that the workload measured" {
	tracectl record --events locks,off-cpu,cpu-clock --group-by uaddr -o r.html -o r.trace.json -- two_locks 50 >measured
	local wait_ms
	wait_ms=$(awk '/slow_lock/ { print $2 / 1e6 }' measured)
	# The workload's clock runs around the calls, and so also while it waits for a CPU outside them.
	near() { between "$1" "$(jq -n "$wait_ms * 0.8")" "$(jq -n "$wait_ms * 1.01")"; }
	near "$(jq '[.traceEvents[] | select(.ph == "X" and .name == "futex" and .args.decoded.uaddr == "slow_lock" and .args.fields.op == 128).dur] | add / 1000' r.trace.json)"
	equal "$(jq '[.traceEvents[] | select(.cat == "syscalls:sys_exit_futex")] | length' r.trace.json)" 0

	browse r.html read '#measure option:checked' choose '#measure' "$FUTEX: time" type '#search' update_index read '#found' \
		read .frame type '#filter' 'slow_lock op=wait duration>1us' click '#columns button' Duration \
		click "$FIRST_ROW" '' read '#details'
	equal "${lines[0]}" wall-clock
	near "$(awk '{ print $2 == "s," ? $1 * 1000 : $1 }' <<<"${lines[1]}")"
	matches "${lines[2]}" '\|uaddr=slow_lock\|'
	matches "${lines[3]}" 'waiter \([0-9]+\) at [0-9.]+ s for [0-9.]+ m?s.*slow_lock.*update_index'
}

# bats test_tags=root,browser
@test "both formats show marks" {
	tracectl record --events "$FUTEX" -o r.html -o r.trace.json -- bash -c 'futex_storm 10; tracectl mark warm; futex_storm 10'
	browse r.html read '#ticks .mark'
	equal "${lines[0]}" warm
	equal "$(jq -r '.traceEvents[] | select(.cat == "mark").name' r.trace.json)" warm
}

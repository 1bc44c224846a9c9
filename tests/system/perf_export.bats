#!/usr/bin/env bats
# Sessions as perf.data, read by perf.
# bats file_tags=importer
load imports

# Times count from the first sample.
from_start() {
	awk 'NR == 1 { start = $4 } { $4 = sprintf("%.0f", $4 - start); print }'
}

# Usage: perf_agrees SESSION EXPORT WORKLOAD
perf_agrees() {
	our_samples "$1" "$3" | from_start >expected
	between "$(wc -l <expected)" 50 1000000
	perf_samples "$2" "$3" | from_start | diff expected -
}

# bats test_tags=root
@test "perf script gives the session's events, threads, times and stacks, already unwound" {
	tracectl record --events "$FUTEX" --stacks dwarf -o s.tracectl -o s.data -- futex_storm.nofp 100 2
	perf_agrees s.tracectl s.data futex_storm.nofp
	equal "$(perf_script s.data -G -F trace | sed -n 's/.* val: \(0x[0-9a-f]*\).*/\1/p' | while read -r value; do echo $((value)); done | jq -sc .)" \
		"$(rows s.tracectl 'map(.fields.val)')"
	equal "$(rows s.data 'map(del(.time_ns))')" "$(rows s.tracectl 'map(del(.time_ns))')"
}

# bats test_tags=root,timing
@test "perf script names the kernel's frames, and prints a tracepoint by the kernel's own format" {
	tracectl record --events sched:sched_switch --filter 'prev_comm == "ticker"' -o s.tracectl -o s.data -- ticker 1000 0 60
	perf_agrees s.tracectl s.data ticker
	priority=$((120 + $(nice)))
	matches "$(perf_script s.data -G)" "prev_comm=ticker prev_pid=[0-9]+ prev_prio=$priority prev_state=S ==>|ticker:[0-9]+ \[$priority\] S ==>"
}

# bats test_tags=root
@test "perf report has the samples' shares" {
	tracectl record -o s.tracectl -o s.data -- cpu_split 300
	share=$(tracectl convert s.tracectl --format folded -o - | awk '{ all += $NF } /;heavy[; ]/ { heavy += $NF } END { print 100 * heavy / all }')
	perf report -i s.data --stdio --children --sort symbol -g none >shares 2>errors
	between "$(awk -v share="$share" '$NF == "heavy" || $4 == "heavy" { print $1 - share }' shares)" -0.5 0.5
	equal "$(cat errors)" ''
}

# bats test_tags=root
@test "strings, probes and waits have fields that perf prints" {
	printf '/nowhere/late\0' >path
	tracectl record --events syscalls:sys_enter_unlinkat -o s.data -- arguments path
	matches "$(perf_script s.data -G)" 'sys_enter_unlinkat: dfd: 0xffffffffffffff9c, pathname: "/nowhere/plain", flag: 0x00000001'
	tracectl record --events usdt:probed:shop:sold -o s.data -- probed
	matches "$(perf_script s.data -G)" 'arg2=-7'
	tracectl record --events off-cpu -o s.tracectl -o s.data -- sleep 0.05
	equal "$(perf_script s.data -G -F period | jq -sc .)" "$(rows s.tracectl 'map(.duration_ns)')"
	equal "$(tracectl convert s.data --format folded -o - | total)" "$(rows s.tracectl 'map(.duration_ns) | add')"
}

# bats test_tags=root
@test "a file that was replaced while the session ran is not named by the other build" {
	compile storm futex_storm
	compile next futex_storm -O0
	tracectl record --events "$FUTEX" --stacks dwarf -o s.data -- sh -c './storm 4; sleep 1; mv next storm; ./storm 8'
	equal "$(perf_script s.data | grep -c ' main+')" 8
	equal "$(rows s.data 'map(select(.stack | index("main"))) | length')" 8
}

@test "a source without addresses, and a pipe, are refused" {
	fails 1 'perf.data needs addresses' tracectl convert "$MAKERS/script.txt" -o s.data
	[[ ! -e s.data ]]
	make_with perf_data little p.data
	fails 0 'cannot go into a pipe' bash -c 'tracectl convert p.data --format perf -o - | cat'
}

#!/usr/bin/env bats
# `tracectl why` on other tools' traces.
# bats file_tags=importer
load imports

# Prints a thread's rows as milliseconds, the cause and the chain's tids. Usage: causes SOURCE TID
causes() {
	tracectl why "$1" --json --tid "$2" | jq -cs 'map([(.total_ns / 1e6 | round), .cause] + (.chain | map(.tid))) | sort | reverse'
}

@test "Perfetto's flags tell an interrupt from the thread that it interrupted" {
	make_with perfetto interrupted i.pftrace
	fails 0 '^$' causes i.pftrace 10
	equal "$output" '[[30,"interrupt",10,11],[19,"running",10],[18,"running",10,11],[2,"runnable",10,11],[1,"runnable",10]]'
	equal "$(tracectl table sched i.pftrace --json | jq -cs 'map(select(.wake) | [.tid, .wake, .waker_tid])')" '[[11,"interrupt",null],[10,"task",11]]'
}

@test "CTF's wakers are the threads that were running, unless a timer was" {
	/usr/bin/python3 "$BATS_TEST_DIRNAME/../makers/ctf_scheduler.py" kernel.ctf
	fails 0 'does not say which wake-ups came from interrupts' causes kernel.ctf 10
	equal "$output" '[[30,"timer",10,11],[19,"running",10],[18,"running",10,11],[2,"runnable",10,11],[1,"runnable",10]]'
}

@test "an ETL trace's threads are readied by others, or by a DPC" {
	make_with etl readied r.etl
	equal "$(causes r.etl 104)" '[[30,"interrupt",104,108],[18,"running",104,108],[17,"running",104],[2,"runnable",104,108],[1,"runnable",104]]'
}

# bats test_tags=root
@test "perf.data and its text have the chain, with their stacks" {
	for switches in --switch-events --no-switch-events; do
		perf record --no-buildid-cache --call-graph dwarf $switches -e sched:sched_switch,sched:sched_waking -o p.data -- stalls relay
		equal "$(tracectl why p.data --process client --json --limit 1 | jq -c '[(.chain | map(.comm)), (.chain[2].stack | index("slow_query") != null)]')" \
			'[["client","server","worker"],true]'
	done
	# On one CPU, the timer mostly interrupts a thread that is recorded. Where it hits another process, perf misses the wake.
	taskset -c 0 perf record --no-buildid-cache -g --switch-events -e sched:sched_switch,sched:sched_waking -o t.data -- blocked tcp 5 10000 >truth
	equal "$(tracectl why t.data --where 'comm == waiter' --json | jq -s 'any((.cause == "timer" or .cause == "unknown") and (.chain[1].stack | index("do_nanosleep")))')" true
	perf script -i t.data --show-switch-events -F comm,pid,tid,cpu,time,event,trace,ip,sym,dso >t.txt
	for source in t.data t.txt; do
		tracectl table sched $source --json >runs
		equal "$(jq -cs '[any(.waker == "bystander" and .comm == "server"), any(.comm == "waiter" and .waker == "server" and .wake == "task")]' runs)" '[false,true]'
	done
}

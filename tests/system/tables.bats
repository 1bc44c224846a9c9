#!/usr/bin/env bats
# The system tables, on our own captures, on perf's, and with the options that select.
# bats file_tags=importer
# shellcheck disable=SC2154 # `background` sets $last.
load imports

# Prints the nanoseconds that the rows of a process add up to. Usage: run_time SOURCE PROCESS [OPTION]...
run_time() {
	table_rows sched "$1" 'map(.duration_ns) | add' --process "$2" "${@:3}"
}

# What the kernel has counted, with the time that a hypervisor took: the scheduler's switches cannot tell that apart.
near_cpu_time() {
	between "$1" "$(($2 * 95 / 100))" "$(($2 * 105 / 100 + ($(stolen_ticks) - stolen + 1) * 10000000))"
}

stolen_ticks() {
	awk '$1 == "cpu" { print $9 }' /proc/stat
}

# A run whose start the kernel has left out may have begun as soon as the one before it ended. That doubt must be under 10 ms.
# shellcheck disable=SC2016 # The variable is jq's.
has_known_starts() {
	(($(table_rows sched "$1" '. as $runs | [range(1; length) | select($runs[.].clipped) |
		$runs[.].start_ns - $runs[. - 1].start_ns - $runs[. - 1].duration_ns] | add + 0' --process cpu_split) < 10000000))
}

record_cpu_split() {
	stolen=$(stolen_ticks)
	tracectl record --events "$1" --stacks none -o s.tracectl -- cpu_split 1000
}

# bats test_tags=root,quiet,slow
@test "the runs of a workload add up to its CPU time, with or without all the scheduler's events" {
	for events in 'sched:*' sched:sched_switch; do
		until_kernel_tells_all has_known_starts s.tracectl record_cpu_split "$events"
		near_cpu_time "$(run_time s.tracectl cpu_split)" 1000000000
		equal "$(table_rows sched s.tracectl 'map(.process) | unique - ["tracectl"]')" '["cpu_split"]'
	done
}

# bats test_tags=root,quiet
@test "so do those of many short threads and processes" {
	stolen=$(stolen_ticks)
	tracectl record --events 'sched:*' --stacks none -o s.tracectl -- /usr/bin/python3 -c 'import os, resource, subprocess, threading
threads = [threading.Thread(target=sum, args=[range(100000)]) for _ in range(200)]
for thread in threads:
    thread.start()
    subprocess.run("true")
for thread in threads:
    thread.join()
with open("used", "w") as out:
    print(round(sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)) * 1e9), file=out)
os._exit(0)'
	near_cpu_time "$(run_time s.tracectl python3,true)" "$(<used)"
}

# bats test_tags=root,quiet,slow
@test "a thread that was running before the capture, and a pause, clip their runs" {
	start_daemon
	background cpu_split 60000
	tracectl start --name s --pid "$last" --events 'sched:*' --stacks none
	sleep 0.3
	tracectl pause
	sleep 0.5
	tracectl resume
	sleep 0.3
	tracectl stop
	read -r pause resume < <(fact s '[.marks[].time_ns] | @tsv')
	# shellcheck disable=SC2016
	equal "$(tracectl table sched s --json | jq -cs --argjson pause "$pause" --argjson resume "$resume" \
		'[any(.start_ns < $pause), any(.start_ns >= $resume), any(.start_ns < $resume and .start_ns + .duration_ns > $pause)]')" '[true,true,false]'
}

# bats test_tags=root
@test "runs whose start is missing are marked, and counted in a warning" {
	tracectl record --events sched:sched_switch --filter 'prev_comm == "ticker"' --stacks none -o s.tracectl -- ticker 20000 0 20
	fails 0 'clipped [0-9]+ runs? whose start is not in the source' tracectl table sched s.tracectl --process ticker --json
	# Each switch but the first ends such a run, unless it follows the thread's exit, as no sleep does.
	between "$(grep -oP 'clipped \K[0-9]+' <<<"$stderr")" "$(rows s.tracectl 'length - 1' --where 'prev_state == 1')" "$(rows s.tracectl 'length - 1')"
	equal "$(jq -cs 'map(.clipped) | unique' <<<"$output")" '[true]'
}

# bats test_tags=root,timing
@test "a run has its waker, and the state that it ends in" {
	tracectl record --events 'sched:*' --stacks none -o s.tracectl -- two_locks 20
	equal "$(table_rows sched s.tracectl 'map(select(.comm == "waiter" and .waker == "two_locks")) | [length >= 20, all(.latency_ns >= 0), any(.end_state == "S")]')" \
		'[true,true,true]'
}

# bats test_tags=root,quiet,slow
@test "perf's switch records give runs, and a recording that lacks the way back says so" {
	stolen=$(stolen_ticks)
	perf_record -e cpu-clock --switch-events --sample-cpu -o s.data -- cpu_split 1000
	near_cpu_time "$(run_time s.data cpu_split)" 1000000000
	equal "$(tracectl table --list s.data --json | jq -r .table | xargs)" 'sched cpu-usage processes'
	perf_record -e sched:sched_switch -o t.data -- sh -c 'sleep 0.01; sleep 0.01; sleep 0.01'
	fails 0 "left out [0-9]+ runs whose end is not in the source; perf record sees a thread's runs with --switch-events" tracectl table sched t.data
}

# bats test_tags=root
@test "samples give a CPU's usage" {
	tracectl record -o s.tracectl -- cpu_split 1000
	between "$(table_rows cpu-usage s.tracectl 'map(.user_percent * .duration_ns / 100) | add')" 850000000 1150000000
	equal "$(table_rows cpu-usage s.tracectl 'map(.iowait_percent) | unique')" '[null]'
}

# bats test_tags=corpus
@test "a sample says its own mode where it lacks the kernel's frames, and a waiting .NET thread uses no CPU" {
	make_with perfetto user_stacks u.pftrace
	equal "$(table_rows cpu-usage u.pftrace 'map([.user_percent, .system_percent])')" '[[50,50]]'
	trace=$TRACECTL_CORPUS/nettrace/eventpipe-dotnetcore3.0-win-x64-objver4.nettrace
	fails 0 'only managed code counts' tracectl table cpu-usage "$trace" --json
	managed=$(tracectl events "$trace" --event cpu-sample --where 'type == "managed"' --json 2>/dev/null | wc -l)
	between "$(jq -s 'map(.user_percent * .duration_ns / 1e8) | add | round' <<<"$output")" 1 "$managed"
}

# bats test_tags=root
@test "processes have their parents, users, command lines and times, in a session and in perf.data" {
	tracectl record --events "$FUTEX",sched:sched_process_exit -o s.tracectl -- sh -c 'echo $$ >pid; setpriv --reuid 4321 sleep 0.5; true'
	equal "$(table_rows processes s.tracectl '.[] | [.process, .uid, .command_line]')" \
		'["sh",0,"sh -c echo $$ >pid; setpriv --reuid 4321 sleep 0.5; true"]
["sleep",4321,"sleep 0.5"]'
	perf_record -o s.data -- sh -c 'echo $$ >perf.pid; sleep 0.5; true'
	for pair in s.tracectl:pid s.data:perf.pid; do
		equal "$(table_rows processes "${pair%:*}" 'map(.parent_pid)' --process sleep)" "[$(<"${pair#*:}")]"
		between "$(table_rows processes "${pair%:*}" '.[0] | .end_ns - .start_ns' --process sleep)" 500000000 30000000000
	done
}

# bats test_tags=root
@test "system calls are slices, and the kernel's memory events are counters" {
	tracectl record --events syscalls,kmem:rss_stat --stacks none -o s.tracectl -- /usr/bin/python3 -c 'import os, time
memory = bytearray(b"x") * (64 << 20)
time.sleep(0.2)
os.access("/no/such/shop", os.R_OK)'
	equal "$(table_rows slices s.tracectl 'map([.name, .category, .args.ret])' --where 'args.filename == "/no/such/shop"')" '[["access","syscall",-2]]'
	between "$(table_rows slices s.tracectl '.[0].duration_ns' --where 'name == "clock_nanosleep"')" 190000000 30000000000
	between "$(table_rows counters s.tracectl 'map(.value) | max' --where 'name == "rss_anon"')" $((60 << 20)) $((100 << 20))
	equal "$(tracectl table --list s.tracectl --format csv | cut -d, -f1 | xargs)" 'table syscalls locks files slices counters processes'
}

@test "options select among rows, and a time range cuts them" {
	make_with perfetto sched s.pftrace
	runs='map([.start_ns / 1e6, .duration_ns / 1e6, .tid, .end_state, .priority, .waker_tid, .latency_ns])'
	equal "$(table_rows sched s.pftrace "$runs" --pid 10)" '[[0,10,10,"S",120,null,null],[10,30,11,"D",119,10,3000000],[50,50,10,"R+",120,null,2000000]]'
	equal "$(table_rows sched s.pftrace "$runs" --tid 11)" '[[10,30,11,"D",119,10,3000000]]'
	equal "$(table_rows sched s.pftrace 'map(.tid)' --where 'latency_ns > 2500000 || end_state == "R+"')" '[11,10]'
	equal "$(table_rows sched s.pftrace 'map([.start_ns / 1e6, .duration_ns / 1e6, .clipped])' --time-start 0.02 --time-end 0.06)" \
		'[[20,20,true],[40,10,false],[50,10,true]]'
	equal "$(tracectl table sched s.pftrace --limit 2 --format csv | sed -n '1p;$p')" \
		'start_ns,duration_ns,cpu,pid,tid,process,comm,end_state,priority,waker_tid,waker,latency_ns,clipped,wake
10000000,30000000,0,10,11,shop,till,D,119,10,shop,3000000,false,'
	equal "$(tracectl table sched s.pftrace --tid 11 | tail -n 1 | xargs)" '0.010000 30.00 ms 0 10 11 till D 119 10 shop 3.00 ms -'
	fails 0 'nothing is selected: --pid left out the last 5' tracectl table sched s.pftrace --pid 99
}

@test "a CPU's frequency lasts through its idle states, and a forked process has its parent's user" {
	make_with perfetto kernel k.pftrace
	equal "$(table_rows cpu-frequency k.pftrace 'map([.duration_ns / 1e6, .cpu, .change, .frequency_khz, .idle, .idle_state])' 2>/dev/null)" \
		'[[2,1,"frequency",800000,null,null],[3,1,"idle",800000,true,2],[15,1,"idle",800000,false,null],[0,1,"frequency",900000,false,null]]'
	equal "$(table_rows processes k.pftrace '.[1:] | map([.pid, .parent_pid, .uid, .start_ns, .end_ns, .process])' 2>/dev/null)" \
		'[[10,1,1000,null,null,"shop"],[20,10,1000,6000000,15000000,"clerk"]]'
	equal "$(table_rows log k.pftrace 'map([.buffer, .message])' 2>/dev/null)" '[["kernel","disk is full"]]'
}

@test "a table that the source lacks, and options that do not suit one, are refused by name" {
	make_with perfetto sched s.pftrace
	equal "$(tracectl table --list s.pftrace --json | jq -r .table | xargs)" 'sched processes'
	fails 1 "it has nothing for the table log, which needs.*table --list" tracectl table log s.pftrace
	fails 2 "no field 'next_pid'.*sched has start_ns" tracectl table sched s.pftrace --where 'next_pid == 1'
	fails 2 '--by is for tables that add up' tracectl table sched s.pftrace --by cpu
	fails 2 '--list takes a source' tracectl table --list sched s.pftrace
	fails 2 'an argument is missing' tracectl table sched
	fails 2 'no such table' tracectl table shed s.pftrace
}

# bats test_tags=root
@test "every table adds its rows up by --group-by" {
	tracectl record --events locks,cpu-clock,sched:sched_switch,sched:sched_waking,kmem:rss_stat -o s.tracectl -- two_locks 10
	for table in sched slices counters cpu-usage; do
		echo "$table"
		listed=$(table_rows "$table" s.tracectl 'group_by(.pid) | map([(.[0].pid | tostring), length, (map(.duration_ns) | add)]) | sort')
		matches "$listed" '^\[\["'
		equal "$(table_rows "$table" s.tracectl 'map([.pid, .rows, .total_ns]) | sort' --group-by pid)" "$listed"
	done
	equal "$(table_rows sched s.tracectl 'map([.comm, .max_ns]) | sort' --group-by comm --where 'clipped == 0')" \
		"$(table_rows sched s.tracectl 'group_by(.comm) | map([.[0].comm, (map(.duration_ns) | max)])' --where 'clipped == 0')"
	equal "$(table_rows processes s.tracectl . --group-by process)" '[{"process":"two_locks","rows":1}]'
	equal "$(table_rows locks s.tracectl 'map(select(.lock == "slow_lock") | [.comm, .waits, .wait_ns])' --group-by comm)" \
		"$(table_rows locks s.tracectl 'map(select(.lock == "slow_lock") | ["waiter", .waits, .wait_ns])')"
}

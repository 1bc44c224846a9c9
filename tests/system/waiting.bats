#!/usr/bin/env bats
# The time in system calls, waits for locks, and time off the CPU.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Usage: table NAME SOURCE JQ-FILTER [OPTION]...; the filter gets all rows as one array.
table() {
	tracectl table "$1" "$2" --json "${@:4}" | jq -crs "$3"
}

printed() {
	awk -v name="$1" '$1 == name { print $2 }' said
}

# bats test_tags=quiet,slow
@test "table locks has two_locks' waits, with who waited and who released" {
	start_daemon
	tracectl record --events locks -- two_locks 100 >said
	equal "$(table locks last '.[:2] | map([.lock, .kind])')" '[["slow_lock","mutex"],["quick_lock","mutex"]]'
	near "$(table locks last '.[0].wait_ns')" "$(printed slow_lock_wait_ns)" 5
	near "$(table locks last '.[1].wait_ns')" "$(printed quick_lock_wait_ns)" 5
	matches "$(table locks last '.[:2][] | .waiting_stack + .releasing_stack | join(" ")' | xargs)" ' update_index waiter .* hold main .* bump_counter waiter .* hold main '
	equal "$(table locks last '.[0] | .p50_ns <= .p99_ns and .p99_ns <= .max_ns and .max_ns < .wait_ns')" true
	matches "$(tracectl table locks last | sed -n 2p)" '^slow_lock +mutex +[0-9]+ +[0-9.]+ m?s .* update_index < waiter.* hold < main'
	matches "$(table locks last '.[0] | [.lock] + .releasing_stack | join(" ")' --releasers)" '^slow_lock .* hold main'
	matches "$(tracectl table locks last --format csv | head -n 2 | xargs)" '^lock,kind,waits,wait_ns,p50_ns,p99_ns,max_ns,eagain,.* slow_lock,mutex,'
}

# bats test_tags=quiet,slow
@test "off-cpu gives the same waits" {
	tracectl record --events off-cpu -o off.folded -o off.pb.gz -- two_locks.nofp 100 >said
	near "$(total ';update_index;' <off.folded)" "$(printed slow_lock_wait_ns)" 10
	near "$(total ';bump_counter;' <off.folded)" "$(printed quick_lock_wait_ns)" 10
	matches "$(pprof -top off.pb.gz)" 'Type: delay'
	matches "$(grep update_index off.folded | grep futex | head -n 1)" ';start_thread;waiter;update_index;pthread_mutex_lock;.*;__schedule [0-9]+$'
}

# bats test_tags=quiet,slow
@test "sysbench's lock comes first, and not its start barrier" {
	tracectl record --events locks --buffer-size 64M -o s.tracectl -- sysbench threads --threads=8 --thread-locks=1 --time=1 run
	matches "$(table locks s.tracectl '.[0] | "\(.kind) \(.lock)"')" '^mutex sysbench\+0x[0-9a-f]+$'
	between "$(table locks s.tracectl '.[0].waits')" 100 100000000
	between "$(table locks s.tracectl 'map(select(.kind == "condition" and (.lock | test("sb_barrier_wait")))) | length')" 1 2
}

@test "idle waits come after contention, heap locks go by their site, and EAGAIN is apart" {
	# With libc's debug symbols, and without.
	for hide in true 'mount -t tmpfs tmpfs /usr/lib/debug'; do
		unshare --mount sh -c "$hide; tracectl record --events locks -o w.tracectl -- waits; tracectl table locks w.tracectl --json" >locks
		site="bucket_user (waits.c:$(($(grep -n -m1 'pthread_mutex_lock(&buckets' "$WORKLOAD_SOURCES/waits.c" | cut -d: -f1))))"
		equal "$(jq -crs '.[:2] | map(.lock) | unique[]' locks)" "$site"
		equal "$(jq -crs 'map(select(.wait_ns > 150e6 and .kind != "mutex") | "\(.kind) \(.lock | sub("[+ ].*"; ""))") | sort | join(",")' locks)" \
			"barrier finish_line,condition work_arrived,join run_mixed,semaphore tickets"
		equal "$(jq -c 'select(.lock == "table+0x40") | [.waits, .wait_ns, .eagain]' locks)" '[0,0,3]'
	done
	equal "$(table locks w.tracectl '.[0] | [.lock, .locks]' --by site)" "[\"$site\",2]"
}

# bats test_tags=timing
@test "Python's lock comes first, and Rust's goes by the program's own line" {
	tracectl record --events locks -o p.tracectl -- /usr/bin/python3 -c '
import threading, time
lock = threading.Lock()
def work():
    for _ in range(10):
        with lock: time.sleep(0.01)
        time.sleep(0.002)
for _ in range(3): threading.Thread(target=work).start()'
	equal "$(table locks p.tracectl '.[0] | [.kind, .wait_ns > 1e8]')" '["semaphore",true]'
	cat >own.rs <<-'EOF'
		fn main() {
		    let lock = std::sync::Arc::new(std::sync::Mutex::new(0));
		    let (guard, other) = (lock.lock().unwrap(), lock.clone());
		    let waiter = std::thread::spawn(move || *other.lock().unwrap() += 1);
		    std::thread::sleep(std::time::Duration::from_millis(300));
		    drop(guard);
		    waiter.join().unwrap();
		}
	EOF
	MAKEFLAGS='' rustc -O -g own.rs
	tracectl record --events locks -o r.tracectl -- ./own
	matches "$(tracectl table locks r.tracectl | sed -n 2p)" '^own::main::[^ ]+ \(own.rs:4\) +mutex .* own::main::[^ ]+ < '
}

# bats test_tags=timing
@test "a wait in futex_waitv belongs to the word that ended it" {
	tracectl record --events locks -o v.tracectl -- waits vector
	matches "$(table locks v.tracectl '.[] | select(.lock == "table+0x4") | [.waits] + .waiting_stack + .releasing_stack | join(" ")')" '^1 .*wait_for_either.* wake_second'
}

@test "a call's rows have its duration and result, and profiles its delay" {
	tracectl record --events 'syscalls:sys_*_clock_nanosleep' -o n.tracectl -o n.pb.gz -o n.folded -o n.json -- sleep 0.2
	equal "$(rows n.tracectl '[.[1].time_ns - .[0].time_ns, .[].duration_ns] | unique | length')" 1
	equal "$(rows n.tracectl 'map(.fields.ret)')" '[0,0]'
	duration=$(rows n.tracectl '.[0].duration_ns')
	between "$duration" 200000000 20000000000
	equal "$(total <n.folded) $(jq '.profiles[0].endValue' n.json)" "$duration $duration"
	matches "$(pprof -top -unit=ns n.pb.gz)" "Type: delay.* of ${duration}ns total"
	equal "$(tracectl convert n.tracectl --counts --format folded -o - | total)" 2
}

# bats test_tags=quiet,slow
@test "table syscalls has strace's counts, and a sleep does not top it" {
	strace -f -c -o counted -- sh -c 'sleep 0.5; futex_storm 20000; cat /nowhere; true'
	tracectl record --events syscalls -o s.tracectl -- sh -c 'sleep 0.5; futex_storm 20000; cat /nowhere; true'
	for call in futex openat clock_nanosleep mmap; do
		equal "$call $(table syscalls s.tracectl ".[] | select(.syscall == \"$call\") | \"\(.calls) \(.errors)\"")" \
			"$(awk -v call="$call" '$NF == call { print call, $4, NF == 6 ? $5 : 0 }' counted)"
	done
	equal "$(table syscalls s.tracectl 'map(.syscall) | index("futex") < index("clock_nanosleep")')" true
	equal "$(table syscalls s.tracectl '.[] | select(.syscall == "clock_nanosleep") | .blocked_ns > 0.9 * .total_ns and .on_cpu_ns + .blocked_ns == .total_ns')" true
	equal "$(table syscalls s.tracectl '.[] | select(.syscall == "futex" and .comm == "futex_storm") | [.calls, .p50_ns, .p99_ns, .max_ns]' --by thread)" \
		"$(rows s.tracectl 'map(.duration_ns) | sort | [length, .[9999], .[19799], .[-1]]' --event "$FUTEX" --process futex_storm)"
	matches "$(tracectl top s.tracectl --where 'event ~ *sleep' --by thread)" '100.0% .* sleep$'
}

# bats test_tags=timing
@test "a call or a wait that is open at either end is clipped or counted" {
	start_daemon
	hold bash -c 'echo ready; read -r; echo again; read -r'
	eventually grep -q '^State:.S' "/proc/$held/status"
	tracectl start --events 'syscalls:sys_*_read,off-cpu' --pid "$held"
	sleep 0.1
	echo >gate
	eventually grep -q again held.out
	eventually grep -q '^State:.S' "/proc/$held/status"
	sleep 0.1
	tracectl stop
	equal "$(rows last '[.[0].duration_ns, .[-1].clipped, .[-1].fields.ret, .[-1].duration_ns >= 1e8]' --event '*_read')" '[null,true,null,true]'
	equal "$(fact last '[.clipped_calls, .unpaired_calls]')" '[1,1]'
	equal "$(rows last '[first, last] | map([.clipped, .decoded.state, .duration_ns >= 1e8])' --event off-cpu)" '[[true,"S",true],[true,"S",true]]'
}

# bats test_tags=timing
@test "a loss never joins the enter of one call to the exit of another" {
	start_daemon
	hold bash -c 'echo ready; read -r; futex_storm 300000'
	tracectl start --events locks --stacks none --buffer-size 128K --pid "$held"
	echo >gate
	while grep -qs '^State:.[RS]' "/proc/$held/status"; do
		freeze_daemon
		sleep 0.02
		kill -CONT "$daemon"
		sleep 0.005
	done
	tracectl stop
	equal "$(fact last '[.records + .lost, .lost > 0]')" '[600000,true]'
	# Between two enters whose numbers are not consecutive, there was a loss. An exit's own duration is the truth.
	equal "$(tracectl events last --format csv --fields val | awk -F, '
		/sys_enter/ { start = $1; duration = $8 }
		/sys_exit/ { if (duration != "" && (duration != $8 || $1 - start != duration)) wrong++; paired += duration != ""; duration = "" }
		END { print wrong + 0, (paired > 100) }')" '0 1'
}

# bats test_tags=timing
@test "--min-wait leaves short waits out, and counts them" {
	tracectl record --events off-cpu --min-wait 100ms -o m.tracectl -- sh -c 'two_locks 2; exec sleep 0.2'
	equal "$(rows m.tracectl '[(map(.duration_ns) | min >= 1e8), .[-1].comm]')" '[true,"sleep"]'
	between "$(fact m.tracectl .filtered)" 4 100000
}

# bats test_tags=quiet,slow
@test "with cpu-clock, off-cpu gives a wall-clock profile" {
	tracectl record --events cpu-clock,off-cpu -o w.tracectl -o w.json -o w.pb.gz -o w.folded -- /usr/bin/python3 -c '
import time
while time.process_time() < 0.5: pass
time.sleep(0.5)'
	span=$(rows w.tracectl '.[-1].time_ns - .[0].time_ns')
	matches "$(jq -r '.profiles[0].name' w.json)" ': wall-clock$'
	near "$(jq '.profiles[0].endValue' w.json)" "$span" 15
	equal "$(total <w.folded)" "$(jq '.profiles[0].endValue' w.json)"
	matches "$(pprof -top -sample_index=wall -unit=ns w.pb.gz)" " of $(total <w.folded)ns total"
	between $((100 * $(total '^python3;python3;_start;' <w.folded) / $(total <w.folded))) 95 100
}

@test "a table that the capture cannot give says what to capture" {
	record_markers -- futex_storm 1
	fails 1 'capture with --events locks' tracectl table locks m.tracectl
	fails 1 'capture with --events syscalls' tracectl table syscalls m.tracectl
	fails 2 "no such table: 'lock' is not one of syscalls, locks" tracectl table lock m.tracectl
}

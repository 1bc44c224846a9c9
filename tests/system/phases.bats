#!/usr/bin/env bats
# Pausing, marks, and probes in user code.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# bats test_tags=root
@test "a script that record runs pauses and resumes it" {
	tracectl record --paused --events "$FUTEX,cpu-clock" -o p.folded -o p.tracectl -- sh -c '
		futex_storm 7; cpu_split 200 100; tracectl resume; futex_storm 100; cpu_split 200 0; tracectl pause; tracectl pause
		futex_storm 7; cpu_split 200 100; tracectl resume; futex_storm 20'
	equal "$(total "^futex_storm;.*;$FUTEX" <p.folded)" 120
	equal "$(total ';heavy;burn;mix' <p.folded)" 0
	between "$(total ';light;' <p.folded)" 150 400
	equal "$(fact p.tracectl '.marks | map(.kind) | join(" ")')" 'pause resume pause resume'
}

# bats test_tags=root,timing
@test "--delay captures nothing until its time has passed" {
	start_daemon
	hold bash -c 'echo ready; read -r; futex_storm 5'
	tracectl start --name later --events "$FUTEX" --delay 1h --pid "$held"
	tracectl start --name soon --events "$FUTEX" --delay 200ms --pid "$held"
	eventually sh -c 'tracectl list --json | jq -e ".[1].paused == false"'
	matches "$(tracectl list)" 'later +paused .*soon +running'
	release
	equal "$(fact later .records) $(fact soon .records)" '0 5'
	between "$(fact soon '.marks[1].time_ns')" 190000000 60000000000
	fails 1 '2 sessions of yours are running' tracectl mark x
	tracectl mark x --session soon
	fails 2 'without a comma' tracectl mark a,b --session soon
	tracectl stop soon
	fails 1 "'soon' has stopped" tracectl resume --session soon
}

# bats test_tags=root
@test "a call across a pause is clipped there, and not joined to a later exit" {
	start_daemon
	hold bash -c 'echo ready; read -r; echo one; read -r; echo two; read -r'
	blocked_after() {
		grep -q "$1" held.out && grep -q '^State:.S' "/proc/$held/status"
	}
	tracectl start --events 'syscalls:sys_*_read' --pid "$held"
	echo >gate
	eventually blocked_after one
	tracectl pause
	echo >gate
	eventually blocked_after two
	tracectl resume
	release
	tracectl stop
	equal "$(rows last '.[-2:] | [.[0].clipped, .[0].time_ns + .[0].duration_ns, .[1].duration_ns]')" "[true,$(fact last '.marks[0].time_ns'),null]"
}

# bats test_tags=root
@test "--between selects by each source's own marks, in every round" {
	tracectl record --events "$FUTEX" -o a.tracectl -- sh -c 'futex_storm 9; tracectl mark warm; futex_storm 40; tracectl mark done; futex_storm 9'
	tracectl record --events "$FUTEX" -o b.tracectl -- sh -c 'sleep 0.2; for round in 1 2; do tracectl mark warm; futex_storm 40; tracectl mark done; futex_storm 9; done'
	equal "$(rows a.tracectl length --between warm,done --process futex_storm) $(rows b.tracectl length --between 'warm, done' --process futex_storm)" '40 80'
	equal "$(tracectl diff a.tracectl b.tracectl --between warm,done --json | jq -c 'select(.function == "hot_path") | [.base, .new]')" '[30,60]'
	fails 1 "no mark 'done' with a mark 'warm' after it; in order, its marks are warm, done" tracectl events a.tracectl --between done,warm
	matches "$(tracectl info a.tracectl)" '[0-9]s  warm.*[0-9]s  done'
}

# bats test_tags=root,timing
@test "a wait counts only with its part between the marks" {
	tracectl record --events off-cpu -o w.tracectl -- sh -c 'sleep 600 & sleep 0.3; tracectl mark a; sleep 0.1; tracectl mark b; kill $!; wait'
	equal "$(tracectl top w.tracectl --between a,b --process sleep --by process --json | jq -s '.[0].total')" "$(fact w.tracectl '.marks[1].time_ns - .marks[0].time_ns')"
}

# bats test_tags=root,timing
@test "a call that began before the selected time counts with its part inside" {
	tracectl record --events 'syscalls:sys_*_clock_nanosleep' -o n.tracectl -- sleep 0.3
	start=$(rows n.tracectl '.[0].time_ns + 100000000')
	window=(--time-start "${start}ns" --time-end "$((start + 50000000))ns")
	equal "$(tracectl table syscalls n.tracectl "${window[@]}" --json | jq .total_ns)" 50000000
	equal "$(rows n.tracectl length "${window[@]}")" 0
}

# bats test_tags=root
@test "a uprobe has the function's arguments, by their names and types, and its stack" {
	cp "$(command -v probed.nofp)" shop
	fails 0 "argument 'discount' cannot be captured" tracectl record --events uprobe:./shop:sell --filter 'item != pear' -o u.tracectl -- ./shop
	equal "$(rows u.tracectl 'map([.fields.item, .fields.count, .fields.shelf, .decoded.store])')" '[["apple",-3,0,"stock"],["plum",5,2,"stock"]]'
	matches "$(rows u.tracectl '.[0] | [.event] + .stack | join(" ")')" '^uprobe:./shop:sell sell main '
}

# bats test_tags=root
@test "a uprobe without debug information has the argument registers, and C++ is found by its plain name" {
	objcopy --strip-debug "$(command -v futex_storm)" storm
	tracectl record --events uprobe:storm:wake -o u.tracectl -- ./storm 3
	equal "$(rows u.tracectl 'map(.fields.arg1)')" '[0,1,2]'
	printf 'namespace shop { __attribute__((noinline)) int weigh(int grams) { return grams; } }\nint main() { return shop::weigh(-5) + 5; }\n' >shop.cc
	g++ -g shop.cc -o shop
	tracectl record --events uprobe:./shop:shop::weigh -o u.tracectl -- ./shop
	equal "$(rows u.tracectl 'map(.fields)')" '[{"grams":-5}]'
}

# bats test_tags=root
@test "an overload is chosen by its signature, and Go's arguments come from Go's registers" {
	printf 'int add(int a) { return a; }\nint add(int a, long b) { return a + b; }\nint main() { return add(1) + add(2, -3); }\n' >add.cc
	g++ -g add.cc -o add
	tracectl record --events 'uprobe:./add:add(int, long), sched:sched_process_fork' -o u.tracectl -- ./add
	equal "$(rows u.tracectl 'map(.fields)')" '[{"a":2,"b":-3}]'
	fails 0 'argument registers.*several functions' tracectl record --events uprobe:./add:add -o u.tracectl -- ./add
	printf 'package main\n//go:noinline\nfunc add(a, b int) int { return a + b }\nfunc main() { println(add(111, 222)) }\n' >main.go
	HOME=$PWD go build -o gopher main.go
	tracectl record --events uprobe:./gopher:main.add -o u.tracectl -- ./gopher
	equal "$(rows u.tracectl '.[0].fields | [.arg0, .arg1]')" '[111,222]'
}

# bats test_tags=root
@test "a USDT probe has its arguments from registers, memory and constants, and sets its semaphore" {
	for level in -O0 -O2; do
		compile shop probed "$level"
		tracectl record --events usdt:./shop:shop:sold -o u.tracectl -- ./shop
		equal "$(rows u.tracectl 'map([.fields[]])')" '[[-3,5000000000,-7,42],[4,5000000000,300,42],[5,5000000000,9,42]]'
	done
}

@test "a probe that is not there is refused with what there is" {
	cp "$(command -v probed)" shop
	echo text >notes
	fails 1 "no function 'sel'; did you mean 'sell'" tracectl start --events uprobe:./shop:sel --pid $$
	fails 1 "no USDT probe 'shop:bought'; it has shop:sold" tracectl start --events usdt:./shop:shop:bought --pid $$
	fails 1 'notes: it is not an ELF file' tracectl start --events uprobe:./notes:main --pid $$
	fails 1 'cannot open ./absent: No such file' tracectl start --events uprobe:./absent:main --pid $$
	fails 2 "'usdt:./shop:sold' is not usdt:PATH:PROVIDER:NAME" tracectl start --events usdt:./shop:sold --pid $$
}

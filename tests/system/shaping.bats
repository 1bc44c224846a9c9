#!/usr/bin/env bats
# The options that select and shape, and what the profiles carry.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Two storms of 400 calls, a pause, then a copy under another name with two threads of 40 calls.
record_storms() {
	mkdir -p tools
	cp "$(command -v futex_storm)" tools/other
	tracectl record --name storms --events "$FUTEX,syscalls:sys_enter_exit_group" -o s.tracectl -- sh -c 'futex_storm 400; futex_storm 400; sleep 0.2; tools/other 40 2'
}

shaped() {
	tracectl convert s.tracectl --format folded -o - "$@"
}

wakes() {
	shaped "$@" | total ';wake;'
}

@test "--process, --pid, --tid and --event select" {
	record_storms
	equal "$(wakes --process FUTEX_storm)" 800
	equal "$(wakes --process /tools/)" 80
	equal "$(wakes --process 'other, futex_storm')" 880
	equal "$(wakes --process '*')" 880
	equal "$(wakes --pid "$(rows s.tracectl '.[0].pid')")" 400
	equal "$(wakes --tid "$(rows s.tracectl 'map(select(.pid != .tid))[0].tid')")" 40
	equal "$(shaped --event '*exit_group' | total)" 5
	equal "$(shaped --event sys_enter_futex --process futex_storm | total)" 800
}

@test "--time-start and --time-end select, and pprof's time and duration follow" {
	record_storms
	start=$(rows s.tracectl 'map(select(.comm == "other"))[0].time_ns')ns
	equal "$(wakes --time-start "$start")" 80
	equal "$(wakes --time-end "$start")" 800
	first_us=$(rows s.tracectl '.[0].time_ns / 1000 | floor')
	tracectl convert s.tracectl --time-start "${first_us}us" --time-end "$((first_us + 200000))us" -o s.pb.gz
	pprof -raw s.pb.gz >raw
	matches "$(cat raw)" 'Duration: 200'
	equal "$(date -u -d "$(sed -n 's/^Time: \(.*\) [A-Z]*$/\1/p' raw)" +%s%6N)" $(($(date -u -d "$(fact s.tracectl .start_time)" +%s%6N) + first_us))
}

@test "a selection applies to every format" {
	record_storms
	tracectl convert s.tracectl --process futex_storm --event "$FUTEX" -o o.pb.gz -o o.json -o o.tracectl -o o.jsonl -o o.folded
	matches "$(pprof -top o.pb.gz)" 'of 800 total'
	equal "$(jq '[.profiles[].weights[]] | add' o.json)" 800
	equal "$(fact o.tracectl '[.records, .lost]')" '[800,0]'
	tracectl events o.tracectl --json | cmp - o.jsonl
	tracectl convert o.tracectl --format folded -o - | cmp - o.folded
}

@test "namesakes merge unless --ids keeps them apart" {
	record_storms
	roots() {
		shaped "$@" | grep ';wake;' | cut -d';' -f1,2 | sort -u
	}
	equal "$(roots | xargs)" 'futex_storm;futex_storm other;other'
	equal "$(roots --ids process | grep -cE '^[a-z_]+ \([0-9]+\);[a-z_]+$')" 3
	equal "$(roots --ids thread | grep -cE '^[a-z_]+ \([0-9]+\);[a-z_]+ \([0-9]+\)$')" 4
}

@test "--split-processes tells a browser's processes apart by their command lines" {
	cp "$(command -v cpu_split)" chrome
	tracectl record -o s.tracectl -- sh -c './chrome 200; ./chrome 200 75 --type=renderer --lang=en
		./chrome 200 75 "--type=utility --utility-sub-type=network.mojom.NetworkService"'
	equal "$(shaped | grep ';light;' | cut -d';' -f1 | sort -u)" chrome
	equal "$(shaped --split-processes | grep ';light;' | cut -d';' -f1 | sort -u | paste -sd,)" \
		'chrome,chrome (renderer),chrome (utility: network.mojom.NetworkService)'
}

@test "--no-symbols gives offsets, and --strip-source-prefix shortens paths" {
	record_storms
	matches "$(shaped --no-symbols --process other --event "$FUTEX" | tail -n 1)" '^other;other;([a-z.0-9]+\+0x[0-9a-f]+;)+libc.so.6\+0x[0-9a-f]+ [0-9]+$'
	tracectl convert s.tracectl --strip-source-prefix '.*/tests/' -o s.json -o s.pb.gz
	equal "$(jq -r '[.shared.frames[] | select(.name == "wake") | .file] | unique[]' s.json)" workloads/futex_storm.c
	matches "$(pprof -top -lines s.pb.gz)" ' wake workloads/futex_storm.c:[0-9]+'
}

@test "an empty selection says why, and writes no profile" {
	record_storms
	fails 1 'nothing is selected: --process left out the last [0-9]+ records; there are records of futex_storm, ' tracectl convert s.tracectl --process nginx -o e.json
	fails 1 'nothing is selected: --time-start and --time-end .*the source lasts [0-9.]+s' tracectl convert s.tracectl --time-start 3600 -o e.json
	fails 1 "no event 'cpu-clock' in it; it has records of $FUTEX" tracectl convert s.tracectl --event cpu-clock -o e.json
	fails 0 'nothing is selected: --pid .* [0-9]+ \(futex_storm\)' tracectl events s.tracectl --pid 1
	[[ ! -e e.json ]]
	fails 0 'there are no records' tracectl record --events syscalls:sys_enter_reboot -o e.pb.gz -- true
	matches "$(pprof -raw e.pb.gz)" 'sys_enter_reboot/count'
}

@test "pprof has a type per event and weight, the period, build ids, and comments" {
	tracectl record --name both --events "cpu-clock,$FUTEX" --freq 500 -o b.pb.gz -- futex_storm 200000 2
	pprof -raw b.pb.gz >raw
	grep -x "cpu-clock/count cpu/nanoseconds\[dflt\] $FUTEX/count" raw
	grep -x 'Period: 2000000' raw
	grep "/futex_storm $(build_id "$(command -v futex_storm)") " raw
	pprof -comments b.pb.gz >comments
	matches "$(cat comments)" '^Source: both, of process [0-9]+.*Wall time: [0-9.]+s from 20.*Losses: '
	equal "$(grep -c 'CPU time of thread futex_storm' comments)" 2
	equal "$(sed -n 's/.*CPU time of process futex_storm .*: \([0-9]*\)\.000 ms/\1/p' comments)" \
		"$(pprof -top -unit=ms b.pb.gz | sed -n 's/.* of \([0-9]*\)ms total/\1/p')"
}

@test "Speedscope has a profile per thread and event, in order of time, with runs merged" {
	record_storms
	tracectl convert s.tracectl --event "$FUTEX" --process futex_storm -o s.json
	equal "$(jq -c '[.profiles[] | [.endValue, (.samples | length), .weights[:4]]]' s.json)" '[[400,200,[1,3,1,3]],[400,200,[1,3,1,3]]]'
	matches "$(jq -r '.shared.frames as $frames | .profiles[0].samples[0] | map($frames[.].name) | join(";")' s.json)" '^futex_storm;futex_storm;.*;cold_path;'
}

# bats test_tags=quiet,slow
@test "a Speedscope file that is too big for the viewer gets a warning" {
	tracectl record --events "$FUTEX" --stacks fp --buffer-size 256M -o big.tracectl -- frames zigzag
	run --separate-stderr bash -c 'tracectl convert big.tracectl --format speedscope -o - | wc -c'
	between "$output" 380000000 1000000000
	matches "$stderr" 'more than speedscope can open.*--time-start'
}

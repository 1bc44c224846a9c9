# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# How soon sessions and perf.data files are converted.

# Both tools sample at 999 Hz and copy up to 32 KiB of stack.
convert_workload() {
	local name=$1
	shift
	quietly perf record -F 999 -e cpu-clock --call-graph dwarf,32768 -m 16M -o "$scratch/dwarf.data" -- "$@" >/dev/null
	quietly tracectl --socket "$scratch/none" record --stacks dwarf -o "$scratch/dwarf.tracectl" -- "$@" >/dev/null
	for ((round = 0; round < rounds; round++)); do
		timed "perf.$name" perf script -i "$scratch/dwarf.data"
		timed "our.$name" tracectl convert "$scratch/dwarf.tracectl" -o "$scratch/dwarf.pb.gz"
		timed_cold "cold.$name" tracectl convert "$scratch/dwarf.tracectl" -o "$scratch/dwarf.pb.gz"
	done
	compare_times "DWARF to pprof / perf script, $name" "our.$name" "perf.$name" 0.1
	compare_times "The same with an empty cache" "cold.$name" "perf.$name" 0.25
}

bench_convert() {
	convert_workload cpu_split cpu_split.nofp 2000
	convert_workload python3 /usr/bin/python3 -c '
import json, time
while time.process_time() < 5:
    json.loads(json.dumps([{"key": [index, str(index)]} for index in range(1000)]))'
}

# Usage: record_storm CALLS FILE
record_storm() {
	quietly tracectl --socket "$scratch/none" record --events "$event" -o "$scratch/$2" -- futex_storm "$1" >/dev/null
}

# Prints the least limit on data, in MB, under which a command succeeds. That limit covers the heap, the threads' stacks
# and all other private memory, but not mapped files.
least_heap() {
	local fails=0 succeeds=512 middle
	while ((succeeds - fails > 1)); do
		middle=$(((fails + succeeds) / 2))
		if prlimit --data=$((middle * 1000000)) "$@" &>/dev/null; then succeeds=$middle; else fails=$middle; fi
	done
	echo $succeeds
}

bench_import() {
	local source
	quietly perf record -e "$event" -g -m 64M -o "$scratch/import.data" -- futex_storm "$calls" >/dev/null
	record_storm "$calls" storm.tracectl
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		timed perf.import env time -f %M -o "$scratch/perf.peak" perf script --no-inline -i "$scratch/import.data"
		for source in import.data storm.tracectl; do
			timed "our.$source" env time -f %M -o "$scratch/$source.peak" tracectl convert "$scratch/$source" -o "$scratch/import.pb.gz"
			timed_cold "cold.$source" tracectl convert "$scratch/$source" -o "$scratch/import.pb.gz"
		done
	done
	compare_times "A session to pprof / perf script" our.storm.tracectl perf.import 0.02
	compare_times "The same with an empty cache" cold.storm.tracectl perf.import
	compare_times "perf.data to pprof / perf script" our.import.data perf.import 0.03
	compare_times "The same with an empty cache" cold.import.data perf.import
	compare "Its resident peak" "$(($(median import.data.peak) * 1024))e-6" "$(($(median perf.peak) * 1024))e-6" MB
	for source in import.data storm.tracectl; do
		limit "Heap, $(tracectl info --json "$scratch/$source" 2>/dev/null | jq .records) records of $source" \
			"$(least_heap tracectl convert "$scratch/$source" -o "$scratch/import.pb.gz")" MB 96
	done
}

bench_views() {
	quietly perf record -e "$event" -g -m 64M -o "$scratch/import.data" -- futex_storm "$calls" >/dev/null
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		timed perf.text perf script -G -i "$scratch/import.data"
		timed our.text tracectl events "$scratch/import.data"
		command -v samply >/dev/null || continue
		timed samply.json samply import --save-only -o "$scratch/samply.json.gz" "$scratch/import.data"
		timed our.json tracectl convert "$scratch/import.data" -o "$scratch/import.speedscope.json"
		timed_cold cold.json tracectl convert "$scratch/import.data" -o "$scratch/import.speedscope.json"
	done
	compare_times "perf.data as text / perf script -G" our.text perf.text 0.25
	needs samply || return 0
	compare_times "perf.data to Speedscope / samply import" our.json samply.json 0.12
	compare_times "The same with an empty cache" cold.json samply.json
}

bench_growth() {
	local size
	for size in 1 10; do
		record_storm $((calls * size)) "$size.tracectl"
	done
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		for size in 1 10; do
			measure_view "growth.$size" "$scratch/$size.tracectl" convert -o "$scratch/growth.pb.gz"
		done
	done
	compare "Ten times the events to pprof / a tenth" "$(median growth.10.s)" "$(median growth.1.s)" s 11
	compare "Its resident peak" "$(median growth.10.kb)e-3" "$(median growth.1.kb)e-3" MB 1.2
	compare "Its heap" "$(least_heap tracectl convert "$scratch/10.tracectl" -o "$scratch/growth.pb.gz")" \
		"$(least_heap tracectl convert "$scratch/1.tracectl" -o "$scratch/growth.pb.gz")" MB 1.2
}

# Of a Perfetto trace with one and a half million runs on a CPU, and one with a tenth as many.
bench_rows() {
	local size
	for size in 1 10; do
		/usr/bin/python3 -B "$(dirname "$0")/../makers/perfetto.py" large "$scratch/rows.pftrace" $((size * 562500))
		for ((round = 0; round < (rounds + 1) / 2; round++)); do
			timed "rows.$size.s" env time -f %M -a -o "$scratch/rows.$size.kb" tracectl table sched "$scratch/rows.pftrace" --format csv
		done
	done
	compare_times "table sched as CSV / a tenth of the rows" rows.10.s rows.1.s 11
	compare "Its resident peak" "$(median rows.10.kb)e-3" "$(median rows.1.kb)e-3" MB 1.2
	echo "  Of $(($(tracectl table sched "$scratch/rows.pftrace" --format csv 2>/dev/null | wc -l) - 1)) rows."
}

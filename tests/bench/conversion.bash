# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# How soon sessions and perf.data files are converted.

# Both tools sample at 999 Hz and copy up to 32 KiB of stack.
convert_workload() {
	local name=$1
	shift
	quietly perf record -F 999 -e cpu-clock --call-graph dwarf,32768 -m 16M -o "$scratch/dwarf.data" -- "$@" >/dev/null
	quietly tracectl --socket "$scratch/none" record --stacks dwarf -o "$scratch/dwarf.tracectl" -- "$@" >/dev/null
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		timed "perf.$name" perf script -i "$scratch/dwarf.data"
		timed "our.$name" tracectl convert "$scratch/dwarf.tracectl" -o "$scratch/dwarf.pb.gz"
	done
	compare "DWARF to pprof / perf script, $name" "$(median "our.$name")" "$(median "perf.$name")" s 0.1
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

# The limit on data covers the heap and all other private memory, but not the mapped file.
bench_import() {
	local limit_mb=64
	quietly perf record -e "$event" -g -m 64M -o "$scratch/import.data" -- futex_storm "$calls" >/dev/null
	record_storm "$calls" storm.tracectl
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		timed perf.import env time -f %M -o "$scratch/perf.peak" perf script --no-inline -i "$scratch/import.data"
		timed our.import env time -f %M -o "$scratch/our.peak" tracectl convert "$scratch/import.data" -o "$scratch/import.pb.gz"
		timed our.session tracectl convert "$scratch/storm.tracectl" -o "$scratch/import.pb.gz"
	done
	compare "A session to pprof / perf script" "$(median our.session)" "$(median perf.import)" s 0.04
	compare "perf.data to pprof / perf script" "$(median our.import)" "$(median perf.import)" s 0.04
	compare "Its resident peak" "$(($(median our.peak) * 1024))e-6" "$(($(median perf.peak) * 1024))e-6" MB
	while prlimit --data=$((limit_mb * 1000000)) tracectl convert "$scratch/import.data" -o "$scratch/import.pb.gz" 2>/dev/null; do
		limit_mb=$((limit_mb - 4))
	done
	echo "  Of $(tracectl info --json "$scratch/import.data" | jq .records) records. It needs over $limit_mb and at most $((limit_mb + 4)) MB of heap; the limit is 64."
}

bench_views() {
	quietly perf record -e "$event" -g -m 64M -o "$scratch/import.data" -- futex_storm "$calls" >/dev/null
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		timed perf.text perf script -G -i "$scratch/import.data"
		timed our.text tracectl events "$scratch/import.data"
		command -v samply >/dev/null || continue
		timed samply.json samply import --save-only -o "$scratch/samply.json.gz" "$scratch/import.data"
		timed our.json tracectl convert "$scratch/import.data" -o "$scratch/import.speedscope.json"
	done
	compare "perf.data as text / perf script -G" "$(median our.text)" "$(median perf.text)" s 0.25
	needs samply || return 0
	compare "perf.data to Speedscope / samply import" "$(median our.json)" "$(median samply.json)" s 0.25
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
}

# shellcheck shell=bash disable=SC2154 # The variables are those of `run`.
# How fast Perfetto, ETL and .NET traces are read, and how time and memory grow with them and with the kinds of event.
# BASELINE may name the `tracectl` of another build, which is then measured in the same rounds.

# Usage: measure_view SERIES FILE COMMAND...
measure_view() {
	timed "$1.s" env time -f %M -a -o "$scratch/$1.kb" tracectl "$3" "$2" "${@:4}"
}

# Usage: bench_format MAKER COUNT
bench_format() {
	local size view
	for size in 1 10; do
		/usr/bin/python3 -B "$(dirname "$0")/../makers/$1.py" large "$scratch/$1.$size" $(($2 * size))
	done
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		for size in 1 10; do
			measure_view "$1.pprof.$size" "$scratch/$1.$size" convert -o "$scratch/format.pb.gz"
			measure_view "$1.top.$size" "$scratch/$1.$size" top
			measure_view "$1.events.$size" "$scratch/$1.$size" events
		done
		[[ ! ${BASELINE:-} ]] || timed "$1.baseline" "$BASELINE" convert "$scratch/$1.10" -o "$scratch/format.pb.gz"
	done
	awk -v name="$1" -v bytes="$(stat -c %s "$scratch/$1.10")" -v seconds="$(median "$1.pprof.10.s")" 'BEGIN {
		speed = bytes / 1e6 / seconds
		printf "%s: %.0f MB to pprof at %.0f MB/s; the target is 50: %s\n", name, bytes / 1e6, speed, (speed >= 50 ? "met" : "MISSED")
	}'
	[[ ! ${BASELINE:-} ]] || compare_times "  Time / that of BASELINE" "$1.pprof.10.s" "$1.baseline"
	compare "  Time / that of a tenth" "$(median "$1.pprof.10.s")" "$(median "$1.pprof.1.s")" s 11
	for view in pprof top events; do
		compare "  Resident peak / that of a tenth, $view" "$(median "$1.$view.10.kb")e-3" "$(median "$1.$view.1.kb")e-3" MB 1.5
	done
	rm "$scratch/$1".{1,10}
}

# Each event has one record, and a stack of its own.
bench_event_kinds() {
	local count ending
	for count in 1600 16000; do
		awk -v count=$count 'BEGIN { for (n = 0; n < count; n++) printf "a 1 1.%06d: shop:e%d:\n\t1 f%d (/a)\n\n", n, n, n }' \
			>"$scratch/kinds.$count.txt"
	done
	for ending in pb.gz speedscope.json folded html trace.json csv; do
		for ((round = 0; round < rounds; round++)); do
			for count in 1600 16000; do
				timed "kinds.$ending.$count" tracectl convert "$scratch/kinds.$count.txt" -o "$scratch/kinds.$ending"
			done
		done
		compare "16,000 kinds of event / 1,600, $ending" "$(median "kinds.$ending.16000")" "$(median "kinds.$ending.1600")" s 11
	done
}

bench_formats() {
	bench_format perfetto 300000
	bench_format etl 100000
	bench_format nettrace 500000
	bench_event_kinds
}

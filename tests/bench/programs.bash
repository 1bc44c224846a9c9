# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# How much real programs are slowed. Each workload takes a tracer's command line, and prints microseconds per operation.

run_sysbench() {
	"$@" sysbench threads --threads=8 --thread-locks=1 --time=1 run | awk '/total number of events/ { print 1e6 / $NF }'
}

run_redis() {
	local client=(-s "$scratch/redis")
	"$@" redis-server --port 0 --unixsocket "$scratch/redis" --save '' >/dev/null &
	until redis-cli "${client[@]}" ping >/dev/null 2>&1; do sleep 0.1; done
	redis-benchmark "${client[@]}" -n 50000 -t set --csv | awk -F '"' '$2 == "SET" { print 1e6 / $4 }'
	redis-cli "${client[@]}" shutdown
	wait $!
}

run_compile() {
	find "$(realpath "$(dirname "$0")/../workloads")" -name '*.c' ! -name announcer.c ! -name plugin.c ! -name 'arm64_*' >"$scratch/sources"
	(cd "$scratch" && "$@" time -f %e -o seconds xargs -a sources -P "$(nproc)" -n 1 cc -O2 -c)
	awk '{ print $1 * 1e6 }' "$scratch/seconds"
}

# Usage: percent_of_untraced WORKLOAD SERIES
percent_of_untraced() {
	jq -n "$(median "$1.$2") / $(median "$1.plain") * 100"
}

# Usage: bench_program WORKLOAD OUR-EVENTS PERF-EVENTS
bench_program() {
	for ((round = 0; round < rounds; round++)); do
		"run_$1" env >>"$scratch/$1.plain"
		quietly "run_$1" perf record --no-buildid-cache -m 16M -g -e "$3" -o "$scratch/perf.data" -- >>"$scratch/$1.perf"
		quietly "run_$1" tracectl record --name program --events "$2" -- >>"$scratch/$1.our"
		tracectl rm --json program | jq '.[0] | .lost + .skipped' >>"$scratch/$1.lost"
		quietly "run_$1" tracectl record --name program --events "$2" --stacks fp -- >>"$scratch/$1.fp"
		tracectl rm --json program | jq '.[0] | .lost + .skipped' >>"$scratch/$1.lost"
	done
	compare "$1: time beside untraced / perf record -g" "$(percent_of_untraced "$1" our)" "$(percent_of_untraced "$1" perf)" % 1
	compare "  With --stacks fp, as perf takes them" "$(percent_of_untraced "$1" fp)" "$(percent_of_untraced "$1" perf)" % 1
	echo "  Records lost or skipped in all rounds: $(jq -s add "$scratch/$1.lost")."
}

bench_programs() {
	start_daemon
	bench_program sysbench "$event" "$event"
	bench_program compile syscalls 'raw_syscalls:*'
	! needs redis-server || bench_program redis syscalls 'raw_syscalls:*'
}

# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# What waits with their wakers cost, how true `tracectl why` is, and how fast.

cost_of_a_switch() {
	local untraced passes=(ping_pong.nofp 100000)
	added() {
		awk -v base="$untraced" '$1 == "ns_per_switch" { print $2 - base }' >>"$scratch/$1"
	}
	for ((round = 0; round < rounds; round++)); do
		untraced=$("${passes[@]}" | awk 'NR == 1 { print $2 }')
		quietly perf record --no-buildid-cache -m 16M -g -e sched:sched_switch,sched:sched_waking -o "$scratch/perf.data" -- "${passes[@]}" |
			added switch.perf
		quietly tracectl record --name all --events off-cpu -- "${passes[@]}" | added switch.all
		quietly tracectl record --name some --events off-cpu --wait-period 10ms -- "${passes[@]}" | added switch.some
		tracectl rm --json all some | jq -r '.[] | select(.lost + .shed_stacks > 0) | "  \(.name): \(.lost) lost, \(.shed_stacks) shed"'
	done
	compare 'Added per switch, all waits / perf -g' "$(median switch.all)" "$(median switch.perf)" ns 0.45
	compare 'With --wait-period 10ms' "$(median switch.some)" "$(median switch.perf)" ns 0.15
}

# Prints how far each cause is from what the workload has measured. Usage: error_of_causes WAY ROUNDS MICROSECONDS [OPTION]...
error_of_causes() {
	(cd "$scratch" && quietly tracectl record --name blocked --events waits "${@:4}" -- blocked.nofp "${@:1:3}" >truth)
	quietly tracectl why blocked --json --tid "$(awk '$1 == "tid" { print $2 }' "$scratch/truth")" |
		jq -rs --rawfile truth "$scratch/truth" --arg title "$1 ${*:4}" '
		($truth | split("\n") | map(split(" ") | select(length == 2) | {(.[0]): (.[1] | tonumber)}) | add) as $truth |
		def error($name; rows): if $truth[$name + "_ns"] > 0
			then "\($name) \((map(rows.total_ns) | add // 0) / $truth[$name + "_ns"] * 1000 - 1000 | round / 10)%" else empty end;
		"  \($title): " + ([error("wall"; .),
			error("running"; select(.cause == "running" and .chain[-1].comm == "server" and
				(.chain[-1].stack | index("serve") or length == 0))),
			error("timer"; select(.cause == "timer")), error("disk"; select(.cause == "disk"))] | join(", "))'
	quietly tracectl rm blocked >/dev/null
}

speed_of_why() {
	local name
	quietly tracectl record --name tenth --events waits -- ping_pong.nofp 50000 >/dev/null
	quietly tracectl record --name million --events waits -- ping_pong.nofp 500000 >/dev/null
	for ((round = 0; round < 5; round++)); do
		for name in tenth million; do
			timed "why.$name" tracectl why "$name"
		done
		timed top.million tracectl top million
	done
	compare 'why of a million waits / top' "$(median why.million)" "$(median top.million)" s 3
	compare 'The same / why of a tenth' "$(median why.million)" "$(median why.tenth)" s 11
}

bench_waits() {
	local way
	start_daemon
	cost_of_a_switch
	echo "The error of each cause; the targets are 5%, 1% for the wall time, and 10% with --wait-period."
	for way in mutex pipe unix tcp child; do
		error_of_causes "$way" 50 10000
	done
	error_of_causes fsync 500 0
	for way in mutex tcp; do
		error_of_causes "$way" 3300 1000 --wait-period 10ms
	done
	speed_of_why
}

# The shipped session under pgbench. Its cgroup costs the kernel time at each switch that the whole system would not.
bench_database() {
	local programs=(/usr/lib/postgresql/*/bin) seconds=${DATABASE_SECONDS:-120} state used
	local PATH=$PATH:${programs[-1]}
	needs postgres || return 0
	start_always_on
	start_postgresql exec_in_cgroup
	run_pgbench() {
		(quietly exec_in_cgroup pgbench -c 8 -j 2 -T "$1" "${database[@]}") | awk '$1 == "tps" { print $3 }'
	}
	run_pgbench 10 >/dev/null
	used=$(daemon_seconds)
	tracectl info always-on --json 2>/dev/null >"$scratch/before"
	run_pgbench "$seconds" >/dev/null
	limit "pgbench: the daemon's share of one CPU" "$(jq -n "($(daemon_seconds) - $used) / $seconds * 100")" % 0.5
	limit "pgbench: the daemon's peak memory" "$(daemon_megabytes VmHWM)" MB 48
	limit 'pgbench: a day of spool' "$(tracectl info always-on --json 2>/dev/null | jq --slurpfile before "$scratch/before" \
		'(.bytes - $before[0].bytes) / (.duration_ns - $before[0].duration_ns) * 86400e9 / pow(2; 30)')" Gi 1
	for ((round = 0; round < 2 * rounds; round++)); do
		for state in $(shuf --echo none cpu-clock waits); do
			printf '[session always-on]\ncgroup = %s\n%s\n' "$cgroup" \
				"$([[ $state == none ]] && echo enabled = no || echo "events = $state")" >"$scratch/conf/conf.d/bench.conf"
			quietly tracectl reload >/dev/null
			sleep 0.5
			run_pgbench 2 >"$scratch/tps.$state"
		done
		for state in cpu-clock waits; do
			jq -n "100 - 100 * $(<"$scratch/tps.$state") / $(<"$scratch/tps.none")" >>"$scratch/lost.$state"
		done
	done
	limit 'pgbench: throughput lost' "$(median lost.waits)" % 3
	printf '  With cpu-clock alone it is %.1f%%.\n' "$(median lost.cpu-clock)"
}

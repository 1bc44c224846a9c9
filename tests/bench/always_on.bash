# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# The shipped always-on session. It is given a cgroup that holds all the load, so that it captures nobody else.

start_always_on() {
	cgroup=$(mktemp -d "$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/tracectl-bench.XXXXXX")
	cp -rT --no-preserve=mode "$(dirname "$0")/../../conf" "$scratch/conf"
	printf '[session always-on]\ncgroup = %s\n' "$cgroup" >"$scratch/conf/conf.d/bench.conf"
	tracectld --state-dir "$scratch/state" --config "$scratch/conf/tracectld.conf" 2>/dev/null &
	daemon=$!
	quietly tracectl reload
}

exec_in_cgroup() {
	echo "$BASHPID" >"$cgroup/cgroup.procs"
	exec "$@"
}

daemon_megabytes() {
	awk -v key="$1:" '$1 == key { printf "%.1f", $2 * 1024 / 1e6 }' "/proc/$daemon/status"
}

daemon_seconds() {
	awk -v hertz="$(getconf CLK_TCK)" '{ print ($14 + $15) / hertz }' "/proc/$daemon/stat"
}

# A row: a figure, and what it is meant to stay under.
limit() {
	awk -v name="$1" -v value="$2" -v unit="$3" -v most="$4" \
		'BEGIN { printf "%-44s %9.3f %-2s %21s %6g %s\n", name, value, unit, "", most, value < most ? "met" : "MISSED" }'
}

# Half of the CPUs run an interpreter, whose stacks are deep and varied, and the others plain C.
load_each_cpu() {
	local cpu
	for ((cpu = 0; cpu < $(nproc); cpu++)); do
		if ((cpu % 2)); then
			exec_in_cgroup cpu_split.nofp 1e9 &
		else
			exec_in_cgroup /usr/bin/python3 -c '
import json
while True:
    json.loads(json.dumps([{"key": [index, str(index)]} for index in range(1000)]))' &
		fi
		busy+=($!)
	done
}

bench_always_on() {
	local cpus seconds=${ALWAYS_ON_SECONDS:-660} used
	cpus=$(nproc)
	start_always_on
	load_each_cpu
	sleep 5
	used=$(daemon_seconds)
	sleep "$seconds"
	limit "always-on: the daemon's share of one CPU" "$(jq -n "($(daemon_seconds) - $used) / $seconds * 100")" % 0.2
	limit "always-on: the daemon's peak memory" "$(daemon_megabytes VmHWM)" MB 32
	quietly tracectl stop always-on --json >"$scratch/session"
	kill -STOP "${busy[@]}"
	limit "always-on: spool per busy CPU and hour" "$(jq ".bytes / .duration_ns * 3.6e6 / $cpus" "$scratch/session")" MB 20
	quietly tracectl snapshot always-on --name tenth --last "$((seconds / 10))" >/dev/null
	for ((round = 0; round < rounds; round++)); do
		timed last.small tracectl fetch tenth --last 1m -o "$scratch/last.pb.gz"
		timed last.large tracectl fetch always-on --last 1m -o "$scratch/last.pb.gz"
	done
	kill -CONT "${busy[@]}"
	compare "--last 1m / from a spool a tenth as large" "$(median last.large)" "$(median last.small)" s 1.5
}

# Ten minutes of a Python service with a pool of threads, and then a day that is made of those minutes.
bench_day() {
	local seconds=${DAY_SECONDS:-600} question span
	start_always_on
	exec_in_cgroup /usr/bin/python3 -c '
import concurrent.futures, json, time
def answer(size):
    json.loads(json.dumps([{"key": [index, str(index)]} for index in range(size)]))
    time.sleep(0.01)
with concurrent.futures.ThreadPoolExecutor(16) as pool:
    while True:
        list(pool.map(answer, range(0, 640, 10)))
        time.sleep(0.05)' &
	busy+=($!)
	sleep "$seconds"
	quietly tracectl stop always-on >/dev/null
	kill "${busy[@]}"
	wait "${busy[@]}" || true
	busy=()
	for span in "$seconds" 86400; do
		/usr/bin/python3 -B "$(dirname "$0")/../makers/long_session.py" "$scratch/state/sessions/always-on" "$scratch/day.$span" "$span"
	done
	for question in top why; do
		for ((round = 0; round < rounds; round++)); do
			for span in "$seconds" 86400; do
				timed "$question.$span" tracectl "$question" "$scratch/day.$span" --last $((seconds / 2))
			done
		done
		compare_times "$question of $((seconds / 2)) s, from a day / from $seconds s" "$question.86400" "$question.$seconds" 1.2
	done
	echo "  The day has $(find "$scratch/day.86400" -name '*.segment' | wc -l) segments and $(du -sm "$scratch/day.86400" | cut -f 1) MiB."
	rm -r "$scratch"/day.*
}

# The daemon with its inspector, under ten processes of a runtime. Usage: follow_ten NAME COMMAND...
# shellcheck disable=SC2016 # They are rules for awk.
follow_ten() {
	local seconds=30 used
	start_always_on
	while ((${#busy[@]} < 10)); do
		exec_in_cgroup "${@:2}" >/dev/null &
		busy+=($!)
	done
	sleep 10
	used=$(family_total stat '{ sum += $14 + $15 }')
	sleep $seconds
	limit "$1: always-on's peak memory with ten" "$(family_total status '$1 == "VmHWM:" { sum += $2 * 1024 / 1e6 }')" MB 96
	printf '%-44s %9.3f %%\n' "$1: its share of one CPU" \
		"$(jq -n "($(family_total stat '{ sum += $14 + $15 }') - $used) / $(getconf CLK_TCK) / $seconds * 100")"
}

# Adds up a file of /proc over the daemon and its children. Usage: family_total FILE AWK-RULE
family_total() {
	ps -o pid= --pid "$daemon" --ppid "$daemon" | xargs -I PID cat "/proc/PID/$1" | awk "$2 END { print sum }"
}

bench_churn() {
	local batch
	start_always_on
	for batch in 1 2 3 4 5; do
		(exec_in_cgroup bash -c 'for ((count = 0; count < 20000; count++)); do /bin/true; done')
		sleep 2
		printf '  After %d short processes the daemon has %s MB and %d descriptors.\n' $((batch * 20000)) \
			"$(daemon_megabytes VmRSS)" "$(find "/proc/$daemon/fd" -type l | wc -l)"
	done
}

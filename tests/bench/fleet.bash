# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# What the agent sends for the always-on session, and how soon it answers.

agent_metric() {
	curl -fsS --noproxy '*' "$site/metrics" | awk -v series="tracectl_$1" 'index($1, series) == 1 { sum += $2 } END { print sum }'
}

bench_fleet() {
	local tests site seconds=${FLEET_SECONDS:-61} count
	tests=$(realpath "$(dirname "$0")/..")
	start_always_on
	load_each_cpu
	/usr/bin/python3 -B "$tests/oracles/pyroscope.py" "$scratch/store" &
	busy+=($!)
	until [[ -e $scratch/store/port ]]; do sleep 0.1; done
	printf '[serve]\nlisten = 0\nsession = always-on\n[push always-on]\nurl = http://127.0.0.1:%s\n' "$(<"$scratch/store/port")" >"$scratch/agent.conf"
	no_proxy='*' tracectl-agent --config "$scratch/agent.conf" --state-dir "$scratch/queue" --json >"$scratch/agent.json" 2>/dev/null &
	busy+=($!)
	sleep "$seconds"
	site=$(jq -r .url "$scratch/agent.json")
	count=$(agent_metric 'conversion_duration_seconds_count{purpose="push"}')
	printf '  Pushing %d busy CPUs sends %.1f MB an hour. A window takes %.3f s to convert, and the agent has %s MB.\n' "$(nproc)" \
		"$(jq -n "$(agent_metric push_bytes_total) / ($count * 15) * 3600 / 1e6")" \
		"$(jq -n "$(agent_metric 'conversion_duration_seconds_sum{purpose="push"}') / $count")" "$(daemon=$! daemon_megabytes VmHWM)"
	for count in 1 50; do
		(cd "$scratch" && /usr/bin/python3 -B "$tests/viewers/crowd.py" "${site##*:}" "$count" get '/debug/pprof/profile?seconds=10') |
			awk -v size="$scratch/answer.0" '{ served += $1 == 200; if ($2 > last) last = $2 } END { ("stat -c %s " size) | getline size
				printf "  Of %d clients that ask for 10 s at once, %d are served, the last after %.2f s. That is %.1f MB an hour for each.\n", NR, served, last, size * 360 / 1e6 }'
	done
}

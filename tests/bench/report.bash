# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# How long an HTML report of a million events takes to write, to open in Chromium, and to follow a drag.

# Usage: within NAME MILLISECONDS TARGET
within() {
	printf '%-44s %9d ms %20s  %5d ms %s\n' "$1" "$2" '' "$3" "$( (($2 <= $3)) && echo met || echo MISSED)"
}

# Usage: measure_report NAME RECORD-ARGUMENT...
measure_report() {
	local opening usual longest
	quietly tracectl --socket "$scratch/none" record --buffer-size 256M -o "$scratch/$1.tracectl" "${@:2}" >/dev/null
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		timed "report.$1.write" env time -f %M -a -o "$scratch/report.$1.kb" tracectl convert "$scratch/$1.tracectl" -o "$scratch/report.html"
		read -r opening usual longest < <(node "$(dirname "$0")/../viewers/report_speed.mjs" "$scratch/report.html")
		echo "$opening" >>"$scratch/report.$1.open"
		echo "$usual" >>"$scratch/report.$1.usual"
		echo "$longest" >>"$scratch/report.$1.longest"
	done
	printf 'A report of %s %s: %.1f MB, written in %.2f s with %.0f MB of memory\n' \
		"$(tracectl info "$scratch/$1.tracectl" --json | jq .records)" "$1" "$(stat -c %s "$scratch/report.html")e-6" \
		"$(median "report.$1.write")" "$(median "report.$1.kb")e-3"
	within '  Opening it' "$(median "report.$1.open")" 2000
	within '  A move of a drag, the median' "$(median "report.$1.usual")" 100
	within '  A move of a drag, the longest' "$(median "report.$1.longest")" 100
}

bench_report() {
	needs chromium-headless-shell || return 0
	CHROMIUM=$(command -v chromium-headless-shell)
	export CHROMIUM
	measure_report calls --events "$event" -- futex_storm "$calls"
	measure_report waits --events waits --wait-period 0 -- ping_pong $((calls / 2))
}

# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# What capturing costs the traced program and others, and what it loses.

# Runs the storm under a tracer, and notes what a call cost beyond its cost in this round without one.
storm() {
	local series=$1
	shift
	quietly "$@" futex_storm "$calls" | awk -v base="$untraced" '{ print $2 - base }' >>"$scratch/$series.ns"
}

storm_under_perf() {
	local series=$1
	shift
	storm "$series" perf record --no-buildid-cache -m 16M -e "$event" -o "$scratch/perf.data" "$@" --
	echo $(($(stat -c %s "$scratch/perf.data") * 1000 / calls))e-3 >>"$scratch/$series.bytes"
}

storm_under_tracectl() {
	storm "$1" tracectl record --name storm --events "$event" --stacks "$1" --
	tracectl rm --json storm >"$scratch/session"
	jq '.[0] | .bytes / .records' "$scratch/session" >>"$scratch/$1.bytes"
	jq '.[0] | .lost + .skipped' "$scratch/session" >>"$scratch/lost"
}

bench_capture() {
	local untraced
	start_daemon
	for ((round = 0; round < rounds; round++)); do
		untraced=$(futex_storm "$calls" | awk '{ print $2 }')
		echo "$untraced" >>"$scratch/untraced"
		storm_under_perf perf
		storm_under_tracectl none
		storm_under_perf perf-g -g
		storm_under_tracectl fp
		storm_under_tracectl auto
		storm_under_perf perf-z -z
		storm_under_perf perf-gz -g -z
	done
	compare "Added per event, none / perf record" "$(median none.ns)" "$(median perf.ns)" ns 0.33
	compare "Added per event, fp / perf record -g" "$(median fp.ns)" "$(median perf-g.ns)" ns 0.28
	compare "Added per event, auto / perf record -g" "$(median auto.ns)" "$(median perf-g.ns)" ns 0.4
	compare "Bytes per event, none / perf record -z" "$(median none.bytes)" "$(median perf-z.bytes)" B 0.5
	compare "Bytes per event, fp / perf record -g -z" "$(median fp.bytes)" "$(median perf-gz.bytes)" B 0.5
	compare "Bytes per event, auto / perf record -g" "$(median auto.bytes)" "$(median perf-g.bytes)" B
	echo "  An untraced call takes $(median untraced) ns. Records lost or skipped in all rounds: $(jq -s add "$scratch/lost")."
	awk '/^VmHWM/ { printf "  The daemon peaked at %.1f MB resident; the limit is 64.\n", $2 * 1024 / 1e6 }' "/proc/$daemon/status"
}

# The target is a process that sleeps, and the storm runs beside it. A paused session's program returns at once, which
# leaves what the kernel takes to call one.
bench_outside() {
	local untraced target
	start_daemon
	sleep infinity &
	busy+=($!)
	target=$!
	for ((round = 0; round < rounds; round++)); do
		untraced=$(futex_storm "$calls" | awk '{ print $2 }')
		storm perf.outside perf record --no-buildid-cache -m 16M -e "$event" -o "$scratch/perf.data" --pid $target --
		storm our.outside tracectl record --events "$event" --pid $target --
		storm floor.outside tracectl record --events "$event" --pid $target --paused --
	done
	compare "Added outside the target / perf record" "$(median our.outside.ns)" "$(median perf.outside.ns)" ns 1
	compare "The same by a program that returns at once" "$(median floor.outside.ns)" "$(median perf.outside.ns)" ns
}

bench_loss() {
	local threads=8
	start_daemon
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		quietly perf record --no-buildid-cache -m 16M -g -e "$event" -o "$scratch/perf.data" -- futex_storm $((calls / 4)) $threads >/dev/null
		tracectl info --json "$scratch/perf.data" 2>/dev/null | jq .lost >>"$scratch/perf.lost"
		quietly tracectl record --name storm --events "$event" -- futex_storm $((calls / 4)) $threads >/dev/null
		tracectl rm --json storm | jq '.[0] | .lost + .skipped' >>"$scratch/our.lost"
	done
	echo "With $threads busy threads, of $((calls * threads * round / 4)) records in all rounds tracectl lost" \
		"$(jq -s add "$scratch/our.lost") and perf $(jq -s add "$scratch/perf.lost"); the target is 0."
}

bench_startup() {
	for ((round = 0; round < rounds; round++)); do
		timed perf.start perf record -o "$scratch/perf.data" -- true
		timed our.start tracectl --socket "$scratch/none" record -o "$scratch/true.tracectl" -- true
		timed perf.traced perf record -e "$event" -o "$scratch/perf.data" -- true
		timed our.traced tracectl --socket "$scratch/none" record --events "$event" -o "$scratch/true.pb.gz" -- true
	done
	compare "record -- true, with no daemon running" "$(median our.start)" "$(median perf.start)" s 0.3
	compare "The same with a tracepoint" "$(median our.traced)" "$(median perf.traced)" s 0.3
}

#!/usr/bin/env bats
# --last, --since and --until, and snapshots.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=ticking.bash
source "$BATS_TEST_DIRNAME/ticking.bash"

# Bursts of 100, 200 and 300 ticks. $first and $second lie in the pauses between them.
three_bursts() {
	start_daemon
	hold bash -c "echo ready; for count in 100 200 300; do read -r; ticker 0 $EPOCH_MS \$count; : >done\$count; done; read -r"
	tracectl start --name bursts --events "$FUTEX" --stacks dwarf --pid "$held" "$@"
	for count in 100 200 300; do
		echo >gate
		eventually test -e "done$count"
		sleep 0.3
		[[ $count == 300 ]] || { first=${second:-} && second=$(now_ms) && sleep 0.3; }
	done
}

count() {
	tracectl events "$1" --json "${@:2}" | wc -l
}

# bats test_tags=timing
@test "--since and --until take what lies between them, however the times are written" {
	export TZ=Asia/Kolkata
	three_bursts
	for source in bursts bursts whole.tracectl; do
		equal "$(count "$source" --until "$(when "$first")")" 100
		equal "$(count "$source" --since "$(when "$first")" --until "$(TZ=UTC when "$second" +%Y%m%dT%H%M%S.%3NZ)")" 200
		equal "$(count "$source" --since "$(when "$second" '+%F %T,%3N')")" 300
		equal "$(count "$source" --since "$(when "$first" +%T.%3N)")" 500
		equal "$(count "$source" --since -2h)" 600
		tracectl stop bursts
		tracectl fetch bursts -o whole.tracectl
	done
}

# bats test_tags=timing
@test "--last counts back from a session's end, and a bundle of it has only that" {
	three_bursts --max-age 1h
	tracectl stop
	last_ms=$(($(listed bursts '.start_unix_us / 1e3 + .duration_ns / 1e6 | floor') - EPOCH_MS - second))
	equal "$(folded bursts --last "${last_ms}ms" | total ';main;tick;')" 300
	tracectl fetch bursts --last "${last_ms}ms" -o part.tracectl -o part.pb.gz
	equal "$(fact part.tracectl '[.records, .lost]')" '[300,0]'
	equal "$(tracectl convert part.tracectl --format folded -o - | total ';main;tick;')" 300
	between $(($(date -d "$(pprof -raw part.pb.gz | sed -n 's/^Time: \(.*\) [A-Z]*$/\1/p')" +%s%3N) - EPOCH_MS - second)) -300 300
}

@test "a range reads no chunk outside it" {
	three_bursts
	tracectl stop
	/usr/bin/python3 - "$STATE/sessions/bursts/00000001.segment" <<-'END'
		import struct, sys
		data = bytearray(open(sys.argv[1], "rb").read())
		place = 16
		while True:
		    kind, stored, raw, counters = struct.unpack_from("<4xI16xIII", data, place)
		    place += 72 + 16 * counters + stored
		    if kind == 4 and raw:
		        break
		data[place - 1] ^= 255
		open(sys.argv[1], "wb").write(data)
	END
	fails 0 'damaged chunk' tracectl events bursts
	run --separate-stderr tracectl events bursts --json --since "$(when "$second")"
	# shellcheck disable=SC2154 # Set by run.
	equal "${#lines[@]} $stderr" '300 '
}

@test "a time that makes no sense, or that the source lacks, is refused with the way on" {
	tracectl record --events "$FUTEX" -o old.tracectl -o old.pb.gz -- futex_storm 10
	fails 2 "--since: '25:61' is not a time; write it like" tracectl top old.tracectl --since 25:61
	fails 2 "'2026-02-30' is not a time" tracectl top old.tracectl --until 2026-02-30
	fails 2 '--until must be later than --since' tracectl top old.tracectl --since -1h --until -2h
	fails 2 'leave it out, or --since' tracectl top old.tracectl --last 1m --since -1h
	fails 1 "nothing of that time; it reaches from $(date +%Y)-" tracectl top old.tracectl --until 2020-01-01
	fails 1 'samples have no times' tracectl top old.pb.gz --last 1m
}

@test "a running session gives everything up to the request" {
	start_daemon
	new_cgroup
	tracectl start --events "$FUTEX" --cgroup "$cgroup" --max-age 1h
	for round in 1 2 3 4 5; do
		(exec_in_cgroup "$cgroup" ticker 0 "$EPOCH_MS" 50)
		equal "$(count last --last 10m)" $((round * 50))
	done
}

# bats test_tags=timing
@test "--follow ends at --until" {
	start_daemon
	start_ticker 2000
	tracectl start --events "$FUTEX" --pid "$ticker"
	until_ms=$(($(now_ms) + 1500))
	read -r _ missing _ newest _ <<<"$(ticks last --follow --until "$(when "$until_ms")")"
	equal "$missing $(fact last .state)" '0 running'
	between "$newest" $((until_ms - 500)) "$until_ms"
}

# bats test_tags=timing
@test "a snapshot keeps its window and its names after the session has gone" {
	three_bursts
	equal "$(tracectl snapshot bursts --since "$(when "$first")" --until "$(when "$second")" --name middle)" middle
	tracectl snapshot bursts --last 1h --name all
	matches "$(tracectl snapshot bursts)" '^bursts-[0-9]{8}-[0-9]{6}$'
	fails 1 "already a session 'all'" tracectl snapshot bursts --name all
	fails 1 'bursts: it has nothing of that time' tracectl snapshot bursts --until -1h --name none
	equal "$(listed bursts .state)" running
	tracectl stop
	tracectl rm bursts
	stop_daemon
	start_daemon
	equal "$(tracectl list --json | jq -c 'map([.state, .records, .snapshot_of])')" \
		'[["finished",200,"bursts"],["finished",600,"bursts"],["finished",600,"bursts"]]'
	equal "$(folded middle | total ';main;tick;')" 200
	between $(($(listed middle '.start_unix_us / 1000 | floor') - EPOCH_MS - first)) -50 50
	between $(($(listed middle '.duration_ns / 1000000 | floor') - second + first)) -50 50
	equal "$(count all --since "$(when "$second")")" 300
}

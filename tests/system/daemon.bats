#!/usr/bin/env bats
# Sessions, the socket, and what a restart, a crash or damage leaves of them.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Sends each argument as a message, and prints the replies.
call() {
	/usr/bin/python3 -c '
import os, socket, sys
connection = socket.socket(socket.AF_UNIX)
connection.connect(os.environ["TRACECTL_SOCKET"])
for message in sys.argv[1:]:
    connection.sendall(message.encode() + b"\0")
    print(b"".join(iter(lambda: connection.recv(1).strip(b"\0"), b"")).decode())' "$@"
}

storm_session() {
	tracectl record --name "$1" --events "$FUTEX" --stacks fp --buffer-size 64M -- futex_storm "$2"
}

overwrite() {
	printf 'damage!!' | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "anyone may connect to the socket, only the daemon may open its folder, and the socket goes with the daemon" {
	start_daemon
	equal "$(stat -c %a "$TRACECTL_SOCKET" "$STATE" | xargs)" '666 700'
	stop_daemon
	equal "$status" 0
	[[ ! -e $TRACECTL_SOCKET ]]
}

@test "a second daemon is refused on the same folder or socket, and a stale socket is replaced" {
	start_daemon
	fails 1 'another daemon is using the state folder' tracectld --state-dir "$STATE" --socket other
	[[ ! -e other ]]
	fails 1 'another daemon is listening' tracectld --state-dir elsewhere
	stop_daemon KILL
	[[ -S $TRACECTL_SOCKET ]]
	start_daemon
	echo precious >file
	fails 1 'file is not a socket' tracectld --state-dir elsewhere --socket file
	equal "$(cat file)" precious
}

# bats test_tags=root
@test "a state folder that another user's daemon has filled gets a warning" {
	start_daemon
	lacks "$(daemon_log)" 'belongs to user'
	stop_daemon
	chown -R 65534 "$STATE"
	start_daemon
	matches "$(daemon_log)" 'the state folder .* belongs to user 65534.* --state-dir'
}

@test "bad calls get named errors, and the daemon goes on" {
	start_daemon
	equal "$(call '{"method":"tracectl.Nothing"}' '{"method":"tracectl.Start","parameters":{"pid":1}}' \
		'{"method":"tracectl.Remove","parameters":{"session":"../x"}}' '{"method":"tracectl.List"}' 'not json' | jq -r .error | xargs)" \
		'tracectl.MethodNotFound tracectl.InvalidParameter tracectl.NoSuchSession null tracectl.InvalidParameter'
	equal "$(tracectl list --json)" '[]'
}

# bats test_tags=root
@test "several sessions and clients run at once, each with its own records" {
	start_daemon
	clients=()
	for count in 100 200 300 400; do
		background tracectl record --name "run$count" --events "$FUTEX" -o "$count.folded" -- \
			sh -c "touch at$count; until [ \$(ls at* | wc -l) = 4 ]; do sleep 0.01; done; futex_storm $count"
		clients+=("$last")
	done
	for client in "${clients[@]}"; do
		finish "$client"
		equal "$status" 0
	done
	for count in 100 200 300 400; do
		equal "$(total ^futex_storm <"$count.folded")" "$count"
	done
}

# bats test_tags=root
@test "stop without a name needs exactly one running session" {
	start_daemon
	hold lifecycle wait
	fails 1 'no session of yours is running' tracectl stop
	tracectl start --name one --pid "$held"
	tracectl start --name two --pid "$held"
	fails 1 '2 sessions of yours are running \(one, two\)' tracectl stop
	fails 1 "'one' is running; stop it first" tracectl rm one
	equal "$(tracectl stop one --json | jq -r .state)" finished
	equal "$(tracectl stop --json | jq -r .name)" two
}

# bats test_tags=root
@test "sessions are listed and convert the same after a restart" {
	start_daemon
	storm_session zebra 1000
	storm_session apple 2000
	tracectl list --json >before.json
	folded zebra >before.folded
	stop_daemon
	start_daemon
	tracectl list --json | diff - before.json
	folded zebra | diff - before.folded
	equal "$(fact last .name)" apple
	equal "$(jq -c '.[0] | [.name, .format, .state, .events, .records, .lost, .duration_ns > 0, .bytes > 0]' before.json)" \
		"[\"zebra\",\"session\",\"finished\",{\"$FUTEX\":1000},1000,0,true,true]"
	between $(($(date +%s) - $(date -d "$(jq -r '.[0].start_time' before.json)" +%s))) 0 600
}

# bats test_tags=root
@test "a daemon that is told to end saves its running sessions, and one that is killed leaves what it had written" {
	for ending in TERM:finished KILL:interrupted; do
		start_daemon
		hold bash -c 'echo ready; read -r; futex_storm 1000'
		tracectl start --events "$FUTEX" --pid "$held"
		release
		equal "$(folded last | total ';hot_path;')" 750
		stop_daemon "${ending%:*}"
		start_daemon
		equal "$(tracectl list --json | jq -c '.[-1] | [.state, .records]')" "[\"${ending#*:}\",1000]"
		equal "$(folded last | total ';hot_path;')" 750
		stop_daemon
	done
}

# bats test_tags=root
@test "the session of a client that is killed stops" {
	start_daemon
	hold tracectl record -- sh -c 'echo ready; read -r line'
	kill -KILL "$held"
	eventually sh -c 'tracectl list --json | jq -e ".[0].state == \"finished\""'
	echo >gate
}

# bats test_tags=root
@test "a binary is stored once, and goes with the last session that needs it" {
	start_daemon
	storm_session one 1
	storm_session two 1
	stored=$STATE/store/$(sha256sum <"$(command -v futex_storm)" | cut -c1-64)
	equal "$(stat -c %h "$stored")" 3
	tracectl rm one
	equal "$(folded two | total ';cold_path;')" 1
	fails 1 "no session 'one'" tracectl rm one two
	equal "$(find "$STATE" -type f)" ''
}

# bats test_tags=root
@test "large binaries of one size are each stored once, under the hash of their content" {
	start_daemon
	for name in first second; do
		cp "$(command -v futex_storm)" "$name"
		echo "$name" >>"$name"
		truncate --size 5M "$name"
	done
	tracectl record --name one --events "$FUTEX" -- ./first 1
	tracectl record --name two --events "$FUTEX" -- sh -c './second 1; ./first 1'
	for pair in first:3 second:2; do
		stored=$STATE/store/$(sha256sum <"${pair%:*}" | cut -c1-64)
		cmp "${pair%:*}" "$stored"
		equal "$(stat -c %h "$stored")" "${pair#*:}"
	done
	equal "$(folded two | total ';cold_path;')" 2
}

# bats test_tags=root
@test "a damaged or missing chunk costs its own records, counted, and no others" {
	start_daemon
	storm_session storm 100000
	segment=$STATE/sessions/storm/00000001.segment
	overwrite "$segment" $(($(stat -c %s "$segment") / 2))
	fails 0 'records lost.*00000001.segment (has a|is) damaged' tracectl fetch storm -o damaged.folded
	between "$(total ';storm;' <damaged.folded)" 85000 99999
	equal "$(total ';storm;' <damaged.folded)" "$(fact storm .records)"
	equal "$(fact storm '.records + .lost')" 100000
	truncate -s -10 "$segment"
	fails 0 'ends inside a chunk at byte' tracectl fetch storm -o torn.folded
	equal "$(fact storm '.records + .lost')" 100000
}

# bats test_tags=root
@test "a later segment has its names without the earlier ones" {
	start_daemon
	hold frames noise
	tracectl start --name long --events "$FUTEX" --stacks dwarf --buffer-size 64M --pid "$held"
	echo >gate
	eventually test -e "$STATE/sessions/long/00000002.segment"
	eventually sh -c "find $STATE/sessions/long/00000002.segment -size +100k | grep ."
	tracectl stop
	rm "$STATE/sessions/long/00000001.segment"
	between "$(fact long .records)" 1 1000000
	equal "$(folded long | total '^frames;frames;_start;.*;main;make_noise;')" "$(fact long .records)"
}

# bats test_tags=root
@test "a session of a newer format is listed as failed, and a broken manifest is made anew" {
	start_daemon
	storm_session newer 1
	storm_session broken 1000
	stop_daemon
	sed -Ei 's/"version": [0-9]+/"version": 99/' "$STATE/sessions/newer/manifest.json"
	truncate -s 20 "$STATE/sessions/broken/manifest.json"
	start_daemon
	equal "$(tracectl list --json | jq -c 'map(.state)')" '["failed","interrupted"]'
	fails 1 'format version 99.*use a newer one' tracectl fetch newer -o x.folded
	fails 0 'made anew from its records: manifest.json is damaged' tracectl fetch broken -o x.folded
	equal "$(total ';hot_path;' <x.folded)" 750
	between $(($(date +%s) - $(date -d "$(fact broken .start_time)" +%s))) 0 600
	tracectl rm newer broken
}

# bats test_tags=root
@test "a bundle that is cut or damaged anywhere converts with a warning or is refused, and never crashes" {
	tracectl record --events "$FUTEX" -o whole.tracectl -- futex_storm 20000
	size=$(stat -c %s whole.tracectl)
	for place in 0 5 14 30 60 300 700 1200 2000 3000 5000 20000 100000 $((size / 2)) $((size - 20)); do
		head -c "$place" whole.tracectl >cut.tracectl
		run tracectl convert cut.tracectl -o cut.folded
		matches "$status $output" '^(0 .*warning: .*cut short|1 .*cut.tracectl: )'
		cp whole.tracectl damaged.tracectl
		overwrite damaged.tracectl "$place"
		run tracectl convert damaged.tracectl -o damaged.pb.gz
		matches "$status $output" '^(0 |1 .*damaged.tracectl: )'
	done
}

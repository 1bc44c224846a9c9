#!/usr/bin/env bats
# Kills, a full disk, damage, clients that are stuck, and limits.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=ticking.bash
source "$BATS_TEST_DIRNAME/ticking.bash"

checksums() {
	find "$STATE/sessions/$1" -type f -exec sha256sum {} + | sort
}

# Reading the session waits for its copies of binaries. One that was under way would fail, and give its room back.
fill_disk() {
	tracectl info squeezed
	run cp /dev/zero "$STATE/filler"
}

# The kill may come before the session has started, while it starts, or up to 3.2 s later.
kill_once() {
	local name=$1 killed started_ms=
	{ tracectl start --name "$name" --events "$FUTEX" --stacks fp --pid "$ticker" >/dev/null 2>&1 && now_ms >"$name.started"; } 3>&- &
	local client=$!
	sleep "$((RANDOM % 3200))e-3"
	killed=$(now_ms)
	stop_daemon KILL
	restart_daemon
	wait "$client" || true
	[[ ! -e $name.started ]] || started_ms=$(<"$name.started")
	tracectl list --json | "$PICK" -e "any(.name == \"$name\")" >/dev/null || { equal "$started_ms" '' && return; }
	# A client that was still waiting for the socket has reached the new daemon.
	[[ $(listed "$name" .state) != running ]] || { between "$started_ms" "$killed" 1e9 && tracectl stop "$name" && return; }
	equal "$(listed "$name" '[.state, .lost]')" '["interrupted",0]'
	read -r count missing _ newest _ <<<"$(ticks "$name")"
	equal "$count $missing" "$(listed "$name" .records) 0"
	((killed - ${started_ms:-$killed} < 2000)) || between "$newest" $((killed - 2000)) 1e9
	tracectl rm "$name"
}

# With a daemon of its own, which also has a finished session and a rolling one.
kill_ten_times() {
	local round before
	started=()
	trap 'kill "${started[@]}"; wait' EXIT
	mkdir "$1"
	cd "$1" || return
	export TRACECTL_SOCKET=$PWD/socket
	STATE=$PWD/state
	RANDOM=$1
	start_configured_daemon <<<"[session rolling]"$'\n'"cgroup = $cgroup"$'\n'"events = $FUTEX"$'\nmax-age = 2s'
	tracectl record --name finished --events "$FUTEX" -- futex_storm 1000
	before=$(checksums finished)
	for round in {1..10}; do
		kill_once "round$round"
		equal "$(checksums finished)" "$before"
	done
	equal "$(folded finished | total ';hot_path;')" 750
	eventually listed rolling '.state == "running" and .expired > 0 and .records > 0'
	equal "$(ticks rolling | cut -d' ' -f5)" 0
}

@test "a run that was killed before it listed its files has names from the next" {
	new_cgroup
	start_ticker 1000 exec_in_cgroup "$cgroup"
	start_configured_daemon <<<"[session rolling]"$'\n'"cgroup = $cgroup"$'\n'"events = $FUTEX"
	eventually listed rolling '.records > 0'
	stop_daemon KILL
	rm -f "$STATE"/sessions/rolling/*.files
	restart_daemon
	eventually listed rolling '.state == "running"'
	tracectl stop rolling
	equal "$(ticks rolling | cut -d' ' -f5)" 0
}

# bats test_tags=timing,slow
@test "after each of 50 kills at random moments, all but the last 2 s convert and no finished session has changed" {
	new_cgroup
	start_ticker 1000 exec_in_cgroup "$cgroup"
	killers=()
	for seed in 1 2 3 4 5; do
		(kill_ten_times "$seed") >"killer$seed.log" 2>&1 3>&- &
		killers+=($!)
	done
	failures=0
	for index in "${!killers[@]}"; do
		wait "${killers[index]}" || { failures=$((failures + 1)) && cat "killer$((index + 1)).log"; }
	done
	equal "$failures" 0
}

@test "a full disk costs counted records and is logged, and writing goes on when there is room" {
	use_small_disk 24M
	start_configured_daemon <<<$'[daemon]\nmin-free = 0'
	new_cgroup
	storm() {
		(exec_in_cgroup "$cgroup" futex_storm "$1")
	}
	tracectl start --name squeezed --events "$FUTEX" --stacks fp --buffer-size 64M --cgroup "$cgroup"
	storm 1000
	equal "$(fact squeezed .records)" 1000
	fill_disk
	storm 100000
	equal "$(fact squeezed '.records + .lost')" 101000
	between "$(listed squeezed .lost)" 90000 100000
	matches "$(daemon_log)" 'session squeezed: the spool cannot be written: .*(No space left|disk is full)'
	fails 0 'records lost' tracectl top squeezed
	rm "$STATE/filler"
	made=101000
	is_written_again() {
		storm 4 && made=$((made + 4)) && tracectl reload && matches "$(daemon_log)" 'being written again'
	}
	eventually is_written_again
	tracectl info squeezed
	records=$(listed squeezed .records)
	storm 4000
	tracectl stop squeezed
	equal "$(fact squeezed '[.records, .records + .lost]')" "[$((records + 4000)),$((made + 4000))]"
	between "$(folded squeezed | total ';hot_path;')" 3750 1e9
}

@test "a session that is stopped on a full disk keeps its count of losses" {
	use_small_disk 24M
	start_configured_daemon <<<$'[daemon]\nmin-free = 0'
	hold bash -c 'echo ready; read -r; futex_storm 100000'
	tracectl start --name squeezed --events "$FUTEX" --stacks fp --buffer-size 64M --pid "$held"
	fill_disk
	release
	tracectl stop
	stop_daemon
	restart_daemon
	equal "$(listed squeezed '[.state, .records + .lost]')" '["finished",100000]'
	equal "$(fact squeezed '.records + .lost')" 100000
}

@test "what a full disk cost is still known in a range, in a snapshot and after a kill" {
	use_small_disk 24M
	start_configured_daemon <<<$'[daemon]\nmin-free = 0'
	hold bash -c 'echo ready; read -r; futex_storm 100000'
	tracectl start --name squeezed --events "$FUTEX" --stacks fp --buffer-size 64M --pid "$held"
	fill_disk
	release
	eventually listed squeezed '.records + .lost == 100000'
	lost=$(listed squeezed .lost)
	between "$lost" 90000 100000
	eventually jq -e ".lost == $lost" "$STATE/sessions/squeezed/manifest.json"
	stop_daemon KILL
	rm "$STATE/filler"
	restart_daemon
	tracectl snapshot squeezed --last 1h --name copy
	fails 0 'records lost.*records could not be written from' tracectl fetch squeezed --last 1h -o range.tracectl
	for source in squeezed copy range.tracectl; do
		equal "$(fact "$source" .lost)" "$lost"
	done
}

# bats test_tags=timing
@test "a reader that is stuck on a full disk is ended, and the rolling session keeps its records" {
	use_small_disk 10M
	start_configured_daemon <<<$'[daemon]\nmin-free = 1M'
	hold frames noise
	tracectl start --name rolling --events "$FUTEX" --stacks dwarf --max-size 1G --pid "$held"
	echo >gate
	eventually listed rolling '.expired > 0'
	mkfifo pager
	exec {pager}<>pager
	dd if=/dev/zero of=pager bs=4096 oflag=nonblock 2>/dev/null || true
	background tracectl events rolling -o - >pager 2>said
	finish "$last"
	exec {pager}<&-
	matches "$status $(cat said)" '^1 .*kept old records on a disk that the capture needs'
	tracectl stop
	between "$(listed rolling .bytes)" 2000000 10000000
}

# bats test_tags=timing,slow
@test "seeded damage to segments costs only the chunks that it hits, and all of it is counted" {
	start_daemon
	tracectl record --name whole --events "$FUTEX" --stacks fp --max-age 40s --max-size 1M -- ticker 10 "$EPOCH_MS" 30000
	equal "$(listed whole '[.records, .expired]')" '[30000,0]'
	records() {
		tracectl events "$1" --format csv | tail -n +2 | sort
	}
	records "$STATE/sessions/whole" >whole.list
	for seed in {1..20}; do
		rm -rf copy
		cp -r "$STATE/sessions/whole" copy
		/usr/bin/python3 - "$seed" copy/*.segment <<-'END'
			import random, sys
			random.seed(sys.argv[1])
			with open(random.choice(sys.argv[2:]), "r+b") as segment:
			    size = segment.seek(0, 2)
			    segment.seek(random.randrange(16 if sys.argv[1] == "1" else size))
			    kind = random.choice(["byte", "noise", "zeroes", "cut"])
			    if kind == "cut":
			        segment.truncate()
			    else:
			        segment.write({"byte": b"\xa5", "noise": random.randbytes(64), "zeroes": bytes(512)}[kind])
		END
		records ./copy 2>said >copy.list
		equal "$(comm -13 whole.list copy.list)" ''
		kept=$(wc -l <copy.list)
		equal "$(fact ./copy '[.records, .lost]')" "[$kept,$((30000 - kept))]"
		((kept == 30000)) || matches "$(cat said)" 'records lost.*(damaged|ends inside)'
		between "$kept" 1 30000
	done
}

@test "clients that are stuck harm no capture, and those past the limit are told so" {
	start_daemon
	new_cgroup
	tracectl start --name steady --events "$FUTEX" --cgroup "$cgroup"
	hold /usr/bin/python3 -c '
import os, socket
def connect():
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(os.environ["TRACECTL_SOCKET"])
    return connection
deaf, mumbling = connect(), connect()
mumbling.send(b"{\"method\":")
deaf.setblocking(False)
try:
    while True:
        deaf.send(b"{\"method\":\"tracectl.List\"}\0")
except BlockingIOError:
    pass
idle = [connect() for _ in range(254)]
print("ready", flush=True)
input()'
	fails 1 'at most 256 clients at once' tracectl list
	(exec_in_cgroup "$cgroup" futex_storm 1000)
	release
	eventually tracectl stop
	equal "$(listed steady '[.records, .lost]')" '[1000,0]'
}

@test "the limits on sessions, conversions and a message's size are refused clearly" {
	start_daemon
	hold lifecycle wait
	for number in {1..32}; do
		tracectl start --name "s$number" --pid "$held" --events "$FUTEX" --stacks none --buffer-size 128K >/dev/null 2>&1
	done
	fails 1 'at most 32 sessions can run at once; stop one' tracectl start --pid "$held"
	for number in {1..16}; do
		background tracectl events s1 --follow >/dev/null 2>&1
	done
	eventually sh -c "test \$(pgrep -c -P $daemon) = 16"
	fails 1 'at most 16 conversions can run at once' tracectl top s2
	long=$(printf '%100000s' '' | tr ' ' x)
	fails 1 'a message may be at most 262144 bytes' tracectl start --pid "$held" --events "$long" --events "$long" --events "$long"
}

#!/usr/bin/env bats
# Capture, spool and convert, on workloads whose true profile is known.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Prints the page that speedscope shows for a file, and saves a picture of it.
open_in_speedscope() {
	local browser=("$CHROMIUM" --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync "--user-data-dir=$PWD/browser" --virtual-time-budget=20000 "--window-size=1200,500")
	local page=file://$TRACECTL_BUILD/viewers/node_modules/speedscope/dist/release/index.html
	((EUID != 0)) || browser+=(--no-sandbox)
	printf 'speedscope.loadFileFromBase64("%s", "%s")' "$1" "$(base64 -w0 "$1")" >profile.js
	TMPDIR=/tmp "${browser[@]}" --dump-dom "$page#localProfilePath=$PWD/profile.js&view=sandwich" 2>browser.log
}

@test "start, stop, fetch and events work on a running process" {
	start_daemon
	hold bash -c 'echo ready; read -r; futex_storm 1000'
	run --separate-stderr tracectl start --events "$FUTEX" --pid "$held"
	matches "$output" '^[0-9]{8}-[0-9]{6}$'
	matches "$stderr" "capturing process $held"
	release
	tracectl stop
	tracectl fetch last -o run.speedscope.json -o run.pb.gz
	equal "$(jq '[.profiles[].weights[]] | add' run.speedscope.json)" 1000
	matches "$(pprof -top run.pb.gz)" 'of 1000 total'
	matches "$(tracectl events last | tail -n 1)" "futex_storm +$FUTEX +uaddr=0x[0-9a-f]+ \(hot_word\) op=129 \(FUTEX_WAKE_PRIVATE\) val=999 utime=0x0 uaddr2=0x0 val3=0\$"
}

# bats test_tags=quiet
@test "a million calls are all kept, in order, each under its caller" {
	start_daemon
	# The sanitizers slow the daemon's reading to below the workload's pace. Whether it keeps up with copies of stacks
	# depends on the machine, and is for the benchmark to say.
	tracectl record --events "$FUTEX" --stacks fp ${TRACECTL_SANITIZED:+--buffer-size 256M} -- futex_storm 1000000
	equal "$(fact last '[.records, .lost, .skipped]')" '[1000000,0,0]'
	equal "$(tracectl events last --format csv | awk -F, 'NR > 1 && $8 == 129 && $9 == NR - 2 && $1 >= time { good++ } { time = $1 + 0 } END { print good }')" 1000000
	folded last >stacks
	equal "$(total ';main;storm;hot_path;(descend;)+' <stacks)" 750000
	equal "$(total ';main;storm;cold_path;(descend;)+' <stacks)" 250000
	equal "$(total <stacks)" 1000000
}

# bats test_tags=quiet,slow
@test "with 8 busy threads, kept and lost add up to what perf stat counts" {
	start_daemon
	for size in 16M 128K; do
		# perf counts the client's calls too, and the search for leaks at its end may make some.
		ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 perf stat -x, -e "$FUTEX" -o counted -- tracectl record --events "$FUTEX" --buffer-size "$size" -- futex_storm 200000 8
		happened=$(awk -F, '/futex/ { print $1 }' counted)
		between "$happened" 1600000 1600100
		equal "$(fact last '.records + .lost + .skipped')" "$happened"
	done
	equal "$(tracectl events last --format csv | awk -F, 'NR > 1 && $1 >= time { in_order++ } { time = $1 + 0 } END { print in_order }')" "$(fact last .records)"
}

# bats test_tags=quiet
@test "the default stacks show who called pthread_mutex_lock" {
	tracectl record --events "$FUTEX" -o locks.folded -- two_locks 20
	between "$(total '^two_locks;waiter;.*;waiter;update_index;pthread_mutex_lock;' <locks.folded)" 1 60
	between "$(total '^two_locks;waiter;.*;waiter;bump_counter;pthread_mutex_lock;' <locks.folded)" 1 60
	equal "$(total ';waiter;pthread_mutex_lock|truncated' <locks.folded)" 0
}

@test "a CPU profile has the workload's shares and total, as pprof reads it" {
	tracectl record -o cpu.pb.gz -- cpu_split 2000
	pprof -top -cum -unit=ms cpu.pb.gz >top
	matches "$(cat top)" 'Type: cpu'
	between "$(awk '$NF == "heavy" { print $5 + 0 }' top)" 70 80
	between "$(sed -n 's/.* of \([0-9.]*\)ms total/\1/p' top)" 1800 2200
}

@test "a perf record beside ours gets all its events, with the same fields" {
	perf record --no-buildid-cache -m 64M -e "$FUTEX" -o perf.data -- tracectl record --events "$FUTEX" -o ours.tracectl -- futex_storm 10000
	perf script -i perf.data --comms futex_storm -F tid,trace | tr -d , | while read -r tid _ uaddr _ op _ val _ utime _ uaddr2 _ val3; do
		printf '%d,0x%x,%d,%d,0x%x,0x%x,%d\n' "$tid" "$uaddr" $((op << 32 >> 32)) $((val & 0xffffffff)) "$utime" "$uaddr2" $((val3 & 0xffffffff))
	done >theirs
	equal "$(wc -l <theirs)" 10000
	tracectl events ours.tracectl --format csv | tail -n +2 | cut -d, -f4,7-12 | diff - theirs
}

# bats test_tags=corpus
@test "a Speedscope file passes the format's schema" {
	schema=$TRACECTL_CORPUS/speedscope/file-format-schema.json
	tracectl record --events "$FUTEX,cpu-clock" -o full.json -- futex_storm 20000 2
	tracectl record --events syscalls:sys_enter_reboot -o empty.json -- true
	/usr/bin/python3 -m jsonschema -i full.json -i empty.json "$schema"
}

# bats test_tags=browser
@test "speedscope shows a profile's functions and shares" {
	tracectl record --name storm --events "$FUTEX" -o storm.speedscope.json -- futex_storm 4000
	open_in_speedscope storm.speedscope.json >page.html
	text=$(sed 's/<style.*<\/style>//; s/<[^>]*>/ /g' page.html | tr -s ' \n' ' ')
	matches "$text" "futex_storm / futex_storm \([0-9]+\): $FUTEX"
	matches "$text" '3,000 \(75%\) 0 [^ ]* hot_path'
	matches "$text" '1,000 \(25%\) 0 [^ ]* cold_path'
}

# shellcheck shell=bash disable=SC2154 # Its variables are those of harness.bash.
# For tests of time, with tests/workloads/ticker.c.

EPOCH_MS=$((EPOCHSECONDS * 1000))

now_ms() {
	echo $((${EPOCHREALTIME/./} / 1000 - EPOCH_MS))
}

# Usage: when MILLISECONDS [FORMAT]
when() {
	date -d "$(printf '@%d.%03d' $(((EPOCH_MS + $1) / 1000)) $(((EPOCH_MS + $1) % 1000)))" "${2:-+%FT%T.%3N%:z}"
}

# Sets $ticker. Usage: start_ticker PERIOD_US [COMMAND IN FRONT]...
start_ticker() {
	background "${@:2}" ticker "$1" "$EPOCH_MS"
	ticker=$last
	eventually grep -qx ticker "/proc/$ticker/comm"
}

# Prints the number of ticks, how many are missing between them, the first and the last one's time, and how many lack
# their function's name. Usage: ticks SOURCE [OPTION]...
ticks() {
	rows "$1" '[length, (if length > 0 then .[-1].fields.val - .[0].fields.val + 1 - length else 0 end),
		.[0].fields.val3 // -1, .[-1].fields.val3 // -1, (map(select(.stack | index("tick") | not)) | length)] | join(" ")' "${@:2}"
}

# Usage: listed SESSION JQ-FILTER
listed() {
	tracectl list --json | "$PICK" -cer ".[] | select(.name == \"$1\") | $2"
}

# Reads tracectld.conf from standard input, and starts a daemon with it.
start_configured_daemon() {
	cat >tracectld.conf
	restart_daemon
}

restart_daemon() {
	background tracectld --state-dir "$STATE" --config "$PWD/tracectld.conf" >/dev/null 2>>"$BATS_TEST_TMPDIR/daemon.log"
	# shellcheck disable=SC2034 # For stop_daemon.
	daemon=$last
	eventually tracectl list
}

# Puts the daemon's folder on a file system of this size.
use_small_disk() {
	mkdir "$STATE"
	mount -t tmpfs -o "size=$1" none "$STATE"
	remove_at_end "$STATE"
}

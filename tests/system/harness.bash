# shellcheck shell=bash
# What all tests use. Each runs in a folder of its own, with a socket of its own, and ends the processes it started.

bats_require_minimum_version 1.5.0

FUTEX=syscalls:sys_enter_futex
POLL_MS=50
WORKLOAD_SOURCES=$BATS_TEST_DIRNAME/../workloads
export PATH=$TRACECTL_BUILD/tests/bin:$PATH LC_ALL=C.UTF-8

# These two start in a fraction of the time that their fallbacks take. gojq sorts an object's keys, so it is only for
# filters that pick values.
PICK=$(command -v gojq || echo jq)
CHROMIUM=$(command -v chromium-headless-shell || command -v chromium || echo chromium)
FIREFOX=$(command -v firefox-esr || command -v firefox || echo firefox)
export CHROMIUM FIREFOX
unset BROWSER

# The shell takes no notice of a command that fails inside $(...) or <(...), so it would read as one that printed
# nothing, and two such would be equal. Each is noted here, and fails the test at its end.
watch_for_failures() {
	set -o pipefail
	# shellcheck disable=SC2034 # The trap uses it.
	test_pid=$BASHPID
	# bats notes the call stack before every command, which is slow. It is enough to note it when one fails.
	trap - DEBUG
	# shellcheck disable=SC2034 # bats would show these for a failure that is found only at the end.
	BATS_DEBUG_LAST_STACK_TRACE=() BATS_DEBUG_LASTLAST_STACK_TRACE=()
	# 141 is a writer whose reader has seen enough.
	trap 'bats_error_trap; note_call_stack; ((BASHPID == test_pid || BATS_ERROR_STATUS == 141)) ||
		echo "status $BATS_ERROR_STATUS: $BASH_COMMAND" >>"$BATS_TEST_TMPDIR/failures"' ERR
}

# bats leaves out the two innermost functions.
note_call_stack() {
	bats_capture_stack_trace
}

# A file may define prepare_file, which fills $BATS_FILE_TMPDIR for all its tests. It stands in for bats's setup_file,
# since tests are started one by one: the first one runs it, and the others wait for that.
prepare_file_once() {
	declare -F prepare_file >/dev/null || return 0
	(
		flock 9
		[[ -e $BATS_FILE_TMPDIR/.prepared ]] || prepare_file
		: >"$BATS_FILE_TMPDIR/.prepared"
	) 9<"$BATS_FILE_TMPDIR"
}

check_no_failures() {
	[[ ! -e $BATS_TEST_TMPDIR/failures ]] || { cat "$BATS_TEST_TMPDIR/failures" && return 1; }
}

setup() {
	watch_for_failures
	mkdir "$BATS_TEST_TMPDIR/work" "$BATS_TEST_TMPDIR/tmp"
	cd "$BATS_TEST_TMPDIR/work" || return
	export TRACECTL_SOCKET=$BATS_TEST_TMPDIR/socket TMPDIR=$BATS_TEST_TMPDIR/tmp
	export ASAN_OPTIONS=log_path=$BATS_TEST_TMPDIR/sanitizer UBSAN_OPTIONS=log_path=$BATS_TEST_TMPDIR/sanitizer:print_stacktrace=1
	# All tests share one cache, as a user's commands do. cache.bats has those that depend on what it holds.
	export XDG_CACHE_HOME=$TRACECTL_BUILD/tests/cache
	unset DEBUGINFOD_URLS TRACECTL_SESSION TRACECTL_THREADS TRACECTL_CACHE_SIZE
	STATE=$BATS_TEST_TMPDIR/state
	started=()
	leftovers=()
	prepare_file_once
}

teardown() {
	local pid path
	for pid in "${started[@]}"; do
		kill -CONT "$pid" 2>/dev/null && kill "$pid" 2>/dev/null
		wait "$pid" 2>/dev/null || true
	done
	for path in "${leftovers[@]}"; do
		umount "$path" 2>/dev/null || rmdir "$path" 2>/dev/null || rm -rf "$path"
	done
	cat "$BATS_TEST_TMPDIR/daemon.log" 2>/dev/null || true
	# The converter has to open its log ahead, so an empty one means nothing.
	! grep --no-filename --no-messages '' "$BATS_TEST_TMPDIR"/sanitizer.* && check_no_failures
}

# For a mount, a cgroup or a folder. The last one named goes first.
remove_at_end() {
	leftovers=("$1" "${leftovers[@]}")
}

# Sets $last to the process, which the test's end will stop.
background() {
	set +o errtrace
	"$@" <&0 3>&- &
	last=$!
	set -o errtrace
	started+=("$last")
}

# Waits for a process that was started in the background, and sets $status.
finish() {
	local index
	status=0
	wait "$1" || status=$?
	for index in "${!started[@]}"; do
		[[ ${started[index]} != "$1" ]] || unset 'started[index]'
	done
}

eventually() {
	local tries
	for ((tries = 0; tries < 60000 / POLL_MS; tries++)); do
		"$@" >/dev/null 2>&1 && return
		sleep "${POLL_MS}e-3"
	done
	echo "never came true: $*" >&2
	return 1
}

# Arguments go in front of the daemon's command.
# shellcheck disable=SC2120
start_daemon() {
	background "$@" tracectld --state-dir "$STATE" >/dev/null 2>>"$BATS_TEST_TMPDIR/daemon.log"
	daemon=$last
	eventually tracectl list
}

daemon_log() {
	cat "$BATS_TEST_TMPDIR/daemon.log"
}

# shellcheck disable=SC2120 # The signal is optional.
stop_daemon() {
	kill "-${1:-TERM}" "$daemon"
	finish "$daemon"
}

# The signal takes effect only once one of its threads has run, and until then the others go on.
freeze_daemon() {
	kill -STOP "$daemon"
	eventually is_frozen "$daemon"
}

is_frozen() {
	[[ $(ps -L -o state= -p "$1" | sort -u) == T ]]
}

# Starts a workload that prints "ready" and then waits for release. Sets $held to its process.
hold() {
	rm -f gate
	mkfifo gate
	exec {gate}<>gate
	background "$@" <gate >held.out
	held=$last
	eventually grep -q ready held.out
}

release() {
	echo >&"$gate"
	finish "$held"
	equal "$status" 0
}

new_cgroup() {
	cgroup=$(mktemp -d "$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/tracectl-test.XXXXXX")
	remove_at_end "$cgroup"
}

# Replaces the shell that runs it, so it is for the background or a subshell.
exec_in_cgroup() {
	echo "$BASHPID" >"$1/cgroup.procs"
	exec "${@:2}"
}

equal() {
	[[ $1 == "$2" ]] || { printf 'got:      %s\nexpected: %s\n' "$1" "$2" >&2 && return 1; }
}

# The second argument is an extended regular expression.
matches() {
	[[ $1 =~ $2 ]] || { printf 'got:      %s\nexpected: /%s/\n' "$1" "$2" >&2 && return 1; }
}

lacks() {
	[[ ! $1 =~ $2 ]] || { printf 'got:        %s\nunexpected: /%s/\n' "$1" "$2" >&2 && return 1; }
}

between() {
	awk -v value="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(value != "" && value + 0 >= low + 0 && value + 0 <= high + 0) }' ||
		{ echo "$1 is not from $2 to $3" >&2 && return 1; }
}

# Usage: near VALUE EXPECTED PERCENT
near() {
	between "$1" $(($2 * (100 - $3) / 100)) $(($2 * (100 + $3) / 100))
}

# Usage: fails STATUS PATTERN COMMAND...
fails() {
	run --separate-stderr "${@:3}"
	# shellcheck disable=SC2154 # Set by run.
	matches "$stderr" "$2" && equal "$status" "$1"
}

# Usage: fact SOURCE JQ-FILTER
fact() {
	tracectl info "$1" --json 2>/dev/null | "$PICK" -cr "$2"
}

# Usage: rows SOURCE JQ-FILTER [OPTION]...; the filter gets all events as one array.
rows() {
	tracectl events "$1" --json --show-stacks "${@:3}" | jq -crs "$2"
}

folded() {
	tracectl fetch "$1" --format folded -o - "${@:2}"
}

# Adds up the lines of folded stacks, on standard input, that match a pattern.
total() {
	PATTERN=${1:-.} awk -v OFMT=%.15g '!/^#/ && $0 ~ ENVIRON["PATTERN"] { sum += $NF } END { print sum + 0 }'
}

# In some virtual machines the kernel leaves out a scheduler's event now and then, for every tracer, and does not count
# it. tracectl then rightly says that it does not know how a wait ended. A test that needs the end of every wait makes its
# capture anew in that case. Usage: until_kernel_tells_all CHECK SOURCE COMMAND...
until_kernel_tells_all() {
	local try
	for try in {1..8}; do
		"${@:3}"
		! "$1" "$2" || return 0
	done
	echo "in $try captures, $1 never held" >&2
	return 1
}

has_every_waker() {
	[[ $(rows "$1" 'any((.decoded.state == "S" or .decoded.state == "D") and .fields.wake == null)' --event off-cpu) == false ]]
}

# For sched_switch and sched_waking: each thread of the target that sleeps is woken, and comes back, before it leaves again.
# shellcheck disable=SC2016 # The variables are jq's.
has_every_switch() {
	[[ $(rows "$1" 'map(.fields) | (map(select(.prev_state == 1).prev_pid) | unique) as $sleepers | . as $all |
		map(select(.prev_state == 16 or .prev_state == 32).prev_pid) as $ended | $sleepers - ($sleepers - $ended) |
		all(. as $tid | $all | map(if .prev_pid == $tid then (if .prev_state == 1 then "s" else "o" end) elif .next_pid == $tid then "i" elif .pid == $tid then "w" else "" end) |
			join("") | test("[^w]si|[so]w*[so]") | not)') == true ]]
}

# Records with the event `waits` into a bundle. Usage: record_waits BUNDLE [OPTION]... -- COMMAND...
record_waits() {
	until_kernel_tells_all has_every_waker "$1" tracectl record --events waits -o "$@"
}

# Captures a command's markers into the bundle m.tracectl. Usage: record_markers [OPTION]... -- COMMAND...
record_markers() {
	tracectl record --events "$FUTEX" --stacks dwarf -o m.tracectl "$@"
}

# Prints each marker as "NUMBER THREAD root;...;leaf". Usage: markers [SOURCE [OPTION]...]
# shellcheck disable=SC2120 # They are optional.
markers() {
	rows "${1:-m.tracectl}" '.[] | select(.fields.op == 1 and .fields.val < 1000) | "\(.fields.val) \(.comm) \(.stack | reverse | join(";"))"' "${@:2}"
}

# Usage: compile OUTPUT WORKLOAD [FLAG]...
compile() {
	cc -O2 -g -pthread "$WORKLOAD_SOURCES/$2.c" -o "$1" "${@:3}"
}

# For a compilation that takes seconds: its result is kept in the build folder until the source, the command or the
# compiler changes. Usage: compile_once OUTPUT SOURCE COMPILER [FLAG]...
compile_once() {
	local source=$WORKLOAD_SOURCES/$2 kept
	kept=$TRACECTL_BUILD/tests/compiled/$({ echo "$source $*" && "$3" --version && cat "$source" "$WORKLOAD_SOURCES/marker.h"; } | sha256sum | cut -c -32)
	if [[ ! -e $kept ]]; then
		"${@:3}" "$source" -o "$1"
		install -D "$1" "$kept.$BASHPID"
		mv "$kept.$BASHPID" "$kept"
	fi
	cp "$kept" "$1"
}

build_id() {
	readelf --notes "$1" | awk '/Build ID/ { print $3 }'
}

pprof() {
	HOME=$BATS_FILE_TMPDIR go tool pprof "$@"
}

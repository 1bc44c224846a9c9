#!/usr/bin/env bats
# The command line: record, output files, and messages.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

entries() {
	find "$@" -mindepth 1 ! -name gate ! -name held.out -printf '%P\n' | sort | paste -sd' '
}

nothing_left() {
	equal "$(entries . "$TMPDIR")" ''
}

# Runs the programs without privileges, from copies that such a user can reach.
as_nobody() {
	if [[ -z ${public:-} ]]; then
		public=$(mktemp -d /tmp/tracectl-test.XXXXXX)
		remove_at_end "$public"
		cp "$TRACECTL_BUILD"/tracectl{,d,-convert} "$public"
		chmod 777 "$public"
	fi
	(cd "$public" && TMPDIR=$public ASAN_OPTIONS='' setpriv --reuid 65534 --regid 65534 --clear-groups ./tracectl "$@")
}

@test "every command has help" {
	for command in start stop record list info rm list-events fetch convert events pause resume mark top table diff; do
		matches "$(tracectl --help)" "  $command "
		matches "$(tracectl "$command" --help)" "^Usage: tracectl $command .*--json"
	done
}

@test "wrong usage exits with 2, and names the cause" {
	fails 2 'no command was given' tracectl
	fails 2 "no command 'fetc'; did you mean 'fetch'" tracectl fetc
	fails 2 "no option '--even' here; did you mean '--events'" tracectl start --even x
	fails 2 "--freq: 'fast' is not a whole number" tracectl start --freq fast
	fails 2 "--stacks: 'lbr' is not one of auto, fp" tracectl start --stacks lbr
	fails 2 '--pid: the list is empty' tracectl start --pid ''
	fails 2 '--events: the list is empty' tracectl start --events ,
	fails 2 'one target' tracectl start --pid 1 --cgroup /
	fails 2 'nothing to write; give -o' tracectl fetch last
	fails 2 "'x.svg' tells no format" tracectl fetch last -o x.svg
	fails 2 'must be later than --time-start' tracectl events last --time-start 2 --time-end 1
	fails 2 'not a regular expression' tracectl events last --strip-source-prefix '('
	fails 2 'an argument is missing' tracectl record
	nothing_left
}

@test "without a daemon, the message says how to go on" {
	fails 1 "no daemon is listening on $TRACECTL_SOCKET; start tracectld" tracectl list
	fails 1 'no daemon is listening' tracectl fetch last -o x.pb.gz
	nothing_left
}

# bats test_tags=root
@test "an unknown event, a dead pid and a bad or taken name leave nothing behind" {
	start_daemon
	hold lifecycle attach
	fails 1 "no event 'syscalls:sys_enter_futx'; did you mean '$FUTEX'" tracectl start --events syscalls:sys_enter_futx --pid "$held"
	dead=$(sh -c 'echo $$')
	fails 1 "no process $dead is running" tracectl start --pid "$dead"
	fails 1 'is a thread; give its process' tracectl start --pid "$(find "/proc/$held/task" -mindepth 1 -maxdepth 1 ! -name "$held" -printf %f)"
	fails 1 'not in a cgroup v2 hierarchy' tracectl start --cgroup .
	fails 2 'cannot name a session' tracectl start --name ../up --pid "$held"
	fails 2 "'last' stands for the newest" tracectl start --name last --pid "$held"
	equal "$(find "$STATE" -mindepth 2)" ''
	tracectl record --name taken -- true
	fails 125 "already a session 'taken'" tracectl record --name taken -- touch ran
	fails 1 "no session 'takn'; did you mean 'taken'" tracectl fetch takn -o x.json
	equal "$(ls -A "$STATE/sessions")" taken
	nothing_left
}

# bats test_tags=root
@test "without privileges, capturing is refused with the way on, and converting works" {
	tracectl record --events "$FUTEX" -o storm.tracectl -- futex_storm 100
	as_nobody --version
	fails 125 'needs root.*try sudo' as_nobody --socket none record --events "$FUTEX" -- touch ran
	equal "$(entries "$public")" 'tracectl tracectl-convert tracectld'
	equal "$(as_nobody convert - --format folded -o - <storm.tracectl | total ';hot_path;')" 75
	TRACECTL_SOCKET=$public/socket start_daemon
	chmod 600 "$public/socket"
	fails 1 'Permission denied; the socket or a folder above it is closed to you' as_nobody --socket socket list
}

# bats test_tags=root
@test "record exits as env does" {
	touch plain
	run -7 tracectl record -- sh -c 'exit 7'
	run -137 tracectl record -- sh -c 'kill -KILL $$'
	rm profile.tracectl
	run -126 tracectl record -- ./plain
	run -127 tracectl record -- no-such-program
	matches "$output" 'cannot run no-such-program: No such file'
	fails 125 'cannot write missing/x.json' tracectl record -o missing/x.json -- touch ran
	rm plain
	nothing_left
}

# bats test_tags=root
@test "record without a daemon leaves profile.tracectl and nothing else; with one, the session" {
	tracectl record --events "$FUTEX" futex_storm 8
	equal "$(fact profile.tracectl '[.format, .records, .state]')" '["bundle",8,null]'
	fails 1 "write profile.tracectl in place of 'last'" tracectl top last
	rm profile.tracectl
	nothing_left
	start_daemon
	equal "$(tracectl record --json --name kept --events "$FUTEX" -- sh -c 'futex_storm 8 >/dev/null' | jq .records)" 8
	equal "$(fact kept .records)" 8
	nothing_left
}

# bats test_tags=root
@test "the command has the caller's input, terminal, folder and descriptors, and knows its session" {
	# shellcheck disable=SC2016 # For the command's shell.
	equal "$(echo typed | tracectl record --name mine -- sh -c 'cat; pwd; echo $TRACECTL_SESSION; tracectl list --json | jq -r ".[0].state"' | xargs)" "typed $PWD mine running"
	equal "$(tracectl record -- ls /proc/self/fd)" "$(ls /proc/self/fd)"
	matches "$(script -qec 'tracectl record -- tty' /dev/null </dev/null)" '/dev/pts/'
}

# bats test_tags=root
@test "a signal to record ends the command, and the capture is saved" {
	hold tracectl record --events "$FUTEX" -o saved.folded -- sh -c 'futex_storm 12; echo ready; exec sleep 600'
	kill -TERM "$held"
	finish "$held"
	equal "$status" 143
	equal "$(total ^futex_storm <saved.folded)" 12
}

# bats test_tags=root
@test "a capture without a daemon is saved when its conversion fails" {
	fails 125 'nothing is selected.*saved as precious.tracectl' tracectl record --name precious --events "$FUTEX" --process other -o x.json -- futex_storm 5
	equal "$(ls -A)" precious.tracectl
	equal "$(fact precious.tracectl .records)" 5
}

# bats test_tags=root
@test "list-events gives what tracefs has, and the sampled events" {
	tracectl list-events >listed
	grep -qx cpu-clock listed
	diff <(grep : listed) <(grep -v '^tracectl_' /sys/kernel/tracing/available_events | sort)
	equal "$(tracectl list-events 'syscalls:*_enter_fute?' --json | jq -c .)" "[{\"name\":\"$FUTEX\",\"kind\":\"tracepoint\"}]"
	fails 1 "no event matches 'nothing-like-it'" tracectl list-events nothing-like-it
}

# bats test_tags=root
@test "the format goes by the ending or --format, and a bundle converts as its session does" {
	start_daemon
	tracectl record --events "$FUTEX,cpu-clock" -- futex_storm 10000 2
	equal "$(tracectl fetch last --json -o a.PB.GZ -o a.json -o a.folded -o a.tracectl -o a.csv | jq -c '[.outputs[].format]')" \
		'["pprof","speedscope","folded","bundle","csv"]'
	stop_daemon
	tracectl convert a.tracectl -o b.pprof -o b.json -o b.tracectl
	# shellcheck disable=SC2002 # The input is meant to be a pipe.
	cat b.tracectl | tracectl convert - --format Folded -o b.out
	cmp a.PB.GZ b.pprof
	cmp a.json b.json
	cmp a.folded b.out
	tracectl events b.tracectl --format csv | cmp - a.csv
}

@test "a failed conversion leaves an earlier file as it was" {
	echo earlier >out.json
	echo 'not a trace' >notes.txt
	touch empty.tracectl
	fails 1 'notes.txt: its format is not known' tracectl convert notes.txt -o out.json
	fails 1 'empty.tracectl: it is empty' tracectl convert empty.tracectl -o out.json
	fails 1 "no session's folder" tracectl convert . -o out.json
	fails 1 'cannot open absent.tracectl: No such file' tracectl info absent.tracectl
	equal "$(cat out.json)" earlier
	equal "$(entries .)" 'empty.tracectl notes.txt out.json'
}

# bats test_tags=root
@test "a full disk is an error, and a reader that has seen enough is none" {
	tracectl record --events "$FUTEX" --stacks fp -o s.tracectl -- futex_storm 20000
	for format in pprof bundle csv; do
		fails 1 'cannot write /dev/full: No space left' tracectl convert s.tracectl --format "$format" -o /dev/full
	done
	run bash -o pipefail -c 'tracectl events s.tracectl | head -n 1'
	matches "$status $output" '^0 +TIME .* FIELDS$'
}

# bats test_tags=root
@test "a long job shows progress on a terminal, and Ctrl-C cancels it without a trace" {
	start_daemon
	tracectl record --events "$FUTEX" --buffer-size 64M -- futex_storm 50000
	mkfifo slow keys
	exec {slow}<>slow {keys}<>keys
	background script -qfec 'exec env --default-signal tracectl events last -o slow -o out.csv' screen <keys >/dev/null
	progress_after_reading() {
		head -c 65536 <&"$slow" >/dev/null
		grep -q 'converting, .*%' screen
	}
	eventually progress_after_reading
	printf '\003' >&"$keys"
	finish "$last"
	equal "$status" 130
	equal "$(entries .)" 'keys screen slow'
	eventually sh -c "! pgrep -P $daemon"
}

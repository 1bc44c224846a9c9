#!/usr/bin/env bats
# The converter's confinement, and what becomes of a capture when a converter hangs or dies.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Usage: state PID FIELD...
state() {
	local field
	for field in "${@:2}"; do
		awk -v name="$field:" '$1 == name { print $2 }' "/proc/$1/status"
	done | xargs
}

# Prints the converter's soft and hard limit.
limit() {
	sed -n "s/^Max $1  *//p" "/proc/$converter/limits" | awk '{ print $1, $2 }'
}

is_gone() {
	[[ ! -e /proc/$1 ]]
}

many_stacks() {
	seq "$1" | sed 's/.*/main;function_& 1/' >many.folded
}

# Starts a conversion of a file, which stalls on a full pipe. Sets $client and $converter.
# Arguments go in front of the client's command.
stall_conversion() {
	many_stacks 100000
	rm -f pipe
	mkfifo pipe
	exec {pipe}<>pipe
	background "$@" tracectl convert many.folded --format folded -o - >pipe 2>client.err
	client=$last
	read -r -t 60 -u "$pipe"
	converter=$(pgrep -P "$client")
}

# Starts a session whose workload makes 3 calls at once, and 1,000 on release.
start_session() {
	hold bash -c 'echo ready; read -r; futex_storm 3; read -r; futex_storm 1000'
	tracectl start --events "$FUTEX" --pid "$held"
	echo >gate
}

# Sets $client and $converter.
follow_session() {
	rm -f followed
	background tracectl events last --follow --format csv >followed 2>client.err
	client=$last
	eventually grep -q ',129,2,' followed
	converter=$(pgrep -P "$daemon")
}

session_ends_whole() {
	equal "$(fact last .state)" running
	release
	tracectl stop
	equal "$(fact last '[.state, .records, .lost]')" '["finished",1003,0]'
}

is_confined() {
	local none=0000000000000000
	equal "$(state "$converter" CapInh CapPrm CapEff CapAmb)" "$none $none $none $none"
	((EUID != 0)) || equal "$(state "$converter" CapBnd)" "$none"
	equal "$(state "$converter" NoNewPrivs Seccomp)" '1 2'
	equal "$(state "$converter" Seccomp_filters)" $(($(state $$ Seccomp_filters) + 1))
	equal "$(cat "/proc/$converter/oom_score_adj")" 1000
	equal "$(limit 'core file size')" '0 0'
	equal "$(limit 'open files')" '1024 1024'
	[[ -z $TRACECTL_SANITIZED ]] || return 0
	equal "$(limit processes)" '0 0'
	local data
	data=$(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) * 3 / 4))
	((data > 4 << 30)) || data=$((4 << 30))
	equal "$(limit 'data size')" "$data $data"
}

@test "the converter of a file has no capabilities, a filter and limits" {
	stall_conversion
	is_confined
	equal "$(limit 'cpu time')" '14400 14405'
}

# bats test_tags=root
@test "the converter keeps neither ambient capabilities nor its client's descriptors, but keeps lower limits" {
	exec {extra}>extra
	stall_conversion setpriv --inh-caps +chown --ambient-caps +chown prlimit --cpu=600
	equal "$(state "$client" CapAmb) $(readlink "/proc/$client/fd/$extra")" "0000000000000001 $PWD/extra"
	is_confined
	lacks "$(readlink "/proc/$converter/fd/"*)" /extra
	equal "$(limit 'cpu time')" '600 600'
}

# bats test_tags=root
@test "the daemon's converter is confined too, and may follow a session for any time" {
	start_daemon
	start_session
	follow_session
	is_confined
	equal "$(limit 'cpu time')" "$(prlimit --cpu --noheadings --raw --output SOFT,HARD)"
}

# bats test_tags=root
@test "a converter that hangs holds up no capture, and ends with its client" {
	start_daemon
	start_session
	follow_session
	kill -STOP "$converter"
	session_ends_whole
	equal "$(state "$converter" State)" T
	kill "$client"
	eventually is_gone "$converter"
}

# bats test_tags=root
@test "a converter that was stopped goes on where it was" {
	start_daemon
	start_session
	follow_session
	kill -STOP "$converter"
	session_ends_whole
	kill -CONT "$converter"
	finish "$client"
	equal "$status" 0
	tracectl events last --format csv | diff - followed
}

# bats test_tags=root
@test "a converter that dies harms no capture, and its client tells why" {
	start_daemon env "ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0"
	start_session
	for ending in 'SEGV:crashed with signal 11 \(Segmentation fault\); the source is unharmed' \
		'KILL:was killed, perhaps for lack of memory' 'XCPU:reached its limit of CPU time'; do
		follow_session
		kill "-${ending%%:*}" "$converter"
		finish "$client"
		equal "$status" 1
		matches "$(cat client.err)" "^tracectl: the converter ${ending#*:}"
	done
	session_ends_whole
}

@test "a conversion that needs more memory than it may have says so, and leaves no file" {
	[[ -z $TRACECTL_SANITIZED ]] || skip "ASan cannot run under a limit on data"
	many_stacks 1000000
	fails 1 '^tracectl: the converter ran out of memory; convert a part' \
		prlimit --data=$((16 << 20)) tracectl convert many.folded -o many.pb.gz
	equal "$(ls -A)" many.folded
}

# bats test_tags=root
@test "a link in a source folder does not lead the converter out of it" {
	/usr/bin/python3 -c 'import ctypes; exit(ctypes.CDLL(None).syscall(444, None, 0, 1) < 1)' || skip "the kernel lacks Landlock"
	start_daemon
	tracectl record --name storm --events "$FUTEX" -- futex_storm 100
	cp -r "$STATE/sessions/storm" copy
	equal "$(fact ./copy .records)" 100
	mv copy/manifest.json .
	ln -s ../manifest.json copy/
	fails 1 'manifest.json.*Permission denied' tracectl info ./copy
}

@test "a sanitizer's report from the converter has names, and is noted where it fails a test" {
	[[ -n $TRACECTL_SANITIZED ]] || skip "this build has no sanitizers"
	stall_conversion env "ASAN_OPTIONS=log_path=$PWD/report"
	kill -SEGV "$converter"
	finish "$client"
	equal "$status" 1
	matches "$(cat client.err)" 'AddressSanitizer: SEGV.* in pipeline_run '
	matches "$(cat report.converter)" "wrote a sanitizer's report"
}

# shellcheck shell=bash disable=SC2034 # The tests use these variables.
# For tests of the installed service, which run only in the guest.
# shellcheck source=../system/harness.bash
source "$BATS_TEST_DIRNAME/../../system/harness.bash"

# What one boot leaves for the next.
NOTES=/notes
SPOOL=/var/lib/tracectl
SETTINGS=/etc/tracectl/conf.d/test.conf
UNITS=/run/systemd/system
# Asking takes time from the work that is waited for.
POLL_MS=300

[[ -e /guest-test ]] || { echo "these tests change the machine; run them with make check-guest" >&2 && exit 1; }

setup() {
	# A failure is then traced to the test's line only. Following the helpers too is slow under emulation.
	set +o functrace
	mkdir -p "$NOTES"
	# Other users cannot enter bats's own folders.
	cd "$(mktemp -d)" && chmod 777 . || return
	started=()
	undoing=()
	# journald notes this request, so the last entry is not the daemon's. --after-cursor would drop a first match.
	journalctl --sync
	test_start=$(journalctl --lines=1 --show-cursor --output=cat | sed -n 's/^-- cursor: //p')
}

teardown() {
	local command

	[[ -n ${BATS_TEST_COMPLETED:-} ]] || journalctl --cursor="$test_start" --output=short-monotonic | tail -n 40
	((${#started[@]} == 0)) || kill "${started[@]}" 2>/dev/null || true
	for command in "${undoing[@]}"; do
		eval "$command" || return
	done
}

# Has a line of shell run at the test's end. The last one given goes first.
at_end() {
	undoing=("$1" "${undoing[@]}")
}

# Usage: property NAME [UNIT]
property() {
	systemctl show --value --property="$1" "${2:-tracectld.service}"
}

# Prints a field of the daemon's entries since the test began. Usage: logged FIELD [FIELD=VALUE]...
logged() {
	journalctl --sync
	journalctl --cursor="$test_start" --output=cat --output-fields="$1" _SYSTEMD_UNIT=tracectld.service "${@:2}"
}

# As fact, but without a conversion. Usage: listed SESSION JQ-FILTER
listed() {
	tracectl list --json | jq -cr --arg name "$1" ".[] | select(.name == \$name) | $2"
}

# Usage: task_status PID FIELD...
task_status() {
	local field
	for field in "${@:2}"; do
		sed -n "s/^$field:\t//p" "/proc/$1/status"
	done | paste -s -d ' '
}

# Usage: as USER COMMAND...
as() {
	setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"
}

# Writes the lines to a file of conf.d, which lasts until the test's end.
configure() {
	[[ -e $SETTINGS ]] || at_end "rm $SETTINGS && tracectl reload"
	printf '%s\n' "$@" >"$SETTINGS"
}

has_restarted() {
	[[ $(property MainPID) != "$1" && $(property SubState) == running ]]
}

# Runs a command at random addresses and on either CPU, which guest-test has turned off for the tests themselves.
freely() {
	setarch x86_64 taskset --cpu-list 0,1 "$@"
}

# Spends a second of CPU time as the program burn_NAME, and notes when. Usage: burn NAME [COMMAND-IN-FRONT]...
burn() {
	cp "$(command -v cpu_split)" "$NOTES/burn_$1"
	date --iso-8601=ns >"$NOTES/$1.since"
	freely "${@:2}" "$NOTES/burn_$1" 1000 100
	date --iso-8601=ns >"$NOTES/$1.until"
}

# Prints the NAMEs of those that $SESSION (always-on) has samples of, with their functions' names.
# Usage: burners [OPTION]...
burners() {
	folded "${SESSION:-always-on}" --process "$NOTES/burn_" "$@" >burned || return
	sed -n 's/^burn_\([a-z_]*\);.*;main;heavy;burn[; ].*/\1/p' burned | sort -u | paste -s -d ' '
}

# The same, from the start of one to the end of another. Usage: burners_during FIRST [LAST]
burners_during() {
	burners --since "$(<"$NOTES/$1.since")" --until "$(<"$NOTES/${2:-$1}.until")"
}

# Prints the time from the start of one to the end of another. Usage: span FIRST LAST
span() {
	echo "$(($(date --file="$NOTES/$2.until" +%s%3N) - $(date --file="$NOTES/$1.since" +%s%3N)))ms"
}

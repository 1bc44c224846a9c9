#!/usr/bin/env bats
# The command reference and the manual pages, against the tables from which the programs take their options.
# The top of tests/oracles/manual.py says how the manual has to be written for this.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

SOURCE=$BATS_TEST_DIRNAME/../..

# Usage: compare commands|options|formats|tables FILE
compare() {
	/usr/bin/python3 "$SOURCE/tests/oracles/manual.py" "$@"
}

# Usage: notices SUBJECT SED-SCRIPT PATTERN
notices() {
	sed "$2" "$SOURCE/docs/reference/commands.md" >changed.md
	run -1 compare "$1" changed.md
	matches "$output" "$3"
}

# Prints the keys that a program lists when it refuses an unknown one. Usage: keys_taken SECTION COMMAND...
keys_taken() {
	printf '[%s]\nxyzzy = 1\n' "$1" >wrong.conf
	fails 1 ' takes ' "${@:2}" wrong.conf
	# shellcheck disable=SC2154 # Set by fails.
	grep -oE '[-a-z]+' <<<"${stderr##* takes }" | grep -vx and | sort
}

# Prints those of a command's options, and "session", that the agent takes as keys. Usage: agent_keys COMMAND HEADING
agent_keys() {
	local key
	for key in $({ tracectl "$1" --list-options | cut -d '|' -f 1 | cut -c 3- && echo session; } | sort -u); do
		printf '%s\n%s = 1\n' "$2" "$key" >tried.conf
		[[ $1 != push || $key == url ]] || echo 'url = http://localhost:1' >>tried.conf
		[[ $(tracectl serve --check-config --config tried.conf 2>&1 || true) =~ 'no such key'|'for a single push' ]] || echo "$key"
	done
}

# They are the options of 'start', but for those that make no sense at boot.
session_keys() {
	{ tracectl start --list-options | grep -vxFf <(tracectl --list-options) | cut -d '|' -f 1 | cut -c 3- && echo enabled; } |
		grep -vxE 'name|pid|children' | sort
}

# Prints the words that are set in bold on standard input.
bold_words() {
	grep -oE '\*[-a-z]+\*' | tr -d '*' | sort -u
}

@test "the manual gives each command the options that it takes, with their values, choices, bounds and defaults" {
	for file in docs/reference/commands.md man/tracectl.1.scd man/tracectld.8.scd; do
		compare options "$SOURCE/$file"
	done
}

@test "the manual has the commands, the tables, and the formats with their endings" {
	for subject in commands tables formats; do
		compare $subject "$SOURCE/docs/reference/commands.md"
		compare $subject "$SOURCE/man/tracectl.1.scd"
	done
}

@test "the manual pages have the keys that each section of a configuration takes" {
	page=$SOURCE/man/tracectld.conf.5.scd
	diff <(sed -n '/^# \[daemon/,/^# /p' "$page" | grep '^\*' | bold_words) <(keys_taken daemon tracectld --check-config)
	diff <(sed -n '/^# \[session/,/^# /p' "$page" | grep '^\*' | bold_words) <(session_keys)
	page=$SOURCE/man/tracectl-agent.8.scd
	diff <(sed -n '/^\*\[serve/,/^$/p' "$page" | bold_words) <(agent_keys serve '[serve]')
	diff <(sed -n '/^\*\[push/,/^$/p' "$page" | bold_words) <(agent_keys push '[push s]')
}

# shellcheck disable=SC2016 # The backticks are Markdown's.
@test "a mistake of each kind in the manual is noticed" {
	notices options '/^| `--counts/d; s/--tenant/--renter/; s/--freq HZ/--freq RATE/; s/|dwarf//; s/to 63K/to 64K/; s/(15s)/(16s)/
		s/least 128K/least 64K/; s/^tracectl list$/& VIEW.../' 'the manual lacks --counts'
	for mistake in '--renter NAME, and the program no such' '--freq RATE' 'has --stacks' '64 to 64K' 16s 'least 64K' \
		'list: the manual has --where'; do
		matches "$output" "$mistake"
	done
	notices commands 's/^tracectl reload/tracectl restart/' 'manual lacks reload.*program lacks restart'
	notices tables 's/`slices`/`spans`/' 'manual lacks slices.*program lacks spans'
	notices formats 's/, `.pprof`//' 'manual lacks pprof .pb.gz .pprof'
}

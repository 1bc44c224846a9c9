# shellcheck shell=bash
# For the tests of the HTML report.
# shellcheck source=imports.bash
source "$BATS_TEST_DIRNAME/imports.bash"

# shellcheck disable=SC2034 # The tests use it.
FIRST_ROW='#rows [role=row]:first-child'

# The browser's socket needs a short path. Usage: run_viewer SCRIPT ARGUMENT...
run_viewer() {
	TMPDIR=/tmp node "$BATS_TEST_DIRNAME/../viewers/$1.mjs" "${@:2}"
}

# Sets $lines to what the steps read. Usage: browse FILE[#VIEW] STEP...
browse() {
	local text
	text=$(run_viewer report "$@")
	# shellcheck disable=SC2034 # The tests use it.
	mapfile -t lines <<<"$text"
}

# The first number in a text.
number() {
	grep -oE '[0-9][0-9,.]*' <<<"$1" | head -n 1 | tr -d ,
}

# Of the first time in a text.
milliseconds() {
	grep -oE '[0-9.]+ [mun]?s' <<<"$1" | awk 'NR == 1 { print $1 * ($2 == "s" ? 1e3 : $2 == "ms" ? 1 : $2 == "us" ? 1e-3 : 1e-6) }'
}

# A thousand futex calls, of which every fourth is on cold_word.
storm_report() {
	tracectl record --events "$FUTEX" -o r.html -- futex_storm 1000
}

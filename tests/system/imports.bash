# shellcheck shell=bash
# For the tests of other tools' files.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

MAKERS=$BATS_TEST_DIRNAME/../makers
export PERF_BUILDID_DIR=$BATS_TEST_TMPDIR/perf-cache PERF_CONFIG=/dev/null

# Usage: table_rows TABLE SOURCE JQ-FILTER [OPTION]...; the filter gets all rows as one array.
table_rows() {
	tracectl table "$1" "$2" --json "${@:4}" | jq -crs "$3"
}

# Usage: make_with MODULE ARGUMENT...
make_with() {
	/usr/bin/python3 -B "$MAKERS/$1.py" "${@:2}"
}

# Usage: perf_record OPTION... -- COMMAND...
perf_record() {
	perf --buildid-dir "$PERF_BUILDID_DIR" record --quiet --no-bpf-event -m 4M "$@"
}

# Usage: perf_script FILE OPTION...
perf_script() {
	perf --buildid-dir "$PERF_BUILDID_DIR" script -i "$@"
}

# Tools choose differently among a library's aliases, so all frames become "-" but the workload's and a few of the kernel's.
# Usage: keep_sure_names WORKLOAD
keep_sure_names() {
	awk 'NR == FNR { if ($2 ~ /^[tT]$/ && $3 !~ /^_/) sure[$3]; next }
		{ for (place = 6; place <= NF; place++) if (!($place in sure) && $place !~ /^(schedule|do_nanosleep|do_syscall_64)$/) $place = "-"; print }' \
		<(nm "$(command -v "$1")") -
}

# These two print "COMM PID TID TIME EVENT LEAF ... ROOT" for each sample, with the recorder's own time in ns.
# Usage: perf_samples FILE WORKLOAD
perf_samples() {
	perf_script "$1" --ns --no-inline -F comm,pid,tid,time,event,ip,sym | awk '
		/^\t/ { sample = sample " " $2; next }
		NF && sample { print sample }
		NF { sub("/", " ", $2); gsub(/[.:]/, "", $3); sub(/:$/, "", $4); sample = $1 " " $2 " " $3 " " $4 (NF > 5 ? " " $6 : "") }
		END { print sample }' | keep_sure_names "$2"
}

# perf has no mark for a stack that is cut short.
# Usage: our_samples SOURCE WORKLOAD
our_samples() {
	local origin comm pid tid time rest
	origin=$(fact "$1" '.clock_origin_ns // 0')
	rows "$1" '.[] | "\(.comm) \(.pid) \(.tid) \(.time_ns) \(.event) \(.stack - ["[truncated]"] | join(" "))"' --no-inline |
		while read -r comm pid tid time rest; do echo "$comm $pid $tid $((origin + time)) $rest"; done | keep_sure_names "$2"
}

# The records of all events in a profile, as pprof reads it.
pprof_records() {
	pprof -raw "$1" | awk '
		$0 == "Samples:" { getline; for (place = 1; place <= NF; place++) counts[place] = $place ~ /\/count/ && $place !~ /_total\// }
		/^ *[0-9 ]+: [0-9 ]*$/ && !done { sub(/:.*/, ""); for (place = 1; place <= NF; place++) sum += counts[place] * $place }
		$0 == "Locations" { done = 1 }
		END { print sum + 0 }'
}

# shellcheck shell=bash
# For the tests of other tools' files.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

MAKERS=$BATS_TEST_DIRNAME/../makers
export PERF_BUILDID_DIR=$BATS_TEST_TMPDIR/perf-cache PERF_CONFIG=/dev/null

# Usage: make_with MODULE ARGUMENT...
make_with() {
	/usr/bin/python3 -B "$MAKERS/$1.py" "${@:2}"
}

# Usage: perf_record OPTION... -- COMMAND...
perf_record() {
	need_root
	perf --buildid-dir "$PERF_BUILDID_DIR" record --quiet --no-bpf-event -m 4M "$@"
}

# Usage: perf_script FILE OPTION...
perf_script() {
	perf --buildid-dir "$PERF_BUILDID_DIR" script -i "$@"
}

# These two print "COMM PID TID TIME EVENT leaf;...;root" for each sample, with the recorder's own time in ns. A frame
# outside the workload and the kernel is "-": tools choose differently among a library's aliases.
# Usage: perf_samples FILE WORKLOAD
perf_samples() {
	perf_script "$1" --ns --no-inline -F comm,pid,tid,time,event,ip,sym,dso | awk -v workload="$2" '
		function add(symbol, module) {
			stack = stack (stack ? ";" : "") (index(module, workload) || module ~ /kernel/ ? symbol : "-")
		}
		function flush() { if (sample) print sample, stack; sample = stack = "" }
		/^\t/ { add($2, $3); next }
		NF { flush(); sub("/", " ", $2); gsub(/[.:]/, "", $3); sub(/:$/, "", $4); sample = $1 " " $2 " " $3 " " $4 }
		NF > 5 { add($6, $7) }
		END { flush() }'
}

# Usage: our_samples SOURCE WORKLOAD
our_samples() {
	{ nm "$(command -v "$2")" && cat /proc/kallsyms; } | awk '$2 ~ /^[tT]$/ { print $3 }' >known-names
	tracectl events "$1" --json --show-stacks --no-inline |
		jq -r '"\(.comm) \(.pid) \(.tid) \(.time_ns) \(.event) \(.stack | join(" "))"' |
		awk -v origin="$(fact "$1" '.clock_origin_ns // 0')" '
			NR == FNR { known[$1]; next }
			{
				printf "%s %s %s %.0f %s ", $1, $2, $3, origin + $4, $5
				for (place = 6; place <= NF; place++)
					printf "%s%s", (place > 6 ? ";" : ""), $place in known ? $place : "-"
				print ""
			}' known-names -
}

# The records of all events in a profile, as pprof reads it.
pprof_records() {
	pprof -raw "$1" | awk '
		$0 == "Samples:" { getline; for (place = 1; place <= NF; place++) counts[place] = $place ~ /\/count/ && $place !~ /_total\// }
		/^ *[0-9 ]+: [0-9 ]*$/ && !done { sub(/:.*/, ""); for (place = 1; place <= NF; place++) sum += counts[place] * $place }
		$0 == "Locations" { done = 1 }
		END { print sum + 0 }'
}

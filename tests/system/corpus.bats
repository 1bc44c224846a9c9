#!/usr/bin/env bats
# Other projects' files, beside the figures and the outputs that came with them.
# bats file_tags=corpus,importer
load imports

# Prints "PATH RECORDS" for the traces in these folders.
list_traces() {
	awk -F '\t' -v folders="^($1)/" '$1 ~ folders && $1 !~ /\.(json|collapsed|dotnet\.txt)$/ {
		match($7, /(^|SAMPLE=|script: |babeltrace2: |txt: )[0-9]+/)
		count = substr($7, RSTART, RLENGTH)
		sub(/.*[ =]/, "", count)
		print $1, count
	}' "$TRACECTL_CORPUS/MANIFEST.tsv"
}

# Usage: all_convert FOLDERS LEAST-NUMBER-OF-FILES
all_convert() {
	local path count number=0
	while read -r path count; do
		echo "$path"
		tracectl convert "$TRACECTL_CORPUS/$path" --json -o "$((++number)).json" -o p.pb.gz 2>/dev/null >description
		equal "$("$PICK" -c '[.records, .selected]' description) $(pprof_records p.pb.gz)" "[$count,$count] $count"
	done < <(list_traces "$1")
	between "$number" "$2" 1000
	TMPDIR=/tmp node "$BATS_TEST_DIRNAME/../viewers/speedscope.mjs" ./*.json
}

# bats test_tags=browser,slow
@test "each perf.data and EventHeader file has the manifest's count, in files that the viewers take" {
	all_convert 'perf-data|eventheader' 42
}

# bats test_tags=browser,slow
@test "each perf script file has the manifest's count, in files that the viewers take" {
	all_convert perf-script 22
}

# bats test_tags=browser
@test "each archive and CTF trace has the manifest's count, in files that the viewers take" {
	all_convert 'perfcollect|ctf' 12
}

@test "EventHeader events have the values that the format's own decoder gives" {
	for pair in perf.data:539 EventHeaderInterceptorLE64.dat:374; do
		file=$TRACECTL_CORPUS/eventheader/${pair%:*}
		tracectl events "$file" --json >got.jsonl
		equal "$(/usr/bin/python3 "$BATS_TEST_DIRNAME/../oracles/eventheader.py" "$file.linux.json" got.jsonl)" "${pair#*:} events agree"
	done
}

@test "stacks from text are those of stackcollapse-perf, apart from the differences that the oracle names" {
	for expected in "$TRACECTL_CORPUS"/perf-script/*.collapsed; do
		tracectl events "${expected%.*}.txt" --json --show-stacks >got.jsonl
		/usr/bin/python3 "$BATS_TEST_DIRNAME/../oracles/collapsed.py" "${expected%.*}" got.jsonl
	done
}

@test "the small files have the values that their projects' tests expect" {
	texts=$TRACECTL_CORPUS/perf-script
	equal "$(rows "$texts/perfview-corner_case_process_names.txt" 'map(.comm)')" '["6","77",null,"k/2","k/[2]","k:2"]'
	equal "$(rows "$texts/perfview-disk_io_no_stacks.txt" 'map([.comm, .cpu, .fields.sector])[:2]')" '[["fio",21,57622160],["swapper",12,57622160]]'
	equal "$(rows "$texts/perfview-one_wakeup.txt" 'map([.cpu, .fields.pid, .fields.target_cpu]) | unique')" '[[9,243615,31]]'
	equal "$(rows "$texts/perfview-no_stack_frames.txt" 'map(.stack)')" '[[],["symbol"]]'
	equal "$(rows "$texts/mspt-perf.data.txt" '.[2] | [.time_ns, .cpu, .stack[0]]')" '[27000,4,"is_prime"]'
	for form in '' _format2; do
		equal "$(rows "$texts/perfview-one_complete_switch$form.txt" '.[0] | [.comm, .duration_ns]' --event off-cpu)" '["comm1",1000000000]'
	done
	equal "$(rows "$TRACECTL_CORPUS/perfcollect/symbol-tests.trace.zip" 'map(.stack[0] | contains("[mscorlib]"))')" '[true,true,true,false]'
	equal "$(rows "$TRACECTL_CORPUS/perfcollect/symbol-tests.trace.zip" length --member perf.data)" 602
	equal "$(fact "$TRACECTL_CORPUS/perfcollect/problem_alignment.trace.zip" '[.clock_origin_ns, .clock_origin_ns + .duration_ns]')" '[482332487730801,482332675464150]'
}

@test "threads and times of the perf.data files that perf can read are those of perf script" {
	for name in perfview-sched perfparser-fork-zstd quipper-armv7-3.4 quipper-i686-3.4 quipper-forkexit-3.8 quipper-piped.target-3.8; do
		file=$TRACECTL_CORPUS/perf-data/$name.data
		perf script -f -i "$file" --ns -G -F comm,pid,tid,time 2>/dev/null >s.txt
		# shellcheck disable=SC2016
		columns='.[0].time_ns as $start | map([.time_ns - $start, .pid, .tid, (.comm | select(. and (startswith(":") | not)))]) | sort[]'
		diff <(rows s.txt "$columns") <(rows "$file" "$columns" 2>/dev/null)
	done
}

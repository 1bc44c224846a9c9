#!/usr/bin/env bats
# The converter's worker threads. The sources are large enough for many chunks to be under way at once.
# shellcheck source=imports.bash
source "$BATS_TEST_DIRNAME/imports.bash"

# Leaves the outputs of one thread in the folder 1. Usage: is_same_on_any_threads SOURCE
is_same_on_any_threads() {
	local count
	for count in 1 2 7; do
		mkdir -p $count
		(cd $count && TRACECTL_THREADS=$count tracectl convert "../$1" -o e.csv -o p.pb.gz -o p.folded -o p.speedscope.json 2>said)
	done
	diff -r 1 2
	diff -r 1 7
}

# Prints how many rows of a CSV file there are, and how many are older than the row before.
count_rows_and_disorder() {
	awk -F , 'NR > 2 && $1 + 0 < last { late++ } { last = $1 + 0 } END { print NR - 1, late + 0 }' "$1"
}

# bats test_tags=root,slow
@test "a session converts the same on any number of threads, with each call under its own stack" {
	tracectl record --events "$FUTEX" --stacks fp --buffer-size 64M -o s.tracectl -- sh -c 'futex_storm 20000 & futex_storm 20000; wait'
	is_same_on_any_threads s.tracectl
	equal "$(total ';hot_path;' <1/p.folded) $(total ';cold_path;' <1/p.folded)" '30000 10000'
	equal "$(count_rows_and_disorder 1/e.csv)" '40000 0'
}

# bats test_tags=root,slow,importer
@test "so does perf.data, plain and compressed, in the order of perf script" {
	for packing in --no-buildid-cache -z; do
		perf_record $packing -m 32M -g -e "$FUTEX" -o p.data -- sh -c 'futex_storm 10000 & futex_storm 10000; wait'
		is_same_on_any_threads p.data
		equal "$(total ';hot_path;' <1/p.folded) $(total ';cold_path;' <1/p.folded)" '15000 5000'
		diff <(perf_script p.data --ns -G -F tid,time | tr -d '.:' | awk '{ print $2, $1 }' | sort -sn | cut -d ' ' -f 2) \
			<(tracectl events p.data --json | "$PICK" .tid)
	done
}

# bats test_tags=slow,importer
@test "so do a Perfetto trace that is sorted through a file, and a .NET trace" {
	make_with perfetto large t.pftrace 90000
	is_same_on_any_threads t.pftrace
	matches "$(count_rows_and_disorder 1/e.csv)" '^[0-9]{5,} 0$'
	make_with nettrace large t.nettrace 30000
	is_same_on_any_threads t.nettrace
	equal "$(grep -c ',cpu-sample,' 1/e.csv)" 30000
}

# bats test_tags=slow,importer
@test "a table with more rows than are sorted in memory is whole and in order, in every format" {
	# Thread 1 stays on CPU 0 throughout, so its row comes first and is known last.
	awk 'function leave(cpu, time, from, to) {
			printf "t %d [%03d] %.6f: sched:sched_switch: prev_comm=t prev_pid=%d prev_prio=120 prev_state=S ==> next_comm=t next_pid=%d next_prio=120\n",
				from, cpu, 1 + time / 1e6, from, to
		}
		BEGIN { leave(0, 0, 9, 1); for (n = 1; n <= 110000; n++) leave(1, n, 2 + n % 2, 3 - n % 2); leave(0, n, 1, 9) }' >switches.txt
	tracectl table sched switches.txt -o rows.csv -o rows.txt --limit 0
	equal "$(sed -n 2p rows.csv | cut -d , -f 1-3,5)" 0,110001000,0,1
	equal "$(count_rows_and_disorder rows.csv) $(wc -l <rows.txt)" '110002 0 110003'
	tracectl table sched switches.txt >first.txt
	equal "$(tail -n 1 first.txt)" 'and 109,972 more rows, which --limit 0 shows'
	diff <(head -n 31 first.txt | tr -s ' ') <(head -n 31 rows.txt | tr -s ' ')
	fails 1 "sorting the table's rows: cannot create a file in .*absent" env TMPDIR=absent tracectl table sched switches.txt --json
}

@test "a wrong number of threads is refused" {
	echo 'main 1' >p.folded
	fails 2 'TRACECTL_THREADS: .*16' env TRACECTL_THREADS=0 tracectl top p.folded
}

# bats test_tags=importer
@test "CTF's plugins are loaded only for CTF" {
	[[ ! $TRACECTL_SANITIZED ]] || skip "the leak check cannot run under strace"
	echo 'main 1' | gzip >p.folded.gz
	make_with ctf trace
	strace -f -o calls.plain -e trace=openat tracectl top p.folded.gz
	strace -f -o calls.ctf -e trace=openat tracectl info ./trace
	lacks "$(<calls.plain)" babeltrace-plugin
	matches "$(<calls.ctf)" babeltrace-plugin-ctf
}

#!/usr/bin/env bats
# The text of `perf script`.
# bats file_tags=importer
load imports

@test "awkward names, frames and tracepoints' text are read" {
	cp "$MAKERS/script.txt" s.txt
	equal "$(rows s.txt 'map([.comm, .pid, .tid, .cpu, .time_ns]) | .[0, 3]')" $'["Web Content 2",10,11,3,0]\n["a:b [1] #2",10,12,1,999999000]'
	equal "$(rows s.txt '.[0].stack')" '["inner","shop::sell(int)","operator() (int) const","libtill.so+0x7f0000009999","[unknown]"]'
	equal "$(rows s.txt '.[0].stack[0]' --no-inline)" 'shop::sell(int)'
	equal "$(rows s.txt '.[1] | [.fields, .stack]')" '[{"prev_comm":"my shop","prev_pid":10,"prev_prio":120,"prev_state":"S","next_comm":"swapper/0","next_pid":0,"next_prio":120},["schedule"]]'
	equal "$(rows s.txt '.[2].fields | [.next_comm, .next_pid]')" '["my shop",10]'
	equal "$(rows s.txt '.[3] | [.fields, .decoded, .duration_ns]')" '[{"fd":"0x3","ret":-9},{"ret":"EBADF"},250000]'
	equal "$(rows s.txt '.[5].fields')" '{"trace":"anything, at all"}'
	equal "$(rows s.txt 'map([.comm, .duration_ns, .stack])' --event off-cpu)" '[["my shop",250000000,["schedule"]]]'
	equal "$(fact s.txt '[.format, .records, .lost]')" '["perf-script",7,12]'
	tracectl convert s.txt -o s.pb.gz
	matches "$(pprof -lines -top s.pb.gz)" 'shop::sell\(int\) shop.cc:12'
	matches "$(pprof -traces s.pb.gz)" $'Web Content 2\n +shop\n'
}

@test "however the text was saved, it gives the same" {
	tracectl events "$MAKERS/script.txt" --show-stacks >expected
	for change in "sed s/\$/\\r/" "tr \\n \\r" "sed 1s/^/\\xef\\xbb\\xbf/" expand "sed /^\$/d" "sed G" "head -c -1" "sed s/\$/\\x20/" gzip; do
		$change <"$MAKERS/script.txt" >changed.txt
		tracectl events changed.txt --show-stacks | diff expected -
	done
}

# bats test_tags=root
@test "each selection of fields gives the stacks that the perf.data file has" {
	perf_record -e cpu-clock:u -g --sample-cpu -o p.data -- cpu_split 60 >/dev/null
	own='map(.stack | map(select(IN("main", "heavy", "light"))))'
	expected=$(rows p.data "$own" --no-inline)
	matches "$expected" '"heavy","main"'
	for fields in '' '--header --ns' '-F +pid,+misc' '-F -cpu,-period' '-F -time' '-F -event' '-F -dso,-symoff' '-F comm,tid,ip,sym' \
		'-F ip,sym' '-F tid,time,ip,sym,dso' '-F +srcline' '--show-mmap-events --show-task-events'; do
		echo "$fields"
		# shellcheck disable=SC2086
		perf_script p.data --no-inline $fields >s.txt
		run --separate-stderr rows s.txt "$own"
		# shellcheck disable=SC2154 # Set by run.
		equal "$output$stderr" "$expected"
	done
	perf_script p.data --no-inline --ns -G -F +pid >flat.txt
	# shellcheck disable=SC2016
	columns='.[0].time_ns as $start | map([.time_ns - $start, .cpu, .pid, .tid, .comm, .event, .fields.period, (.stack[0] | select(startswith("spin")))])'
	equal "$(rows flat.txt "$columns")" "$(rows p.data "$columns" --no-inline)"
}

# bats test_tags=root
@test "tracepoints' text gives the fields that the perf.data file has" {
	perf_record -e sched:sched_switch,sched:sched_process_exec,sched:sched_process_fork -o p.data -- sh -c 'sleep 0.01; true'
	perf_script p.data >s.txt
	values='map(.fields | del(.prev_state) | to_entries | map(.value))'
	expected=$(rows p.data "$values")
	matches "$expected" '"[^"]*/sleep"'
	equal "$(rows s.txt "$values")" "$expected"
}

# bats test_tags=root
@test "other columns change neither stacks nor weights" {
	perf_record -e page-faults:u -c 2 -d -g --phys-data -o p.data -- cpu_split 1 >/dev/null
	for chains in '' -G; do
		perf_script p.data --no-inline $chains -F -addr,-data_src,-phys_addr >plain.txt
		perf_script p.data --no-inline $chains -F +addr,+data_src,-phys_addr >wide.txt
		equal "$(rows wide.txt 'map([.fields.period, .stack])')" "$(rows plain.txt 'map([2, .stack])')"
	done
	printf 'a 1 1.0: cycles:            400100 leaf+0xc (/d)e/w) ilen: 3 insn: 48 01 c2\n' >s.txt
	equal "$(rows s.txt '.[0].stack')" '["leaf"]'
}

# bats test_tags=root
@test "no column that perf can add changes the samples, with call chains or without" {
	columns=(addr 'iregs,uregs' flags data_src 'weight,ins_lat' 'insn,insnlen' phys_addr misc srccode srcline tod
		'data_page_size,code_page_size' 'brstack,callindent,ipc')
	all=$(IFS=, && echo "${columns[*]}")
	perf_record -e cpu-clock:u -g -d -W --phys-data --data-page-size --code-page-size -k mono -I --user-regs -o p.data -- cpu_split 10 >/dev/null
	samples='map([.comm, .tid, .event, .fields.period, .stack])'
	for chains in '' -G; do
		for base in comm,tid,time,period,event,ip,sym,dso comm,tid,ip,sym; do
			perf_script p.data --no-inline $chains -F "$base" >plain.txt
			expected=$(rows plain.txt "$samples")
			equal "$(jq length <<<"$expected")" "$(perf_script p.data -F tid | wc -l)"
			[[ $base == *time* ]] && added=("${columns[@]}" "$all") || added=("$all")
			for fields in "${added[@]}"; do
				echo "$chains $base,$fields"
				perf_script p.data --no-inline $chains -F "$base,$fields" >wide.txt
				run --separate-stderr rows wide.txt "$samples"
				equal "$output$stderr" "$expected"
			done
		done
	done
}

# bats test_tags=root
@test "columns are no part of a tracepoint's last field" {
	perf_record -e sched:sched_process_exec -d -W --phys-data -I -o p.data -- true
	perf_script p.data -F comm,tid,time,event,trace,addr,data_src,weight,iregs,phys_addr >s.txt
	equal "$(rows s.txt '.[0].fields | [keys, .old_pid == .pid]')" '[["filename","old_pid","pid"],true]'
}

@test "branches, their code and metrics are neither frames nor samples" {
	place=$(printf '%16x leaf (/a)' 4096)
	for branches in ' 0x10(/a)/0x20(/a)/P/-/-/4/  0x30(/a)/0x40(/a)/M/-/-/1/COND ' 'f(int, int)+0x1(/a)/g+0x2(/a)/P/-/-/0/ ' \
		$'\n\tmain+12:\n\t0000000000001010\t48 01 c2 \t# PRED 3 cycles\n\tmismatch of LBR data and executable' \
		$'\t IPC: 0.50 (1/2) ' $'\na 1 1.0: \tmetric:    0.500 insn per cycle'; do
		printf 'a 1 1.0: cycles: \n\t%s\n%s\na 1 2.0: cycles:  %s%s\n' "$place" "$branches" "$place" "$branches" >s.txt
		fails 0 '^$' tracectl events s.txt --json --show-stacks
		equal "$(jq -cs 'map([.event, .stack])' <<<"$output")" '[["cycles",["leaf"]],["cycles",["leaf"]]]'
		equal "$(tracectl top s.txt --json | jq -r .module)" a
	done
}

@test "threads may be named like comments and addresses, and strings may look like fields" {
	printf '# x 1 1.0: syscalls:sys_enter_openat: filename: 0x10 "q, mode: 7", flags: O_WRONLY, mode: 0666\n' >s.txt
	equal "$(rows s.txt '.[] | [.comm, .fields, .decoded]')" '["# x",{"filename":"q, mode: 7","flags":"O_WRONLY","mode":438},null]'
	printf 'w 3 12.5: 9 1.0: cycles:\nio 1: rd 8 [001] 2.0: cycles:\n' >s.txt
	equal "$(rows s.txt 'map([.comm, .tid])')" '[["w 3 12.5:",9],["io 1: rd",8]]'
	printf 'w \n\t1 one (/w)\n\nC2 CompilerThre \n\t2 two (/w)\n' >s.txt
	equal "$(rows s.txt 'map([.comm, .stack])')" '[["w",["one"]],["C2 CompilerThre",["two"]]]'
}

@test "a heading that is cut is told of, and other formats are not taken for this one" {
	printf 'a 1 1.0: cycles:\na 1 2.0: cyc' >s.txt
	fails 0 'ends inside a line at byte 29' tracectl info s.txt --json
	equal "$(jq -c .events <<<"$output")" '{"cycles":1}'
	printf 'app;Thread 12 main: run;foo 10\n' >s.txt
	equal "$(fact s.txt '[.format, .records]')" '["folded",10]'
	printf '  bash-1977  [000] d..2  12.500000: sched_process_exit: comm=bash\n' >s.txt
	fails 1 'its format is not known' tracectl info s.txt
}

@test "samples out of order are sorted, and a stray line is counted" {
	printf 'b 2 2.0: cycles:\n\t1 two (x)\n\nWarning: 3 out of order\na 1 1.0: cycles:\n\t1 one (x)\n' >s.txt
	fails 0 'skipped 1 line outside any sample; the first is line 4' tracectl events s.txt
	equal "$(rows s.txt 'map(.stack[0])')" '["one","two"]'
}

@test "a line or an expansion past its limit is refused" {
	{ cat "$MAKERS/script.txt" && printf '\t1 ' && head -c 2M /dev/zero | tr '\0' x; } >long.txt
	fails 1 'line 21: a line may have 1.0 MiB' tracectl top long.txt
	head -c 400M < <(yes 'a 1 1.0: cycles:') | zstd >bomb.zst
	fails 1 'bomb.zst: it unpacks to more than 256.0 MiB plus 250 times its size' tracectl top bomb.zst
}

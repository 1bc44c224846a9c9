#!/usr/bin/env bats
# --focus, --ignore, --hide and --no-kernel.
load imports

# These two print "SELF TOTAL FUNCTION" for each function. Usage: their_top FILE OPTION...
their_top() {
	pprof -top -symbolize=none -nodefraction=0 -unit=ns "$@" 2>/dev/null |
		sed -nE 's/ \((partial-)?inline\)$//; s/^ *([0-9]+)(ns)? +[^ ]+% +[^ ]+% +([0-9]+)(ns)? +[^ ]+% +/\1 \3 /p' | sort
}

our_top() {
	tracectl top --json "$@" | jq -rs 'group_by(.function)[] | "\(map(.self) | add) \(map(.total) | add) \(.[0].function)"' | sort
}

# pprof merges the functions of one name in different modules, so only their own weights can be compared.
# Usage: agrees FILE OPTION...
agrees() {
	echo "${*:2}"
	their_top "${@:2}" "$1" | cut -d ' ' -f 1,3- >theirs
	[[ -s theirs ]]
	diff <(sort theirs) <(our_top "$@" | cut -d ' ' -f 1,3- | sort)
}

@test "the filters agree with pprof on functions, files, modules and inlined frames" {
	make_with pprof_stacks p.pb 1
	for pattern in parse 'lexer\.c' libtill; do
		for option in focus ignore hide; do
			agrees p.pb "--$option=$pattern"
		done
	done
	agrees p.pb --focus=lock --ignore=main --hide=inline
	agrees p.pb --focus=sha --hide=sha
	diff <(our_top p.pb --focus sha --focus lock) <(our_top p.pb --focus 'sha|lock')
	diff <(our_top p.pb --no-kernel | grep -vF '[kernel]') <(our_top p.pb --hide kallsyms)
}

# bats test_tags=corpus
@test "they agree with pprof on the corpus" {
	for file in "$TRACECTL_CORPUS"/pprof/*; do
		for option in --focus=delta --focus='^runtime\.' --focus='proc\.go$' --ignore='alpha|beta' --hide='^main\.[a-d]'; do
			their_top "$option" "$file" >theirs
			[[ -s theirs ]]
			diff theirs <(our_top "$file" "$option")
		done
	done
}

@test "an expression means what it does in pprof" {
	make_with pprof_stacks p.pb 2
	for pattern in '\d{3}' '^\w$' '(?i)^PARSE$' '^(?i:p)arse\b' '\block' '^na.ve$' '^na[^a-z]ve$' 'ï' '\Qa.b\E' 'x{2}' 'x\{2}' \
		'[[\]]' '\s' '[\^-]' '^[[:upper:]]' '\Aa\x2eb\z' '^(?P<n>re)+?p' '^(?:d|)$'; do
		agrees p.pb "--focus=$pattern"
	done
}

@test "what cannot be matched as pprof does is refused" {
	for pattern in '\pL' '(a)\1' '(?=a)' '(?m)^a' '[é]' '(?i)é' '*alloc*' 'a**' 'f(' 'f)' '[a' '[z-a]' '(a{100}){100}' "a\\"; do
		fails 2 '--ignore: .* cannot be used as a regular expression: ' tracectl top "$MAKERS/script.txt" --ignore "$pattern"
	done
}

@test "a filter that leaves nothing, or matches nothing, says so" {
	printf 'a;b 3\nc 2\n[truncated];d 4\n' >s.folded
	fails 1 'nothing is selected: --focus left out the last 9 records' tracectl convert s.folded --focus zebra -o p.pb.gz
	[[ ! -e p.pb.gz ]]
	fails 0 "--hide: 'zebra' matches no function" tracectl top s.folded --hide zebra
	fails 0 'left out 2 records of which --hide removed every frame' tracectl top s.folded --hide '^c$'
	fails 0 '--focus left out 4 records with a truncated stack' tracectl top s.folded --focus b
	fails 0 '--no-kernel removed nothing' tracectl top s.folded --no-kernel
	fails 2 'rows of the table slices have no stacks' tracectl table slices "$MAKERS/script.txt" --focus main
}

@test "--no-kernel charges the kernel's time to its caller" {
	printf 'main;read;vfs_read_[k] 5\nkthread_[k] 2\nmain 1\n' >s.folded
	equal "$(tracectl convert s.folded --no-kernel --format folded -o -)" $'[kernel] 2\nmain 1\nmain;read 5'
	printf 'w 1/1 1.0: 1 cycles:\n\tffffffffc0001000 ext4_read ([ext4])\n\tffffffff81000010 vfs_read ([kernel.kallsyms])\n\t7fff1000 gettime ([vdso])\n\t400100 main (/bin/w)\n' >s.txt
	equal "$(rows s.txt '.[0].stack' --no-kernel)" '["gettime","main"]'
}

@test "diff filters both sides, and names one that is left without records" {
	printf 'main;a 5\nmain;b 7\n' >old.folded
	printf 'main;a 5\nmain;b 9\nmain;c;b 4\n' >new.folded
	changes() {
		tracectl diff old.folded new.folded --json "$@" | jq -cs 'map({(.function): .change}) | add | [.main, .b, .c]'
	}
	equal "$(changes --focus '^b$')" '[6,6,4]'
	fails 1 'old.folded has no records to compare' tracectl diff old.folded new.folded --focus '^c$'
	equal "$(changes --ignore '^c$' --hide '^b$')" '[2,null,null]'
}

# bats test_tags=root
@test "every view and output of a capture takes the filters, and a call's exit goes with its enter" {
	tracectl record --events "$FUTEX,syscalls:sys_exit_futex" -o s.tracectl -- futex_storm 40
	equal "$(rows s.tracectl 'length' --focus cold_path)" 20
	equal "$(rows s.tracectl 'length' --ignore cold_path --event sys_exit_futex)" 30
	equal "$(rows s.tracectl '.[0].stack[:2]' --focus cold_path --hide 'descend|libc' --no-kernel)" '["wake","cold_path"]'
	equal "$(table_rows syscalls s.tracectl '.[0] | [.calls, .incomplete]' --focus hot_path)" '[30,0]'
	tracectl convert s.tracectl --focus cold_path -o c.tracectl -o c.data -o c.pb.gz -o c.trace.json
	equal "$(fact c.tracectl .records) $(fact c.data .records) $(pprof_records c.pb.gz)" '20 20 20'
	equal "$(jq '.traceEvents | map(select(.ph == "X")) | length' c.trace.json)" 10
	tracectl convert s.tracectl --hide descend -o h.folded -o h.speedscope.json -o h.html -o h.trace.json
	equal "$(grep -l cold_path h.* | wc -l) $(cat h.* | grep -c '[;"n]descend[;"\]' || true)" '4 0'
	fails 2 '--hide cannot change a bundle' tracectl convert s.tracectl --hide descend -o x.tracectl
	fails 2 '--hide cannot change perf.data' tracectl convert s.tracectl --hide descend -o x.data
	fails 2 '--no-kernel cannot change a bundle' tracectl record --no-kernel -- touch ran
	[[ ! -e ran ]]
}

# bats test_tags=root
@test "waits are filtered in why, in its profile, in locks and in perf.data" {
	cat >holder.py <<-'EOF'
		import threading, time
		lock = threading.Lock()
		lock.acquire()
		waiter = threading.Thread(target=lock.acquire)
		waiter.start()
		time.sleep(0.3)
		lock.release()
		waiter.join()
	EOF
	tracectl record --events waits --wait-period 0 -o w.tracectl -- /usr/bin/python3 holder.py
	has='any(.chain[].stack[]; test("nanosleep"))'
	why() {
		tracectl why w.tracectl --json "${@:2}" | jq -s "$1 | map(.total_ns) | add"
	}
	sleeping=$(why "map(select($has))")
	between "$sleeping" 3e8 1e12
	equal "$(why . --focus nanosleep)" "$sleeping"
	equal "$(why . --ignore nanosleep)" "$(why "map(select($has | not))")"
	equal "$(tracectl convert w.tracectl --why --focus nanosleep --format folded -o - | total)" "$sleeping"
	equal "$(why "map(select($has))" --hide nanosleep)" null
	fails 1 'have left none of the chains' tracectl convert w.tracectl --why --focus zebra -o p.pb.gz

	locks='map([.kind, .waits, .wait_ns, .releasing_stack != null]) | sort'
	equal "$(table_rows locks w.tracectl "$locks" --hide libc)" "$(table_rows locks w.tracectl "$locks")"
	equal "$(table_rows locks w.tracectl "$locks" --focus do_futex)" "$(table_rows locks w.tracectl "$locks")"
	fails 0 'have left none of the waits' tracectl table locks w.tracectl --ignore do_futex

	tracectl convert w.tracectl --event off-cpu --focus nanosleep --no-kernel -o w.data
	stack=$(perf_script w.data -F ip,dso)
	matches "$stack" libc
	lacks "$stack" kernel
}

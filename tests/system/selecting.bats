#!/usr/bin/env bats
# --filter and --where, --group-by, and the meanings of numbers.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

COMPARISONS=(
	'offset < 0' 'offset >= 128' 'offset == -9223372036854775808' 'offset > 0x7fffffff' 'offset & 128' '(offset & 0xff) == 127' 'offset != -1'
	'fd == 4294967295' 'fd <= 1' 'whence' 'dfd == -100' 'dfd > -1' 'mode & 6' 'bufsiz < 4' 'ret < 0' 'ret == -2' 'ret != -9' 'duration_ns > 0'
	'filename ~ "*.conf"' 'filename !~ "/nowhere/[ab].*"' 'filename == ""' 'filename != /dev' 'filename ~ "/dev/null/?"' 'filename ~ "*\[x]"'
	'filename ~ "*.[[:upper:]]*F"' 'pathname ~ "*late"' 'pathname == "/nowhere/[x]"' 'newcomm ~ "al*a"' 'oldcomm == beta' 'comm == 12' 'comm ~ "* *"'
	'cpu == 0' 'pid > 1' 'tid < 1' 'event == sys_enter_lseek'
)

# Appends to $expression. It uses no subshell, so that the seed holds.
add_random_expression() {
	local shape=$(($1 ? RANDOM % 5 : 0))
	case $shape in
	0) expression+=${COMPARISONS[RANDOM % ${#COMPARISONS[@]}]} ;;
	1) expression+='!(' && add_random_expression $(($1 - 1)) && expression+=')' ;;
	*)
		expression+='('
		add_random_expression $(($1 - 1))
		if ((shape == 2)); then expression+=' && '; else expression+=' || '; fi
		add_random_expression $(($1 - 1))
		expression+=')'
		;;
	esac
}

# Each session stamps its own times, and a rename's record has the old name.
timeless() {
	tracectl events "$@" --json 2>/dev/null | "$PICK" -c 'del(.time_ns, .duration_ns)'
}

# Captures one run of the workload with no filter and with each, and compares.
check_filters() {
	local events='syscalls:sys_*_lseek,syscalls:sys_enter_faccessat,syscalls:sys_*_readlinkat,task:task_rename' index filters=("$@")
	hold calls
	tracectl start --name all --events "$events" --stacks none --buffer-size 1M --pid "$held"
	for index in "${!filters[@]}"; do
		tracectl start --name "f$index" --events "$events" --stacks none --buffer-size 1M --pid "$held" --filter "${filters[index]}"
	done
	release
	tracectl stop all
	for index in "${!filters[@]}"; do
		echo "${filters[index]}"
		equal "$(tracectl stop "f$index" --json | "$PICK" '.records + .filtered')" 1020
		timeless all --where "${filters[index]}" >expected
		timeless "f$index" | diff expected -
		wc -l <expected >>counts
		tracectl rm "f$index"
	done
	tracectl rm all
}

# bats test_tags=slow
@test "--filter and --where select the same records" {
	start_daemon
	RANDOM=4
	expressions=("${COMPARISONS[@]}")
	while ((${#expressions[@]} < 75)); do
		expression=
		add_random_expression 3
		expressions+=("$expression")
	done
	for first in 0 25 50; do
		check_filters "${expressions[@]:first:25}"
	done
	between "$(grep -cvxE '0|1020' counts)" 55 75
}

@test "--where selects what jq does" {
	echo | tracectl record --events 'syscalls:sys_enter_lseek,syscalls:sys_enter_faccessat' -o c.tracectl -- calls
	tracectl events c.tracectl --json --where 'whence >= 2 && !(fd == 0) || filename ~ "*.conf" && comm != beta' >ours
	tracectl events c.tracectl --json | jq -c 'select(.fields.whence >= 2 and .fields.fd != 0 or (.fields.filename // "" | endswith(".conf")) and .comm != "beta")' >theirs
	between "$(wc -l <ours)" 50 300
	jq -c . ours | diff - theirs
}

# bats test_tags=timing
@test "a filter applies to samples, to waits and to strings of varying length" {
	tracectl record --events cpu-clock,off-cpu,sched:sched_process_exec -o f.tracectl \
		--filter 'event == cpu-clock && comm ~ "cpu_*" || duration_ns > 150000000 && comm == sleep || filename ~ "*/futex_storm"' -- \
		sh -c 'cpu_split 100; futex_storm 100000; sleep 0.2; true'
	equal "$(rows f.tracectl 'map([.event, .comm]) | unique')" '[["cpu-clock","cpu_split"],["off-cpu","sleep"],["sched:sched_process_exec","futex_storm"]]'
	between "$(fact f.tracectl '.events["cpu-clock"]')" 80 200
}

@test "records that a filter leaves out are no loss, even with a full buffer" {
	start_daemon
	hold bash -c 'echo ready; read -r; futex_storm 40000'
	tracectl start --events "$FUTEX" --filter 'val & 3 == 0' --buffer-size 128K --pid "$held"
	freeze_daemon
	release
	kill -CONT "$daemon"
	tracectl stop
	equal "$(fact last '[.records + .lost, .filtered, .lost > 0]')" '[10000,30000,true]'
}

@test "a wrong expression is refused with its column and the event's fields" {
	message="no field 'vall' at column 14; did you mean 'val'\\?.* $FUTEX has uaddr, op, val, utime, uaddr2, val3"
	fails 2 "--filter: $message" tracectl record --events "$FUTEX" --filter 'op == 129 && vall > 3' -- touch ran
	fails 2 'more than 16 comparisons' tracectl record --events "$FUTEX" --filter "$(printf 'val == %d || ' {1..16}) op" -- touch ran
	fails 2 'more than 127 characters' tracectl record --filter "comm == $(printf 'x%.0s' {1..128})" -- touch ran
	[[ ! -e ran ]]
	record_markers -- futex_storm 1
	fails 2 "--where: $message" tracectl events m.tracectl --where 'op == 129 && vall > 3'
	fails 2 "--group-by: no field 'addr'.* has uaddr" tracectl top m.tracectl --group-by addr
	fails 1 'nothing is selected: --where left out the last 1 record' tracectl convert m.tracectl --where 'val > 0' -o e.json
}

@test "--group-by gives variables as frames, labels and rows" {
	tracectl record --events "$FUTEX" --stacks fp --group-by uaddr,op -o g.folded -o g.pb.gz -o g.tracectl ${TRACECTL_SANITIZED:+--buffer-size 64M} -- futex_storm 100000
	equal "$(total '^futex_storm;futex_storm;uaddr=hot_word;op=129 \(FUTEX_WAKE_PRIVATE\);.*;hot_path;' <g.folded)" 75000
	equal "$(total ';uaddr=cold_word;.*;cold_path;' <g.folded)" 25000
	matches "$(pprof -tags g.pb.gz)" '75000.0 \(75.00%\): hot_word.*25000.0 \(25.00%\): cold_word'
	equal "$(tracectl top g.tracectl --group-by uaddr --json | jq -c '[.uaddr, .total]' | xargs)" '[hot_word,75000] [cold_word,25000]'
	matches "$(tracectl top g.tracectl --by uaddr)" '75,000 +75.0%  hot_word'
}

@test "a pointer is a variable with its offset in any layout, and otherwise an address of its process" {
	for flags in '-no-pie' '-pie -fuse-ld=lld' -static; do
		# shellcheck disable=SC2086 # Several flags.
		compile waiting waits $flags
		tracectl record --events "$FUTEX" -o w.tracectl -- ./waiting
		equal "$(tracectl top w.tracectl --by uaddr --json | jq 'select(.uaddr == "table+0x40").total')" 3
	done
	strip "$(command -v futex_storm)" -o stripped
	tracectl record --events "$FUTEX" -o s.tracectl -- setarch -R sh -c './stripped 4; ./stripped 4'
	tracectl top s.tracectl --by uaddr --where 'comm == stripped' --json | jq -r .uaddr >groups
	equal "$(grep -cE '^0x[0-9a-f]+ \(pid [0-9]+\)$' groups) $(cut -d' ' -f1 groups | sort -u | wc -l)" '4 2'
}

@test "numbers get their names beside them" {
	tracectl record --events 'syscalls,signal:signal_generate' -o d.tracectl -- sh -c 'exec 2>/dev/null; true >>made; true <missing; trap : USR1; kill -USR1 $$; waits vector'
	tracectl events d.tracectl >listed
	grep -E 'dfd=-100 \(AT_FDCWD\) filename="made" flags=1089 \(O_WRONLY\|O_CREAT\|O_APPEND\) mode=438 ret=[0-9]+ duration_ns=[0-9]+$' listed
	grep -E 'filename="missing" flags=0 \(O_RDONLY\) mode=0 ret=-2 \(ENOENT\)' listed
	grep -E "signal_generate +sig=$(kill -l USR1) \\(SIGUSR1\\)" listed
	grep -E 'sys_enter_futex_waitv +waiters=0x[0-9a-f]+ \((\{uaddr=0x[0-9a-f]+ val=0 flags=FUTEX2_SIZE_U32\|FUTEX2_PRIVATE\} ?){2}\) nr_futexes=2' listed
	equal "$(rows d.tracectl '.[] | select(.event == "syscalls:sys_enter_kill") | [.fields.sig, .decoded]')" '[10,{"sig":"SIGUSR1"}]'
	equal "$(tracectl events d.tracectl --where 'filename == missing' --event '*enter*' --fields flags,ret --format csv | cut -d, -f7,8,10- | xargs)" \
		'flags,ret,decoded.flags,decoded.ret 0,-2,O_RDONLY,ENOENT'
}

# bats test_tags=timing
@test "task states have the letters that perf gives them" {
	perf record --no-buildid-cache -e sched:sched_switch -o perf.data -- tracectl record --events sched:sched_switch -o s.tracectl -- two_locks 5
	perf script -i perf.data --comms waiter -F trace | sed 's/.*prev_state=\([^ ]*\) .*/\1/' >theirs
	grep -qx S theirs
	# perf no longer sees a task when it leaves the CPU for good.
	rows s.tracectl '.[] | select(.fields.prev_comm == "waiter").decoded.prev_state' | head -n "$(wc -l <theirs)" | diff - theirs
}

@test "events takes --limit, and --follow shows each record once while the session runs" {
	start_daemon
	hold bash -c 'futex_storm 1; echo ready; read -r; futex_storm 3; read -r; futex_storm 20000'
	tracectl start --events "$FUTEX" --pid "$held"
	background tracectl events last --follow --format csv >followed
	follower=$last
	echo >gate
	eventually grep -q ',129,2,' followed
	equal "$(tracectl events last --follow --limit 2 --json | jq .fields.val | xargs)" '0 1'
	release
	tracectl stop
	finish "$follower"
	equal "$status" 0
	tracectl events last --format csv | diff - followed
}

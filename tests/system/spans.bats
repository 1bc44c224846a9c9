#!/usr/bin/env bats
# --span.
# shellcheck source=imports.bash
source "$BATS_TEST_DIRNAME/imports.bash"

# Writes s.txt from arguments of the form "TID SECOND start|done|lost FIELDS".
write_events() {
	local tid second event fields
	printf '%s\n' "$@" | while read -r tid second event fields; do
		if [[ $event == lost ]]; then
			printf 'w 1/%d [000] %d.0: PERF_RECORD_LOST lost 2\n' "$tid" "$second"
		else
			printf 'w 1/%d [000] %d.0: db:%s: %s\n\t400100 in_%s (/w)\n\n' "$tid" "$second" "$event" "$fields" "$event"
		fi
	done >s.txt
}

# Usage: spans OPTION...
spans() {
	rows s.txt 'map([.fields.query, .duration_ns / 1e9])' --span start,done "$@"
}

@test "a span has its start's time, fields and stack, and its end's other fields" {
	write_events '1 0 start query=a id=1' '2 1 start query=b id=2' '1 3 done id=9 rows=5' '2 8 done id=9 rows=6'
	equal "$(rows s.txt '.[1] | [.event, .tid, .time_ns, .duration_ns, .fields, .stack]' --span start,db:done)" \
		'["span",2,1000000000,7000000000,{"query":"b","id":2,"rows":6},["in_start"]]'
	equal "$(spans --sort duration_ns)" '[["b",7],["a",3]]'
	equal "$(spans --where 'rows == 5 && duration_ns > 1000')" '[["a",3]]'
	equal "$(spans --time-start 0.5 --time-end 2)" '[["b",7]]'
	equal "$(spans --ignore in_done --focus in_start)" '[["a",3],["b",7]]'
	matches "$(tracectl events s.txt --span start,done --format csv)" '^time_ns,.*,query,id,rows,duration_ns.0,.*,a,1,5,3000000000'
	equal "$(tracectl top s.txt --span start,done --by query --weight rows --json | jq -cs 'map([.query, .self])')" '[["b",6],["a",5]]'
}

@test "spans nest, and their time counts once" {
	write_events '1 0 start query=outer' '1 1 start query=inner' '1 3 done n=0' '1 4 start query=inner' '1 5 done n=0' '1 10 done n=0'
	equal "$(spans)" '[["inner",2],["inner",1],["outer",10]]'
	equal "$(tracectl top s.txt --span start,done --by query --json | jq -cs 'map([.query, .self / 1e9])')" '[["outer",7],["inner",3]]'
	tracectl convert s.txt --span start,done -o p.folded -o p.pb.gz -o p.speedscope.json -o p.trace.json -o p.html
	equal "$(total in_start <p.folded) $(jq '.profiles[0].endValue' p.speedscope.json)" '10000000000 10000000000'
	matches "$(pprof -top p.pb.gz)" ' 10s .* in_start'
	equal "$(jq -c '.traceEvents | map(select(.ph == "X") | .dur / 1e6)' p.trace.json)" '[2,1,10]'
}

@test "starts and ends without a partner are counted" {
	write_events '1 0 done n=0' '1 1 start query=failed' '1 2 start query=a' '2 3 done n=0' '1 4 done n=0'
	equal "$(spans)" '[["a",2]]'
	fails 0 'left out 1 record of start with no done after.*left out 2 records of done with no start before' \
		tracectl events s.txt --span start,done
}

@test "one event as both ends gives the time from each to the next" {
	write_events '1 0 start query=a' '1 2 start query=b' '1 7 start query=c'
	equal "$(spans --span start,start)" '[["a",2],["b",5]]'
}

@test "no span reaches across a loss" {
	write_events '1 0 start query=a' '1 1 lost' '1 5 done n=0' '1 6 start query=c' '1 7 done n=0'
	equal "$(spans)" '[["c",1]]'
	fails 0 'left 1 record out of the spans, since a loss' tracectl events s.txt --span start,done
}

@test "spans that cannot be made are refused" {
	write_events '1 0 start query=a' '1 1 done n=0'
	echo 'a 1' >s.folded
	fails 2 'give two events' tracectl top s.txt --span start
	fails 1 "no event 'end' in it; it has records of db:start, db:done" tracectl top s.txt --span start,end
	fails 2 "'db:\*' is both db:start and db:done" tracectl top s.txt --span 'db:*,done'
	fails 1 '--span needs times' tracectl top s.folded --span a,b
	fails 2 'cannot go with --span' tracectl table processes s.txt --span start,done
	fails 2 '--span cannot change perf.data' tracectl convert s.txt --span start,done -o s.data
}

# bats test_tags=root
@test "probes pair by the last parts of their names, in each process" {
	program=$(command -v probed)
	tracectl record --events "uprobe:$program:sell,usdt:$program:shop:sold" -o s.tracectl -- probed
	equal "$(rows s.tracectl 'map([.fields.item, .fields.arg2, .stack[0]])' --span sell,sold)" \
		'[["apple",-7,"sell"],["pear",300,"sell"],["plum",9,"sell"]]'
	equal "$(rows s.tracectl 'map(.duration_ns)' --span sell,sold)" "$(rows s.tracectl 'map(.time_ns) | [.[1] - .[0], .[3] - .[2], .[5] - .[4]]')"
}

# The start and the end that are captured here belong to different calls.
# bats test_tags=root
@test "no span reaches across a session's pause" {
	start_daemon
	tracectl record --events syscalls:sys_enter_getpgid,syscalls:sys_enter_getsid --stacks none -- /usr/bin/python3 -c '
import os
os.getpgid(0); os.getsid(0)
os.getpgid(0); os.system("tracectl pause"); os.getsid(0)
os.getpgid(0); os.system("tracectl resume"); os.getsid(0)'
	fails 0 'left 1 record out of the spans' tracectl events last --span sys_enter_getpgid,sys_enter_getsid --process python3 --json
	equal "$(wc -l <<<"$output")" 1
}

# bats test_tags=root
@test "nor across its lost records, while a span well before them stays" {
	start_daemon
	hold /usr/bin/python3 -c '
import os, signal, sys, time
def call(number):
    for end in (os.getpgid, os.getsid):
        try:
            end(number)
        except OSError:
            pass
print("ready", flush=True)
input()
call(1)
time.sleep(1.2)
# Reading the session makes the daemon write a chunk, which tells that nothing was lost so far.
os.getsid(0)
os.system("tracectl events last >/dev/null")
os.kill(int(sys.argv[1]), signal.SIGSTOP)
for number in range(2, 20000):
    call(number)
os.kill(int(sys.argv[1]), signal.SIGCONT)' "$daemon"
	tracectl start --events syscalls:sys_enter_getpgid,syscalls:sys_enter_getsid --stacks none --buffer-size 128K --pid "$held"
	release
	tracectl stop
	between "$(fact last .lost)" 1 40000
	fails 0 'records out of the spans, since a loss' tracectl events last --span sys_enter_getpgid,sys_enter_getsid --json
	equal "$(jq -cs 'map(.fields.pid)' <<<"$output")" '[1]'
}

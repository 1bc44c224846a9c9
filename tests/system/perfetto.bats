#!/usr/bin/env bats
# Perfetto traces: those that the tests encode by the format's .proto files, and the corpus.
# bats file_tags=importer
# shellcheck disable=SC2154 # `run` sets $stderr.
load imports

corpus_trace() {
	trace=$TRACECTL_CORPUS/perfetto/$1.pftrace
}

@test "compact scheduler data and compressed packets give what plain ones do" {
	make_with perfetto sched plain.pftrace
	equal "$(rows plain.pftrace 'map([.time_ns / 1e6, .pid, .tid, .comm, .fields.next_pid // .fields.pid, .decoded.prev_state])')" \
		'[[0,0,0,"swapper",10,"R"],[7,10,10,"shop",11,null],[10,10,10,"shop",11,"S"],[40,10,11,"till",0,"D"],[48,0,0,"swapper",10,null],[50,0,0,"swapper",10,"R"],[100,10,10,"shop",0,"R+"]]'
	gzip <plain.pftrace >gzip.pftrace
	for kind in deflated zstd gzip; do
		[[ -f $kind.pftrace ]] || make_with perfetto $kind $kind.pftrace
		equal "$(rows $kind.pftrace .)" "$(rows plain.pftrace .)"
	done
	# The first compact switch cannot say whom it follows.
	make_with perfetto compact compact.pftrace
	equal "$(rows compact.pftrace '.[1:]')" "$(rows plain.pftrace '.[1:]')"
	equal "$(rows compact.pftrace '.[0] | [.tid, .fields.prev_pid, .fields.next_pid]')" '[null,null,10]'
	equal "$(fact plain.pftrace '[.format, .start_time, .clock_origin_ns]')" '["perfetto","2023-11-14T22:13:20.000000Z",5000000000]'
}

@test "the kernel's events have their arguments, and a kind that we lack has its numbers" {
	make_with perfetto kernel k.pftrace
	fails 0 'lacks the kind of 1 kernel event' tracectl info k.pftrace
	equal "$(rows k.pftrace '.[6:11][] | [.event, .fields, .decoded]' 2>/dev/null)" \
		'["sched:sched_blocked_reason",{"pid":10,"caller":"0x4","io_wait":1},{"caller":"read_page"}]
["ftrace:kind-9999",{"field_1":-5,"field_3":"odd"},null]
["generic:bell",{"rings":"18446744073709551615","door":"A"},null]
["shop:sold",{"item":"tea","price":-250},null]
["raw_syscalls:sys_enter",{"id":202,"args":["9223372036854775808",1]},null]'
	equal "$(rows k.pftrace 'map(select(.tid == 21) | [.pid, .comm]) | unique' 2>/dev/null)" '[[20,"clerk"]]'
}

@test "each writer has its own names and clock, and slices nest on their tracks" {
	make_with perfetto tracks t.pftrace
	equal "$(table_rows slices t.pftrace '.[] | [.name, .start_ns / 1e6, .duration_ns / 1e6, .exclusive_ns / 1e6, .cpu_ns, .depth, .parent, .tid, .track, .clipped]')" \
		'["sell",0,10,7,900000,0,null,11,null,false]
["count",1,3,3,200000,1,"sell",11,null,false]
["drive",2,5,5,null,0,null,null,"van",false]
["note",8,0,0,null,1,"sell",11,null,false]
["close",11,9,7,null,0,null,11,null,true]
["sweep",12,2,2,null,1,"close",11,null,false]
["bell",13,0,0,null,2,"sweep",11,null,false]
["lock",20,0,0,null,1,"close",11,null,false]'
	equal "$(table_rows slices t.pftrace 'map([.process, .category]) | .[0]')" '["Shop","trade"]'
	equal "$(tracectl convert t.pftrace --format folded -o - 2>/dev/null | grep -E 'sell|drive' | xargs)" \
		'Shop;Shop;drive 5000000 Shop;till;sell 7000000 Shop;till;sell;count 3000000 Shop;till;sell;note 0'
}

@test "a time range gives a slice only its own part of that time" {
	make_with perfetto tracks t.pftrace
	# sell lasts from 0 to 10 ms, and has count from 1 to 4 ms.
	own_times() {
		tracectl top t.pftrace --tid 11 --json "$@" 2>/dev/null | jq -cs 'map(select(.self > 0) | [.function, .self / 1e6])'
	}
	equal "$(own_times --time-start 2ms --time-end 3ms)" '[["count",1]]'
	equal "$(own_times --time-start 3ms --time-end 7ms)" '[["sell",3],["count",1]]'
	equal "$(own_times --time-end 2.5ms --where 'name == sell')" '[["sell",1]]'
	equal "$(tracectl convert t.pftrace --where 'depth == 1' --time-end 2ms --format folded -o - 2>/dev/null | total)" 1000000
}

@test "arguments keep their types and all their bits, and --where reaches into them" {
	make_with perfetto tracks t.pftrace
	equal "$(table_rows slices t.pftrace '.[:2][].args')" \
		'{"cents":"18446744073709551615","debt":"-9223372036854775808","till":"0xffff800000000001","rate":0.1,"item":"tea","json":{"a":[1]},"broken":"{\"a\"","bag":{"sizes":[1,true]},"old":{"key":"text"},"sold":true}
{"receipt":{"lines":[-1,2],"paid":"CASH"},"field_1001":7}'
	equal "$(table_rows slices t.pftrace 'map(.name)' --where 'args.item == "tea" && args.rate > 0 && args.rate < 1')" '["sell"]'
	equal "$(rows t.pftrace 'map(.fields.name)' --where 'args.receipt.paid ~ "CA*"')" '["count"]'
	equal "$(table_rows counters t.pftrace 'map([.name, .value, .unit, .pid])')" '[["stock",9007199254740992,"count",10],["stock","9007199254740993","count",10]]'
	equal "$(table_rows log t.pftrace 'map([.priority, .tag, .message, .tid])')" '[["error","till.cc","no change",11]]'
}

@test "atrace's lines are slices and counters" {
	make_with perfetto atrace a.pftrace
	equal "$(table_rows slices a.pftrace '.[] | [.name, .start_ns / 1e6, .duration_ns / 1e6, .depth, .pid, .tid, .track]' 2>said)" \
		'["sell|tea",1,8,0,10,11,null]
["count",2,3,1,10,11,null]
["deliver",3,4,0,10,null,"deliver"]
["deliver",4,9,0,10,null,"deliver"]
["bell",8,0,1,10,11,null]
["load",10,2,0,10,null,"van"]'
	matches "$(<said)" 'left out 1 slice whose start is not in the trace'
	equal "$(table_rows counters a.pftrace 'map([.name, .value, .duration_ns / 1e6])')" '[["stock",-3,7],["stock",2.5,0]]'
}

@test "Chrome's older form has its threads, operations and samples" {
	make_with perfetto old_form o.pftrace
	equal "$(table_rows slices o.pftrace 'map([.name, .duration_ns / 1e6, .depth, .tid])')" \
		'[["sell",6,0,11],["order",4,0,null],["order",5,0,null],["pack",1,1,null]]'
	equal "$(rows o.pftrace 'map([.time_ns / 1e6, .comm, .stack])' --event cpu-sample)" '[[8,"till",["main"]],[9,"till",["main"]]]'
}

# bats test_tags=browser
@test "slices are Speedscope's evented profiles, with a lane for each that overlaps" {
	for kind in tracks atrace old_form deep; do
		make_with perfetto $kind $kind.pftrace
		tracectl convert $kind.pftrace -o $kind.json 2>/dev/null
	done
	TMPDIR=/tmp node "$BATS_TEST_DIRNAME/../viewers/speedscope.mjs" ./*.json
	# shellcheck disable=SC2016
	lanes='.shared.frames as $frames | .profiles[] | select(.type == "evented") | .name + ": " + (.events | map("\(.type) \($frames[.frame].name) \(.at / 1e6)") | join(", "))'
	equal "$(jq -r "$lanes" old_form.json)" 'Shop / till (11): slices: O sell 0, C sell 6
Shop / Shop: order #2: O order 2, C order 7
Shop / Shop: order: O order 1, O pack 3, C pack 4, C order 5'
	tracectl convert tracks.pftrace -o t.trace.json -o t.html 2>/dev/null
	equal "$(jq -c '[.traceEvents[] | select(.name == "count" or .name == "drive") | [.ph, .ts, .dur]]' t.trace.json)" '[["X",1000,3000],["b",2000,null],["e",7000,null]]'
}

@test "samples have their stacks, periods and build ids, and the names that were appended" {
	make_with perfetto samples s.pftrace
	fails 0 '9 records lost.*left out 1 sample that the recorder did not unwind' tracectl convert s.pftrace -o s.pb.gz
	equal "$(rows s.pftrace 'map([.time_ns / 1e6, .cpu, .comm, .fields.cpu_mode, .stack])[1]' 2>/dev/null)" '[30,3,"till","kernel",["do_write","shop+0x200","main"]]'
	matches "$(pprof -raw s.pb.gz)" '2 +20000000: .*/bin/shop abcd'
	make_with perfetto symbolized y.pftrace
	equal "$(rows y.pftrace '.[0].stack' 2>/dev/null) $(rows y.pftrace '.[0].stack' --no-inline 2>/dev/null)" '["do_write","add","sell","main"] ["do_write","sell","main"]'
}

@test "/proc's counters, the GPU's and the log are tables" {
	make_with perfetto system s.pftrace
	equal "$(table_rows counters s.pftrace '.[:7][] | [.source, .name, .value, .unit, .pid, .duration_ns / 1e6]')" \
		'["meminfo","MemFree",102400,"bytes",null,100]
["meminfo","field_99",1024,"bytes",null,100]
["vmstat","pgmajfault",6,null,null,100]
["process-stats","rss",4096,"bytes",10,30]
["process-stats","oom_score_adj",-900,null,10,100]
["counter","Shading",0.25,"bytes/s",null,10]
["counter","Shading",3,"bytes/s",null,80]'
	equal "$(table_rows cpu-usage s.pftrace 'map([.cpu, .duration_ns / 1e6, .user_percent, .system_percent, .idle_percent, .irq_percent])')" '[[1,100,25,0,75,null]]'
	equal "$(table_rows log s.pftrace 'map([.time_ns / 1e6, .buffer, .priority, .tag, .message, .comm])')" \
		'[[50,"events",null,"sale","item=tea price=-2","shop"],[60,"main","warn","Shop","=out of \\xff\u001b[2J","till"]]'
	matches "$(tracectl table log s.pftrace --format csv)" ",Shop,'=out of \\\\xff\\\\x1b\[2J$"
}

@test "what is lost, unknown or damaged is counted and told, and the rest is read" {
	make_with perfetto troubled t.pftrace
	fails 0 "40 records lost.*1 gap where the kernel's buffer.*lacks 3 chunks.*1 gap where a writer's.*skipped 2 packets that cannot be read.*2 packets for being damaged.*1 packet of kinds.*1 track event without a time.*lacks 1 name" \
		tracectl info t.pftrace --json
	equal "$(jq -c '[.events["sched:sched_switch"], .lost, .unknown_records, .other_records["packet-37"]]' <<<"$output")" '[5,40,6,1]'
	equal "$(rows t.pftrace 'map(.fields.name)' --event track-event 2>/dev/null)" '["kept",null]'
	make_with perfetto deep d.pftrace
	fails 0 'left out 88 slices more than 512 deep' tracectl table slices d.pftrace --json
	equal "$(jq -cs '[length, .[0].duration_ns, .[-1].depth]' <<<"$output")" '[512,1199,511]'
}

@test "processes that set their titles have short names, and a tid in two of them is two threads" {
	make_with perfetto sandboxed s.pftrace
	equal "$(table_rows slices s.pftrace 'map([.pid, .tid, .process, .comm])[:2], map([.pid, .tid, .comm])[2:]')" \
		'[[10,5,"Till","till"],[20,5,"shop","van"]]
[[0,0,"first"],[10,5,"till"],[20,5,"van"],[0,0,"first"]]'
	equal "$(table_rows processes s.pftrace 'map(select(.pid > 0) | [.process, .command_line])')" \
		'[["Till","/opt/shop --type=till --data=/var/shop"],["shop","/opt/shop --type=till --data=/var/shop"]]'
}

@test "states, an event's own stack and annotations that are messages are read" {
	make_with perfetto recent r.pftrace
	equal "$(rows r.pftrace '.[] | [.fields | .type, .name, .track, .args] + [.stack]')" \
		'["state","open","door",null,[]]
["instant","sell",null,{"third":7,"first":{"cents":5},"second":{"field_4":6},"chrome_keyed_service":{"name":"Till"}},["sell","main"]]
["instant","rest",null,null,[]]'
}

@test "each writer has its own GPU counters, and stalls and proportional memory are counters" {
	make_with perfetto recent_counters c.pftrace
	equal "$(table_rows counters c.pftrace 'map([.name, .value, .unit])')" \
		'[["Shading",2,null],["Copying",3,null],["Shading",20,null],["Copying",30,null],["gpu_frequency",300,"MHz"],["pressure_io_some",500,"ns"],["pss",2048,"bytes"],["user_ns",9,null]]'
}

@test "nothing is counted on from what a ring buffer has overwritten" {
	make_with perfetto wrapped w.pftrace
	fails 0 'lacks the rest of 1 page.*skipped 2 track events without a time.*skipped 2 samples without a time' tracectl info w.pftrace --json
	matches "$stderr" 'the profiler stopped itself.*1 packet of other machines'
	equal "$(jq -c '[.duration_ns, .events["track-event"], .unknown_records]' <<<"$output")" '[101000000,1,4]'
	equal "$(rows w.pftrace 'map(.fields.prev_pid)' --event sched:sched_switch 2>/dev/null)" '[null,10,null,10]'
	equal "$(table_rows sched w.pftrace 'map([.start_ns / 1e6, .tid])' --pid 10 2>/dev/null)" '[[0,10],[50,10]]'
	equal "$(table_rows processes w.pftrace 'map(.end_ns)' --pid 10 2>/dev/null)" '[101000000]'
}

@test "references to a long text cannot make a small trace fill memory or the disk" {
	make_with perfetto echoing e.pftrace
	fails 1 'the texts that its packets refer to come to more than 256' tracectl info e.pftrace
	make_with perfetto echoing_once o.pftrace
	fails 0 'could not decode all of 1 record' tracectl info o.pftrace
}

@test "a file cut anywhere gives its whole packets, and the place" {
	make_with perfetto tracks t.pftrace
	for ((size = 60; size < $(stat -c %s t.pftrace); size += 37)); do
		head -c $size t.pftrace >cut.pftrace
		run --separate-stderr tracectl convert cut.pftrace -o c.json
		equal "$status" 0
		read -r whole < <(/usr/bin/python3 -c 'import sys
data, place = open("cut.pftrace", "rb").read() + b"\0\0", 0
while True:
    size = data[place + 1] + 2 if data[place + 1] < 128 else (data[place + 1] & 127) + (data[place + 2] << 7) + 3
    if place + size > len(data) - 2:
        sys.exit(print(f"{place:,}"))
    place += size')
		[[ ${whole/,/} == "$size" ]] || matches "$stderr" "the packet at byte $whole is cut short"
	done
}

@test "a trace whose buffers follow one another comes in order of time, also when it does not fit in memory" {
	make_with perfetto large l.pftrace 150000
	tracectl events l.pftrace --format csv --fields time_ns | cut -d, -f1 | tail -n +2 >order
	sort -nc order
	equal "$(wc -l <order)" 150000
	# A slice's two ends are half a millisecond apart, or a quarter, or one nanosecond.
	equal "$(table_rows slices l.pftrace 'group_by(.name) | map([length, (map(.duration_ns) | unique)])')" '[[20000,[1]],[20000,[250000]]]'
	TMPDIR=/nonexistent fails 1 'cannot create a file in /nonexistent.*TMPDIR' tracectl info l.pftrace
}

@test "compressed packets that unpack to too much are refused" {
	/usr/bin/python3 -B -c 'import sys, zlib
sys.path.append(sys.argv[1])
from perfetto import clocks, message
open("b.pftrace", "wb").write(clocks() + message(1, (50, zlib.compress(message(1, (36, bytes(50 << 20)))))) * 40)' "$MAKERS"
	fails 1 'unpacks to more than 256' tracectl info b.pftrace
}

# bats test_tags=corpus
@test "corpus: android-sched-freq has the manifest's events, runs and frequencies" {
	corpus_trace android-sched-freq
	equal "$(fact "$trace" '.events | [(del(.["track-event"]) | add), .["sched:sched_switch"], .["sched:sched_wakeup"], .["track-event"]]')" '[35877,15267,8743,1]'
	# Its project calls the state of rows 1 and 9,581 dead, but in this kernel 128 is an idle worker's.
	equal "$(table_rows sched "$trace" '[length, (.[0] | .comm, .tid), (.[1, 9581] | .waker, .waker_tid, .end_state), (.[5801] | .tid, .end_state)]')" \
		'[15267,"kworker/u17:9",834,"kworker/u17:9",834,"I","kworker/u16:13",19701,"I",20855,"R+"]'
	equal "$(table_rows cpu-frequency "$trace" '[length, .[0].cpu, .[1].change]')" '[11855,3,"idle"]'
	equal "$(table_rows slices "$trace" 'map([.name, .comm, .tid])')" '[["Hello Trace","TraceLogApiTest",20855]]'
}

# bats test_tags=corpus
@test "corpus: android12-cpu-sampling has the manifest's samples" {
	corpus_trace android12-cpu-sampling
	equal "$(fact "$trace" '[.events | .["cpu-sample"], .log, .["cpu-stat"], .["sched:sched_switch"]] + [.unknown_records]')" '[684,349,40,24698,58]'
	equal "$(rows "$trace" '.[0] | [.time_ns, .cpu, .fields.cpu_mode, .comm, .pid, (.stack | length, .[0], .[-1])]' --event cpu-sample 2>/dev/null)" \
		'[30446232358,2,"kernel","traced_probes",446,33,"smp_call_function_many_cond","__libc_init"]'
	equal "$(fact "$trace" '.clock_origin_ns + 30446232358')" 3958539411500
	# The manifest has 266 rows of trace_processor. The trace's trees and forks name 264 pids, 0 among them, and none is
	# used twice.
	equal "$(table_rows processes "$trace" '[length, (map(.pid) | unique | length)]' 2>/dev/null)" '[264,264]'
	equal "$(table_rows cpu-usage "$trace" 'map([.[] | numbers][3:] | add | round) | [length, unique]' 2>/dev/null)" '[36,[100]]'
}

# bats test_tags=corpus
@test "corpus: android-memory has the manifest's counters" {
	corpus_trace android-memory
	# Its project has one row for all of a process's counters at a time.
	equal "$(table_rows counters "$trace" '[(map(select(.source == "meminfo")) | length, .[0].value), (map(select(.name == "rss_file")) | length, .[0].value)]')" \
		'[810,4008026112,10811,2822144]'
	equal "$(table_rows counters "$trace" '.[1].duration_ns' --where 'name == "MemAvailable"')" 249555208
}

# bats test_tags=corpus,slow
@test "corpus: chrome and android-atrace have the manifest's slices" {
	corpus_trace chrome
	equal "$(table_rows slices "$trace" '[length, (.[98715] | .name, .duration_ns, .depth), (.[1, 2] | .name, .pid, .depth)]' 2>/dev/null)" \
		'[147906,"Document::updateStyle",2533000,6,"PipelineReporter",27768,0,"BeginImplFrameToSendBeginMainFrame",27768,1]'
	equal "$(table_rows log "$trace" '[length, .[0].message, .[1].process]')" '[43,"type: 97 score: 0.8\n","Browser"]'
	# The manifest's 15th is the pid 0 that trace_processor gives every trace. This one is of Windows, and names 14.
	equal "$(table_rows processes "$trace" length)" 14
	corpus_trace android-atrace
	equal "$(fact "$trace" '.events | [.["ftrace:print"], (del(.["ftrace:print"]) | add)]') $(table_rows slices "$trace" length)" '[6246,7475] 3123'
}

# bats test_tags=corpus,browser
@test "corpus: each trace converts to files that the viewers take" {
	for trace in "$TRACECTL_CORPUS"/perfetto/*; do
		tracectl convert "$trace" --json -o "${trace##*/}.json" -o p.pb.gz 2>/dev/null >description
		equal "$(pprof_records p.pb.gz)" "$(jq .records description)"
	done
	TMPDIR=/tmp node "$BATS_TEST_DIRNAME/../viewers/speedscope.mjs" ./*.json
}

@test "a counter is one in a Trace Event file too, and its rows compare with a real number" {
	make_with perfetto system t.pftrace
	tracectl convert t.pftrace -o t.trace.json
	equal "$(jq -c '[.traceEvents[] | select(.ph == "C") | [.name, .ts, .args]]' t.trace.json)" \
		'[["Shading",10000,{"value":0.25}],["Shading",20000,{"value":3}]]'
	equal "$(table_rows counters t.pftrace 'map(.value)' --where 'value > 0.2 && value <= 0.25')" '[0.25]'
}

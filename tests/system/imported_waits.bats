#!/usr/bin/env bats
# The off-cpu waits of other tools' traces.
# bats file_tags=importer
load imports

WAITS='map([.time_ns / 1e9, .comm, .pid, .tid, .duration_ns / 1e6, .stack[0]])'
TOTALS='[2,"till",10,11,300,"shop+0x300"],[3,"shop",10,10,200,"shop+0x200"],[25,"guard",30,30,400,"[unknown]"]'

@test "perf reads the made totals of --off-cpu as they are meant" {
	make_with perf_data off_cpu_totals p.data
	equal "$(perf script -f -i p.data -G -F pid,tid,period,event | grep offcpu-time | xargs)" \
		'10/10 200000000 offcpu-time: 10/11 300000000 offcpu-time: 30/30 400000000 offcpu-time:'
}

@test "the totals of perf record --off-cpu are waits, named by the mappings that their threads had" {
	make_with perf_data off_cpu_totals p.data
	fails 0 'perf has summed waits into 3 off-cpu records without a time' rows p.data "$WAITS" --event off-cpu
	equal "$output" "[$TOTALS]"
	equal "$(fact p.data '[.duration_ns, .events]')" '[25000000000,{"cpu-clock":1,"off-cpu":3}]'
	equal "$(tracectl convert p.data --event off-cpu --format folded -o - | total 'shop\+0x900;')" 500000000
	equal "$(rows p.data 'map([.event, .cpu]) | unique' --event offcpu-time)" '[["off-cpu",null]]'
}

@test "the text of perf record --off-cpu has the same waits" {
	make_with perf_data off_cpu_totals p.data
	perf script -f -i p.data -F +pid >p.txt
	fails 0 'perf has summed waits into off-cpu records without a time' rows p.txt 'map([.event, .tid, .duration_ns / 1e6])' --event offcpu-time
	equal "$output" '[["off-cpu",10,200],["off-cpu",11,300],["off-cpu",30,400]]'
	equal "$(fact p.txt '[.duration_ns, .events]')" '[0,{"cpu-clock":1,"off-cpu":3}]'
	equal "$(tracectl convert p.txt --event off-cpu --format folded -o - | total)" 900000000
}

@test "the newer samples of perf record --off-cpu have their thread, time and stack in their raw data" {
	for kind in off_cpu_raw off_cpu_big_pipe off_cpu_compressed; do
		make_with perf_data $kind p.data
		equal "$(rows p.data "$WAITS" --event off-cpu)" '[[1,"till",10,11,700,"shop+0x700"],'"$TOTALS]"
		equal "$(rows p.data 'map(.fields.summed)' --event off-cpu)" '[false,true,true,true]'
		equal "$(fact p.data '[.duration_ns, .undecoded_records]')" '[25000000000,0]'
	done
	# The wait of 700 ms ends at 1 s.
	equal "$(tracectl convert p.data --event off-cpu --time-end 0.5s --format folded -o - | total)" 200000000
}

@test "a wait that perf has measured is not derived from its switches again" {
	make_with perf_data off_cpu_switches p.data
	equal "$(rows p.data "$WAITS" --event off-cpu)" "[$TOTALS]"
}

@test "a sample of --off-cpu whose raw data is too short is counted, and has no duration" {
	make_with perf_data off_cpu_short p.data
	fails 0 'kept 1 sample that could not be decoded' rows p.data 'map(select(.time_ns == 4e9).duration_ns)' --event off-cpu
	equal "$output" '[null]'
}

@test "the context switches of dotnet-trace collect-linux are waits from their time on" {
	make_with nettrace linux_waits t.nettrace
	equal "$(rows t.nettrace 'map([.time_ns / 1e6, .tid, .duration_ns / 1e6, .stack])' --event off-cpu)" \
		'[[502,81,500,["sleep","ring"]],[630,81,30,["lock","ring"]]]'
	equal "$(fact t.nettrace '[.duration_ns, .events["Universal.Events:cswitch"]]')" '[630000000,2]'
	equal "$(tracectl convert t.nettrace --event off-cpu --time-end 0.1s --format folded -o - | total)" 98000000
	tracectl convert t.nettrace -o p.pb.gz
	matches "$(pprof -top -sample_index=delay p.pb.gz)" 'Total samples = 530ms'
}

@test "a thread is not idle for having the idle task's name" {
	switch() {
		echo "$2 $3/$3 [000] $1: sched:sched_switch: prev_comm=$2 prev_pid=$3 prev_prio=120 prev_state=$6 ==> next_comm=$4 next_pid=$5 next_prio=120"
	}
	for idle in swapper/0 idle; do
		{
			switch 1.000000 swapper-daemon 10 $idle 0 S
			switch 1.250000 $idle 0 swapper-daemon 10 R
			switch 2.000000 swapper 10 $idle 0 R
			switch 2.500000 $idle 0 swapper 10 R
		} >s.txt
		equal "$(rows s.txt 'map([.comm, .tid, .duration_ns / 1e6])' --event off-cpu)" '[["swapper-daemon",10,250],["swapper",10,500]]'
	done
}

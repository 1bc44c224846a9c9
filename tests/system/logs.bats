#!/usr/bin/env bats
# The logs of cloud-init, waagent, dmesg and logcat as sources.
# bats file_tags=importer
load imports

ENTRIES='map([.time_ns / 1e6, .priority, .tag, .message])'

# Writes its arguments as the lines of a log, and prints their times in ms.
times_of() {
	printf '%s\n' "$@" >times.log
	table_rows log times.log 'map(.time_ns / 1e6)'
}

@test "cloud-init's steps nest, and top says which was slow" {
	make_with logs cloud_init c.log
	equal "$(table_rows slices c.log 'map([.name, .depth, .start_ns / 1e6, .duration_ns / 1e6, .exclusive_ns / 1e6, .args.result])')" \
		"$(jq -c . <<<'[["init-local", 0, 0, 5000, 600, "SUCCESS"], ["init-local/search-Azure", 1, 100, 4400, 400, "SUCCESS"],
			["azure-ds/get_metadata", 2, 200, 4000, 4000, "SUCCESS"], ["modules-final", 0, 6000, 3000, 1000, "FAIL"],
			["modules-final/config-scripts_user", 1, 6500, 2000, 2000, "FAIL"]]')"
	equal "$(table_rows slices c.log '.[1] | [.parent, .args.description, .args.message]')" \
		'["init-local","searching for local data","found: local data"]'
	matches "$(tracectl top c.log --limit 1 2>&1 | tail -n +2)" '^4.00 s +50.0% .* azure-ds/get_metadata$'
	equal "$(table_rows log c.log '[length, .[9].message]')" \
		'[12,"Failed\nTraceback (most recent call last):\n  File \"a.py\", line 1\nRuntimeError: 1"]'
	equal "$(table_rows log c.log length --since 2024-03-01T10:00:07Z)" 3
}

@test "a crash, a missing start and a clock that is set back leave the other steps their times" {
	make_with logs cloud_init_boots c.log
	equal "$(table_rows slices c.log 'map([.name, .duration_ns / 1e9, .clipped])')" \
		"$(jq -c . <<<'[["init-network", 2, true], ["init-network/config-mounts", 1, true], ["init-network", 6, true],
			["init-network/config-ntp", 0, true], ["init-network/config-mounts", 3, false], ["single", 2, false]]')"
	fails 0 'left out 1 step whose start is not in the log' tracectl top c.log
	# shellcheck disable=SC2154 # Set by run.
	matches "$stderr" '1 damaged place with 100 NUL bytes.* line 5'
}

@test "cloud-init's lines are read as syslog and the journal write them" {
	for start in 'Mar  1 10:00:0# host [CLOUDINIT]' '2024-03-01T10:00:0#.000000+01:00 host [CLOUDINIT]' \
		'Mar 01 10:00:0#.000000 host cloud-init[7]: [CLOUDINIT]' 'Mar 01 10:00:0# cloud-init[7]:'; do
		printf '%s handlers.py[DEBUG]: %s\n' "${start/\#/1}" 'start: a: b' "${start/\#/3}" 'finish: a: SUCCESS: b' >c.log
		equal "$start $(table_rows slices c.log 'map([.name, .duration_ns / 1e9])')" "$start [[\"a\",2]]"
	done
}

@test "waagent's log has both spellings of its times, and entries of several lines" {
	make_with logs waagent w.log
	equal "$(table_rows log w.log "$ENTRIES")" "$(jq -c . <<<'[[0, "info", "Daemon", "Azure Linux Agent Version:2.2.45"],
		[1000, "warn", "ExtHandler", "Firewall rules:\nChain INPUT (policy ACCEPT)\n    pkts bytes"],
		[2500, "error", "ExtHandler", "No route"], [3000, null, null, "[Shop.Extension-1.0] enabled"],
		[4000, "verbose", null, "Without a prefix"]]')"
	equal "$(table_rows log w.log '.[2].comm')" MonitorHandler
	equal "$(fact w.log '.files[] | [.name, .format, .lines, .entries, .continuation_lines, .blank_lines, .start_time, .end_time]')" \
		'["w.log","waagent",8,5,2,1,"2024-03-01T10:00:01.000000Z","2024-03-01T10:00:05.000000Z"]'
}

@test "dmesg is read with seconds, dates, zones, levels and callers" {
	make_with logs dmesg d.log
	equal "$(table_rows log d.log 'map([.time_ns / 1e3, .message])')" \
		'[[0,"Linux version 6.1.0"],[1499000,"  from another CPU"],[1500000,"first line\n  second line"],[12345000001,"last"]]'
	equal "$(fact d.log .start_time)" null
	equal "$(times_of '2024-03-01T10:00:00,000000+0000 a' '2024-03-01T15:30:01,000000+05:30 b' '2024-02-29T23:00:02,000000-11:00 c')" '[0,1000,2000]'
	equal "$(times_of '[Thu Feb 29 23:59:59 2024] a' '[Fri Mar  1 00:00:01 2024] b')" '[0,2000]'
	printf '%s\n' '<30>[    1.000000] a' 'kern  :err   : [    2.000000 <    1.000000>] b' '[    3.000000][   T12] c' >d.log
	equal "$(table_rows log d.log 'map([.priority, .tag, .tid, .message])')" \
		'[["info","daemon",null,"a"],["error","kern",null,"b"],[null,"printk",12,"c"]]'
}

@test "the boots in one dmesg file follow one another" {
	equal "$(times_of '[    0.000000] a' '[    5.000000] b' '[    0.000000] microcode: updated' \
		'[    0.000000] Linux version 6.1.0' '[    1.000000] c')" '[0,5000,5000,5000,6000]'
	fails 0 'has 2 boots' tracectl table log times.log
	equal "$(times_of '[    0.000000] Linux version 6.1.0' '[    5.000000] a' '[    0.000000] cpu 1' '[    6.000000] b')" '[0,0,5000,6000]'
	fails 0 'steps back in 1 place' tracectl table log times.log
}

@test "logcat is read in its formats, with their modifiers" {
	for start in '03-01 10:00:00.000   226   249 W Shop (1):' '2024-03-01 10:00:00.000000 +0100  1000   226   249 W Shop (1):' \
		'         1709287200.000  root   226   249 W Shop (1):' $'\e[38;5;166m    12.000   226   249 W Shop (1):' \
		'03-01 10:00:00.000 W/Shop (1)(  226):' '03-01 10:00:00.000 W/Shop (1)( root:  226):' 'W/Shop (1)(  226):'; do
		echo "$start a: b" >l.log
		equal "$start $(table_rows log l.log 'map([.pid, .priority, .tag, .message])')" "$start [[226,\"warn\",\"Shop (1)\",\"a: b\"]]"
	done
	fails 0 'brief format have no times' tracectl info l.log
	make_with logs logcat_long l.log
	equal "$(table_rows log l.log 'map([.tid, .tag, .message])')" '[[249,"Zygote","first line\nsecond line"],[250,"Shop[1]","alone"]]'
}

@test "a log without years goes on through a new year and the end of February" {
	make_with logs logcat l.log
	equal "$(table_rows log l.log "$ENTRIES | .[:3]")" '[[0,"info","Zygote","a: b"],[500,"fatal","Two words",""],[2000,"warn",null,"no tag"]]'
	equal "$(times_of {'02-28 23:59:59','03-01 00:00:00'}'.000 1 1 I a: b')" '[0,1000]'
	equal "$(times_of {'02-28 23:59:59','02-29 00:00:00','03-01 00:00:00'}'.000 1 1 I a: b')" '[0,1000,86401000]'
}

@test "an entry's text cannot act on a terminal" {
	make_with logs logcat l.log
	matches "$(tracectl table log l.log)" '<b>\\x1b\[2J\\xff$'
}

@test "line ends, a byte order mark, blank lines and gzip make no difference" {
	for kind in cloud_init waagent dmesg logcat logcat_long; do
		make_with logs "$kind" plain
		LC_ALL=C sed '1s/^/\xef\xbb\xbf/; s/$/\r/' plain >windows
		tr '\n' '\r' <plain >mac
		{ echo && LC_ALL=C sed G plain; } | gzip >spaced
		expected=$(tracectl table log ./plain --json)
		for file in windows mac spaced; do
			equal "$(tracectl table log "./$file" --json 2>&1)" "$expected"
		done
	done
}

@test "a line that is not understood is counted and shown" {
	printf '%s\n' '$ adb logcat' '03-01 10:00:00.000 1 1 I a: b' '02-30 10:00:00.000 1 1 I a: c' '03-01 10:00:01.000 1 1 I a: d' \
		'03-01 10:00:02.000 1 1 I a: e' '03-01 10:0' >l.log
	fails 0 'skipped 3 lines .* the first is line 1: "\$ adb logcat"' tracectl table log l.log
	equal "$(fact l.log '[.records, .unknown_records, .files[0].unknown_lines]')" '[3,3,3]'
	printf '[    1.000000] a\n[    2.000000] b\0\0\n[    3.000000] c\n' >d.log
	equal "$(fact d.log '[.damaged_chunks, (.files[0] | .entries, .unknown_lines, .blank_lines)]')" '[1,2,1,0]'
}

@test "the logs of a folder, an archive or one joined file are merged by time" {
	mkdir boot
	make_with logs cloud_init boot/c.log
	make_with logs waagent boot/w.log
	cat boot/{c,w}.log >joined.log
	equal "$(table_rows log joined.log 'map(.comm)[2:5]')" '["cloud-init","waagent","waagent"]'
	make_with logs dmesg boot/d.log
	gzip boot/w.log
	echo 'Notes on this boot' >boot/notes
	(cd boot && zip -q ../boot.zip ./*)
	for source in ./boot boot.zip; do
		equal "$(fact "$source" '.files | map([.name, .format, .entries, .start_ns / 1e9])')" \
			'[["c.log","cloud-init",12,0],["d.log","dmesg",4,0],["w.log.gz","waagent",5,1]]'
		fails 0 'left out 1 file in no known form of log: notes' tracectl top "$source"
		matches "$stderr" 'd.log has times without a date'
	done
	matches "$(tracectl info ./boot)" '8 +5 +0 +2024-03-01T10:00:01.000000Z +4.000s +waagent +w.log.gz'
	equal "$(rows ./boot 'map(.fields.file)[:5]')" '["c.log","d.log","c.log","c.log","w.log.gz"]'
	equal "$(fact ./boot .records) $(table_rows log ./boot length --member c.log)" '21 12'
	rm boot/*.log*
	fails 1 'and no log' tracectl info ./boot
}

@test "the other outputs and questions have a log's steps and entries" {
	make_with logs cloud_init c.log
	tracectl convert c.log -o c.pb.gz -o c.speedscope.json -o c.folded -o c.csv -o c.jsonl -o c.html
	equal "$(total <c.folded) $(total 'init-local;init-local/search-Azure;azure-ds/get_metadata ' <c.folded)" '8000000000 4000000000'
	matches "$(pprof -top c.pb.gz)" '4(s|000ms) +50.00% .* azure-ds/get_metadata'
	equal "$(jq -c '.profiles | map(select(.type == "evented") | [.endValue, (.events | length)])' c.speedscope.json)" '[[9000000000,10]]'
	equal "$(jq -s 'map(select(.event == "log")) | length' c.jsonl) $(grep -c ',handlers.py,' c.csv)" '12 12'
	equal "$(tracectl convert c.log --format trace-event -o - | jq -c '[.traceEvents[].ph] | [map(select(. == ("b", "i"))) | group_by(.)[] | length]')" '[5,12]'
	equal "$(tracectl sql c.log 'select name from slices order by exclusive_ns desc limit 1' --json)" '{"name":"azure-ds/get_metadata"}'
	equal "$(tracectl sql c.log "select count(*) n from log where message like 'finish:%'" --json)" '{"n":5}'
	equal "$(tracectl hist c.log --of duration_ns --json | jq -s 'map(.count) | add')" 5
}

# bats test_tags=corpus
@test "real logs have the entries and steps that the corpus's manifest gives" {
	logs=$TRACECTL_CORPUS/logs
	equal "$(fact "$logs" '.files | map([.format, .entries, .unknown_lines])')" \
		'[["cloud-init",937,0],["dmesg",1867,0],["logcat",6056,0],["waagent",773,0]]'
	equal "$(fact "$logs/logcat.log" '.files[0] | [.lines, .divider_lines]')" '[6061,5]'
	equal "$(table_rows slices "$logs/cloud-init.log" '[length, (map(select(.args.description)) | length), any(.clipped)]')" '[65,61,false]'
	# By its lines, that step lasts from 20:02:42,562 to 20:02:44,898.
	equal "$(tracectl top "$logs/cloud-init.log" --json | jq -cs '.[0] | [.function, .self]')" '["init-network/config-disk_setup",2336000000]'
}

#!/usr/bin/env bats
# PerfCollect's archives and CTF traces.
# bats file_tags=importer
load imports

# In a namespace of its own, LTTng's daemon meets no other and no other program. perf script stays in there, since it
# looks for a program among the mounts of whichever process has the recorded pid.
# Usage: record_with_both FOLDER COMMAND...
record_with_both() {
	mkdir -p "$1/lttngTrace"
	# shellcheck disable=SC2016
	LTTNG_HOME=$PWD unshare --mount --pid --fork --mount-proc bash -ec '
		mount -t tmpfs none /run && mount -t tmpfs none /dev/shm
		lttng-sessiond --daemonize --no-kernel
		lttng create both --output "$1/lttngTrace/auto-20260101-000000"
		lttng enable-event --userspace "lttng_ust_tracef:*"
		lttng add-context --userspace -t vpid -t vtid -t procname
		lttng start
		LTTNG_UST_REGISTER_TIMEOUT=-1 perf record --quiet -N --no-bpf-event -k 1 -g -e cpu-clock -o "$1/perf.data" -- "${@:2}"
		lttng destroy
		perf script -i "$1/perf.data" -F comm,pid,tid,time,period,event,ip,sym,dso,trace >"$1/perf.data.txt"' \
		- "$PWD/$1" "${@:2}" >lttng.log
	echo 'Collection finished.' >"$1/perfcollect.log"
}

# bats test_tags=root
@test "an archive as perfcollect makes it gives its samples and its events, on one clock" {
	compile announcer announcer -fno-omit-frame-pointer -llttng-ust -ldl
	record_with_both run.trace ./announcer
	zip -qr run.trace.zip run.trace
	(cd run.trace && zip -qr ../flat.zip .)
	samples=$(perf script -i run.trace/perf.data -G | wc -l)
	pzstd -q run.trace.zip
	for source in run.trace.zip run.trace.zip.zst flat.zip ./run.trace; do
		equal "$(fact $source '[.format, .events]')" "[\"perfcollect\",{\"cpu-clock\":$samples,\"lttng_ust_tracef:event\":3}]"
	done
	equal "$(rows run.trace.zip 'map(.fields.msg // empty)')" "$(babeltrace2 run.trace/lttngTrace | grep -o '"[a-z]*" }$' | tr -d '}' | jq -sc .)"
	for member in perf.data.txt perf.data; do
		equal "$(rows run.trace.zip '.[] | .fields.msg // (.stack[] | select(endswith("_half")))' --member $member | uniq | xargs)" \
			'start first_half middle second_half end'
	done
	equal "$(rows run.trace.zip 'map(select(.fields.msg or (.stack | index("main"))) | [.pid, .tid, .comm]) | unique | length')" 1
	tracectl convert run.trace.zip -o run.pb.gz
	equal "$(pprof_records run.pb.gz)" $((samples + 3))
	equal "$(ls -A "$TMPDIR")" ''
}

@test "an archive without CTF data, or with an empty trace, is ordinary" {
	mkdir -p run.trace/lttngTrace/ust
	cp "$MAKERS/script.txt" run.trace/perf.data.txt
	sed -i /PERF_RECORD/d run.trace/perf.data.txt
	make_with ctf whole
	for step in true 'touch run.trace/lttngTrace/ust/metadata' 'cp whole/metadata run.trace/lttngTrace/ust' 'touch run.trace/lttngTrace/ust/channel0_0'; do
		$step
		zip -qr run.trace.zip run.trace
		fails 0 '^$' tracectl info run.trace.zip --json
		equal "$(jq .records <<<"$output")" 7
	done
}

@test "samples come from perf.data where there is no text, or where --member says" {
	make_with perf_data little perf.data
	zip -q a.zip perf.data
	equal "$(fact a.zip '[.member, .records]')" '["perf.data",3]'
	cp "$MAKERS/script.txt" perf.data.txt
	zip -q a.zip perf.data.txt
	equal "$(fact a.zip '[.member, .records]')" '["perf.data.txt",7]'
	equal "$(rows a.zip length --member perf.data)" 3
	fails 1 "no member 'nope'; choose with --member among perf.data, perf.data.txt" tracectl info a.zip --member nope
	fails 1 '--member chooses within an archive' tracectl info perf.data --member perf.data
}

@test "frames without names get them from the archive's perf map and native images" {
	guid='{3fd6c14e-0000-0000-0000-be5c67c31706}'
	printf 'dotnet 7/8 1.0: cpu-clock:\n\t7f00001010 [unknown] (/tmp/perf-7.map)\n\t7e00002004 [unknown] (/app/Shop.dll)\n\t7e00009000 [unknown] (/app/Shop.dll)\n' >perf.data.txt
	printf '7f00001000 20 void [Shop] Till::Open(int32)\r\n' >perf-7.map
	printf 'ImageLoad;/app/Shop.dll;%s;0x7e00000000;\n' "$guid" >perfinfo-7.map
	printf '0000000000002000 10 void [Shop] Program::Main()\n' >"Shop.ni.$guid.map"
	zip -q a.zip perf* Shop*
	equal "$(rows a.zip '.[0].stack')" '["void [Shop] Till::Open(int32)","void [Shop] Program::Main()","Shop.dll+0x7e00009000"]'
}

@test "a CTF trace gives babeltrace2's values, its losses, and a profile of counts" {
	make_with ctf trace
	matches "$(babeltrace2 trace 2>&1)" 'discarded 3 events.*price = -5, till = 0xBEEF, weight = 0.25, way = \( "card" : container = 1 \), paid = \{ "visa" \}'
	zip -qr trace.zip trace
	for source in ./trace trace.zip; do
		equal "$(rows $source '.[1] | del(.stack)')" \
			'{"time_ns":1000000000,"cpu":3,"pid":10,"tid":11,"comm":"shop","event":"shop:sold","fields":{"price":-5,"till":"0xbeef","weight":0.25,"way":1,"paid":"visa","count":2,"lines":[{"code":7},{"code":8}]},"decoded":{"way":"card"}}'
		matches "$(fact $source '[.lost, .start_time]')" '^\[3,"2023-11-14T22:13:25'
		equal "$(tracectl convert $source --format folded -o - | grep -v '^#')" 'shop;shop;shop:sold 2'
	done
}

@test "a CTF stream that is cut short gives its whole packets, and damaged CTF data leaves the samples" {
	make_with ctf trace
	truncate -s 400 trace/stream
	zip -qr trace.zip trace
	for source in ./trace trace.zip; do
		fails 0 'stream is cut short, damaged or no CTF stream, and was read up to byte 256' tracectl info $source --json
		equal "$(jq .records <<<"$output")" 1
	done
	echo '/* CTF 1.8 */ nonsense' >trace/metadata
	fails 1 'its CTF data cannot be read' tracectl info ./trace
	cp "$MAKERS/script.txt" trace/perf.data.txt
	fails 0 'its CTF data cannot be read, and was left out' tracectl info ./trace --json
	equal "$(jq .records <<<"$output")" 7
}

@test "a damaged stream or trace, or a stray file, costs no other its events" {
	# libbabeltrace2 leaks the event that it fails to decode.
	ASAN_OPTIONS+=:detect_leaks=0
	make_with ctf all/good
	make_with ctf all/garbled
	make_with ctf all/cut
	echo 'notes' | tee all/good/README >all/data
	cp all/garbled/stream all/garbled/second
	printf '\7' | dd of=all/garbled/second bs=1 seek=339 conv=notrunc status=none
	printf '\x57\x1d\xd1\x75%020d\0\x80\0\0\0\x80\0\0\0\0\0\1\x08/* CTF' 0 >all/cut/metadata
	fails 0 'cut/metadata was left out: it is cut short.*README is cut short, damaged or no CTF stream.*beside garbled/metadata is damaged after 1 of' \
		tracectl info ./all --json
	equal "$(jq .records <<<"$output")" 5
	TMPDIR=/nowhere fails 0 'lost' tracectl events ./all/garbled
}

@test "members' names never become paths, and an archive that is cut or would swell is refused" {
	make_with ctf trace
	/usr/bin/python3 - <<-'EOF'
		import os, zipfile
		with zipfile.ZipFile("names.zip", "w") as archive:
		    for name in "metadata", "stream":
		        for folder in "../../work/escaped", os.getcwd() + "/escaped":
		            archive.writestr(zipfile.ZipInfo(f"{folder}/{name}"), open("trace/" + name, "rb").read())
		with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
		    archive.writestr("perf.data.txt", "a 1 1.0: cycles:\n")
		    archive.filelist[0].file_size = 1 << 30
	EOF
	equal "$(fact names.zip .records)" 4
	equal "$(find "$BATS_TEST_TMPDIR" -name 'escaped*' -o -name 'tracectl-*')" ''
	fails 1 'it unpacks to more than' tracectl info bomb.zip
	head -c 900 names.zip >cut.zip
	fails 1 'the archive ends at byte 900 without its list of members' tracectl info cut.zip
}

@test "the folder for unpacking goes even when tracectl is killed" {
	make_with ctf trace
	head -n 100000 <(yes 'a 1 1.0: cycles:') >trace/perf.data.txt
	zip -qr trace.zip trace
	mkfifo unread
	exec {unread}<>unread
	background tracectl events trace.zip >unread
	read -r <&$unread
	matches "$(ls "$TMPDIR")" tracectl-
	# shellcheck disable=SC2154 # Set by background.
	kill -KILL "$last"
	eventually rmdir "$TMPDIR"
}

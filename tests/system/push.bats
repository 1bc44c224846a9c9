#!/usr/bin/env bats
# Pushing, to tests/oracles/pyroscope.py.
# shellcheck source=pushing.bash
source "$BATS_TEST_DIRNAME/pushing.bash"

start_store() {
	start_stand_in /usr/bin/python3 pyroscope.py "$@"
}

stored_records() {
	stored 'map(.totals.samples) | add // 0'
}

# A repeat has the same id, bytes, labels and time, and nothing else has any of them.
check_repeats() {
	equal "$(jq -cs '[unique, unique_by(.id), unique_by(.sha256), unique_by([.labels, .unix_ms])] | map(length) | unique | length' store/profiles)" 1
}

# bats test_tags=root
@test "a session's events become series that Pyroscope takes, with the host's and the user's labels" {
	start_daemon
	start_store
	hold sh -c 'echo ready; read -r _; cpu_split 300; futex_storm 1000; sleep 0.2'
	tracectl start --name work --pid "$held" --events "cpu-clock,off-cpu,$FUTEX"
	release
	tracectl stop work
	run --separate-stderr tracectl push last --url "$url/" --label 'region=north, tier = web' --label 'note=a=b' --json
	equal "$(jq .pushed.records <<<"$output") $(stored_records)" "$(fact work '"\(.records) \(.records)"')"
	equal "$(stored 'map("\(.labels.__name__) \(.totals | keys | join(" "))") | sort | join(", ")')" \
		'off_cpu delay samples, process_cpu cpu samples, syscalls_sys_enter_futex samples'
	equal "$(stored 'map(.labels | [.host, .session, .region, .tier, .note]) | unique | .[] | join(" ")')" "$(uname -n) work north web a=b"
	equal "$(stored '.[] | select(.labels.__name__ | test("futex")) | .totals.samples')" "$(rows work length --event "$FUTEX")"
	matches "$(pprof -top -cum "store/$(stored '.[] | select(.labels.__name__ == "process_cpu") | .id').pb.gz")" 'Type: cpu.* heavy'
	: >store/profiles
	tracectl push work --url "$url/prefix/push.v1.PusherService/Push" --event sys_enter_futex --where 'op == 129 && val < 10' --label service_name=shop
	equal "$(stored '.[] | "\(.labels.service_name) \(.totals.samples)"')" 'shop 10'
}

# bats test_tags=root
@test "each unit and container has series of its own, also for a process that ran before the session" {
	start_daemon
	start_store
	new_cgroup
	id=$(echo container | sha256sum | cut -c 1-64)
	for path in shop.service shop.service/workers "docker-$id.scope" "docker-$id.scope/inner.service" run-1.scope plain; do
		mkdir "$cgroup/$path"
		remove_at_end "$cgroup/$path"
	done
	hold exec_in_cgroup "$cgroup/shop.service/workers" sh -c 'echo ready; read -r _; futex_storm 100; true'
	tracectl start --name all --cgroup "$cgroup" --events "$FUTEX" --filter 'op == 129'
	release
	(exec_in_cgroup "$cgroup/docker-$id.scope/inner.service" sh -c 'cpu_split 500; futex_storm 200; true')
	(exec_in_cgroup "$cgroup/run-1.scope" sh -c 'cpu_split 500; futex_storm 300; true')
	(exec_in_cgroup "$cgroup/plain" futex_storm 400)
	tracectl stop all
	tracectl push all --url "$url"
	equal "$(stored 'sort_by(.totals.samples) | map([.totals.samples, (.labels | .service_name, .unit, .container)])')" \
		"[[100,\"shop\",\"shop.service\",null],[200,\"all\",null,\"${id:0:12}\"],[300,\"all\",\"run-1.scope\",null],[400,\"all\",null,null]]"
	equal "$(stored 'map(.labels.container_id // empty)')" "[\"$id\"]"
	: >store/profiles
	tracectl push all --url "$url" --label service_name=a,unit=b,container=c,container_id=d
	equal "$(stored_records)" 1000
	check_repeats
}

@test "a file past the limits on samples and size is split, and names that are no UTF-8 pass" {
	start_store
	awk 'BEGIN { for (line = 0; line < 40000; line++) printf "main;f%d;g%d\xff 3\n", line / 200, line % 200 }' >many.folded
	awk 'BEGIN { for (line = 0; line < 3000; line++) printf "main;%02000d 1\n", line }' >long.folded
	tracectl push many.folded --url "$url"
	equal "$(stored 'map(.stacks)') $(stored_records)" '[16000,16000,8000] 120000'
	: >store/profiles
	tracectl push ./long.folded --url "$url"
	equal "$(stored_records) $(stored 'map(.labels.service_name) | unique | .[]')" '3000 long.folded'
	check_repeats
	equal "$(jq -cs 'map(.status) | unique' store/answers)" '[200]'
}

@test "an old profile is refused with the way on, and --now dates it anew" {
	start_store
	/usr/bin/python3 -B -c 'import sys; sys.stdout.buffer.write(bytes.fromhex(sys.argv[1]))' \
		'0a0408011002 1205 0a0101 1007 2206 0801 22020801 2a04 08011003 3200 320161 3205636f756e74 320166 48 808090bbbad6adf00d' >old.pprof
	fails 1 '7 of 7 records were refused: .* 400, .*outside of the ingestion window; .* give --now' tracectl push old.pprof --url "$url"
	tracectl push old.pprof --url "$url" --now
	equal "$(stored_records)" 7
}

@test "basic and bearer authentication and the tenant reach the server, and no message has a secret" {
	echo 'main;work 5' >a.folded
	printf 'pass word\r\n' >password
	echo s3cret >token
	start_store --demand "Authorization: Basic $(printf 'me:pass word' | base64)" --demand 'X-Scope-OrgID: team-a'
	tracectl push a.folded --url "$url" --user me --password-file password --tenant team-a
	run --separate-stderr tracectl push a.folded --url "http://me:pass%20word@${url#*//}" --tenant team-a
	equal "$status" 0
	lacks "$stderr" pass
	fails 1 '401, .*who are you; check the credentials and the tenant' tracectl push a.folded --url "$url" --user me --password-file password
	stop_store
	start_store --demand 'Authorization: Bearer s3cret'
	tracectl push a.folded --url "$url" --token-file token
	equal "$(jq -cs 'map(.status)' store/answers)" '[200,200,401,200]'
}

@test "the server's certificate is verified, by its signer and its name" {
	echo 'main;work 5' >a.folded
	make_certificate server IP:127.0.0.1
	make_certificate misnamed DNS:elsewhere.invalid
	start_store --tls misnamed.crt misnamed.key
	fails 1 'no alternative certificate subject name' tracectl push a.folded --url "${url/http/https}" --ca-file misnamed.crt
	stop_store
	start_store --tls server.crt server.key
	fails 1 'self.signed certificate; --ca-file' tracectl push a.folded --url "${url/http/https}"
	equal "$(stored_records)" 0
	tracectl push a.folded --url "${url/http/https}" --ca-file server.crt
	equal "$(stored_records)" 5
}

# bats test_tags=timing
@test "a single push waits as a busy server asks, and gives up on a wrong or absent one" {
	echo 'main;work 5' >a.folded
	start_store
	printf '429\n503\n' >store/script
	tracectl push a.folded --url "$url" --retry-for 1m
	equal "$(jq -cs '[map(.status), .[1].time - .[0].time >= 2]' store/answers)" '[[429,503,200],true]'
	echo 429 >store/script
	fails 1 '429, .*a wait of 2.000s, so raise --retry-for' tracectl push a.folded --url "$url" --retry-for 1
	echo page >store/script
	fails 1 '200, with a web page; check the URL' tracectl push a.folded --url "$url"
	echo 302 >store/script
	fails 1 '302, .*check the URL' tracectl push a.folded --url "$url"
	stop_store
	fails 1 'trying again.*cannot push to' tracectl push a.folded --url "$url" --retry-for 0.4
}

@test "mistakes on the command line are named before anything is sent" {
	start_store
	fails 2 '--url is missing' tracectl push a.folded
	fails 2 'argument is missing' tracectl push --url "$url"
	fails 2 '--url: .*write it like' tracectl push a.folded --url "${url#*//}"
	fails 2 '--url: .*write it like' tracectl push a.folded --url file:///a
	fails 2 "--label: 'a-b=c' is not NAME=VALUE" tracectl push a.folded --url "$url" --label a-b=c
	fails 2 'Pyroscope.s own' tracectl push a.folded --url "$url" --label __name__=c
	fails 2 'a is given twice' tracectl push a.folded --url "$url" --label a=b,a=c
	fails 2 'at most 20 labels' tracectl push a.folded --url "$url" --label "$(echo {a..u}=1,)"
	fails 2 'go together' tracectl push a.folded --url "$url" --user me
	fails 2 '--interval: it is for --follow' tracectl push a.folded --url "$url" --interval 5s
	fails 2 '--last: it is for a single push' tracectl push ticks --url "$url" --follow --last 5s
	fails 2 "cannot be a session's name" tracectl push a.folded --url "$url" --follow
	fails 2 'leave --url out' tracectl push --config agent.conf --url "$url"
	fails 1 'cannot open a.folded' tracectl push a.folded --url "$url"
	equal "$(cat store/answers)" ''
}

# bats test_tags=root,timing,slow
@test "through an outage, 429s, a slow reader, lost answers and a SIGKILL, the samples received are those spooled" {
	start_store
	start_ticks --events cpu-clock,off-cpu
	start_pushing
	eventually answered 200
	stop_store
	eventually metric_reaches 'push_retries_total{push="ticks"}' 2
	eventually metric_reaches 'push_backlog_seconds{push="ticks"}' 2.5
	start_store --port "${url##*:}"
	order 429 500 slow
	eventually grep -q 'push ticks: goes on' agent.log
	order drop hold
	eventually answered '"hold"'
	kill -KILL "$agent"
	finish "$agent"
	start_pushing 'catch-up = 30m'
	tracectl stop ticks
	eventually is_caught_up ticks
	equal "$(promtool check metrics < <(curl -sS "$site/metrics") 2>&1)" ''
	equal "$(stored 'length > (unique | length)')" true
	check_repeats
	remove_repeats
	equal "$(stored_records)" "$(rows ticks length)"
	equal "$(stored 'map(.totals.delay // 0) | add')" "$(rows ticks 'map(.duration_ns) | add' --event off-cpu)"
	matches "$(cat agent.log)" 'push ticks: cannot push to .*; trying again in .*429.*500.*push ticks: goes on'
	stop_agent
}

# bats test_tags=root,timing
@test "a restart of the daemon loses nothing that it has spooled, and a new session of the name is pushed from its start" {
	start_store
	new_cgroup
	start_ticker 2000 exec_in_cgroup "$cgroup"
	start_configured_daemon < <(printf '[session ticks]\ncgroup = %s\nevents = %s\n' "$cgroup" "$FUTEX")
	start_pushing
	eventually answered 200
	stop_daemon KILL
	sleep 2
	restart_daemon
	eventually answered 200 3
	echo 'enabled = no' >>tracectld.conf
	tracectl reload
	eventually is_caught_up ticks
	first=$(rows ticks length)
	equal "$(stored_records)" "$first"
	tracectl rm ticks
	tracectl start --name ticks --pid "$ticker" --events "$FUTEX"
	sleep 0.3
	tracectl stop ticks
	eventually is_caught_up ticks
	equal "$(stored_records)" $((first + $(rows ticks length)))
	check_repeats
}

# bats test_tags=root,timing,slow
@test "a profile that is refused for good is logged and counted, and holds up no other; wrong settings lose none" {
	start_store
	echo off_cpu >store/refused
	printf '%s\n' 401 401 proxy >store/script
	start_ticks --events off-cpu
	start_pushing
	eventually answered 200 2
	tracectl stop ticks
	eventually is_caught_up ticks
	equal "$(stored_records)" "$(rows ticks length --event "$FUTEX")"
	equal "$(metric 'push_records_total{push="ticks",result="taken"}')" "$(stored_records)"
	equal "$(metric 'push_records_total{push="ticks",result="refused"}')" "$(rows ticks length --event off-cpu)"
	equal "$(metric 'push_profiles_total{push="ticks",result="refused"}')" "$(grep -c 'refused for good: .* 400, .*not this one' agent.log)"
	equal "$(grep -c '401, ' agent.log) $(grep -c '400, with a web page; check the URL' agent.log)" '1 1'
}

# bats test_tags=root,timing
@test "a window that the server never takes is skipped once it is too old" {
	start_store
	printf '503\n%.0s' {1..20} >store/script
	start_ticks
	start_pushing 'catch-up = 2s'
	eventually grep -q 'skipped .* did not take within --catch-up' agent.log
	eventually metric_reaches 'push_skipped_seconds_total{push="ticks"}' 0.5
	metric_reaches 'push_records_total{push="ticks",result="expired"}' 1
	lacks "$(cat agent.log)" 'goes on'
}

# bats test_tags=root,timing,slow
@test "a series past its rate limit holds up no other, in later windows or after a restart, and each arrives once" {
	start_store
	echo off_cpu >store/limited
	start_ticks --events off-cpu
	start_pushing
	eventually answered 200 2
	stop_agent
	tracectl stop ticks
	fails 1 'after 1 of 2 profiles, with [0-9,]+ records left: .* 429' tracectl push ticks --url "$url" --label session=once --retry-for 1
	equal "$(stored 'map(select(.labels.session == "once") | .totals.samples)')" "[$(rows ticks length --event "$FUTEX")]"
	sed -i '/"session": "once"/d' store/profiles
	start_pushing
	eventually jq -es "map(.totals.samples) | add == $(rows ticks length --event "$FUTEX")" store/profiles
	between "$(metric 'push_backlog_seconds{push="ticks"}')" 2 1e9
	rm store/limited
	eventually is_caught_up ticks
	equal "$(stored_records)" "$(rows ticks length)"
	equal "$(stored 'map(select(.labels.__name__ == "off_cpu") | .unix_ms) | . == sort')" true
	equal "$(echo queue/*)" 'queue/ticks.json queue/ticks.lock'
}

# bats test_tags=root,timing
@test "a stop waits for the answer that is under way, so that nothing is sent twice" {
	start_store
	echo late >store/script
	start_ticks
	start_pushing
	eventually test -s store/profiles
	stop_agent
	tracectl stop ticks
	start_pushing
	eventually is_caught_up ticks
	equal "$(stored_records)" "$(rows ticks length)"
}

# bats test_tags=root
@test "a window that an earlier release left half sent is finished, and the push goes on behind it" {
	start_store
	start_ticks
	eventually listed ticks '.duration_ns > 3e8'
	tracectl stop ticks
	echo 'main;work 5' >a.folded
	tracectl push a.folded --url "$url"
	profile=store/$(stored '.[0].id').pb.gz
	: >store/profiles
	mkdir queue
	for name in sent waiting; do
		printf '{"labels":{"__name__":"%s"},"unix_ns":%d,"records":5,"raw_size":200,"size":%d}\n' "$name" "$(date +%s%N)" "$(wc -c <"$profile")"
		cat "$profile"
	done >queue/ticks.window
	printf '{"created_unix_us": %d, "pushed_ns": 0, "window_end_ns": 200000000, "done_count": 1}' "$(listed ticks .created_unix_us)" >queue/ticks.json
	start_pushing
	eventually is_caught_up ticks
	equal "$(stored '.[0].labels.__name__') $(stored_records)" "waiting $((5 + $(rows ticks length --time-start 0.2)))"
}

# bats test_tags=root,timing
@test "a full state folder, a pause and a changed interval lose and repeat nothing" {
	start_store
	start_ticks
	mkdir queue
	mount -t tmpfs -o size=256k none queue
	remove_at_end "$PWD/queue"
	start_pushing
	eventually answered 200
	eventually sh -c 'head -c 256k /dev/zero >>queue/filler; grep -q "state folder queue: .*No space left" agent.log'
	tracectl pause --session ticks
	rm queue/filler
	eventually grep -q 'goes on' agent.log
	stop_agent
	tracectl resume --session ticks
	interval=1.7s start_pushing
	tracectl stop ticks
	eventually is_caught_up ticks
	equal "$(stored_records)" "$(rows ticks length)"
	check_repeats
}

# bats test_tags=root,timing
@test "what has grown too old, or has rolled off, is skipped, logged and counted" {
	start_store
	start_ticks
	start_pushing 'catch-up = 2s'
	eventually answered 200
	stop_agent
	sleep 4
	start_pushing 'catch-up = 2s'
	eventually metric_reaches 'push_skipped_seconds_total{push="ticks"}' 1
	matches "$(cat agent.log)" 'skipped .* older than --catch-up'
	stop_agent
	tracectl stop ticks
	tracectl rm ticks
	tracectl start --name ticks --pid "$ticker" --events "$FUTEX" --max-age 1s
	start_pushing
	eventually jq -e ".created_unix_us == $(listed ticks .created_unix_us)" queue/ticks.json
	stop_agent
	eventually listed ticks ".oldest_ns > $(jq '[.pushed_ns, .window_end_ns] | max' queue/ticks.json)"
	start_pushing
	eventually grep -q 'skipped .* rolled off' agent.log
}

# bats test_tags=root,timing
@test "--follow ends with the session, goes on where it was, and only one runs at a time" {
	start_store
	start_ticks
	follow=(tracectl push ticks --url "$url" --follow --interval 1s --state-dir queue)
	background "${follow[@]}"
	agent=$last
	eventually answered 200
	fails 1 'another agent already does the push' "${follow[@]}"
	stop_agent
	tracectl stop ticks
	"${follow[@]}"
	equal "$(stored_records)" "$(rows ticks length)"
	count=$(wc -l <store/profiles)
	"${follow[@]}" --no-inline
	equal "$(wc -l <store/profiles)" "$count"
	fails 2 "no field 'nothing'" "${follow[@]}" --where 'nothing == 1'
	fails 1 "no event 'nothing'" "${follow[@]}" --event nothing
	echo '{' | tee queue/*.json
	fails 1 'json is damaged; remove' "${follow[@]}"
}

# bats test_tags=root,timing
@test "--follow waits for a session, and fails if that is removed before its end is pushed" {
	start_store
	start_daemon
	start_ticker 2000
	background tracectl push ticks --url "$url" --follow --interval 20m --state-dir queue 2>agent.log
	agent=$last
	eventually grep -q "no session 'ticks'" agent.log
	tracectl start --name ticks --pid "$ticker" --events "$FUTEX"
	eventually grep -q 'goes on' agent.log
	kill -STOP "$agent"
	tracectl stop ticks
	tracectl rm ticks
	kill -CONT "$agent"
	finish "$agent"
	equal "$status" 1
	matches "$(cat agent.log)" "'ticks' was removed before its end was pushed"
}

@test "the configuration reads the same however it was saved, and a mistake is named by its line" {
	printf '[serve]\nsession = a, b\n[push main]\nsession = a\nurl = http://localhost:4040\nlabel = x=Y\ninterval = 1m\nno-inline = yes\n' >agent.conf
	run tracectl serve --config agent.conf --check-config
	equal "$(jq -c '[.serve.url, .serve.sessions, (.pushes.main | .session, .labels.x, .interval_ns, .view.no_inline)]' <<<"$output")" \
		'["http://127.0.0.1:6161",["a","b"],"a","Y",60000000000,true]'
	printf '\xef\xbb\xbf[ Serve ]\r\n\r\n  SESSION=a,b\r\n[PUSH Main]\r\nSession = a # which\r\nURL = "HTTP://localhost:4040/"\r\nLabel = x = Y\r\ninterval = 5s\r\nNo_Inline = On' >agent.conf
	mkdir agent.d
	printf '[push main]\ninterval = 60\n' >agent.d/slow.conf
	equal "$("$TRACECTL_BUILD/tracectl-agent" --config agent.conf --check-config)" "$output"
	rm -r agent.d
	refused() {
		printf '%b' "$2" >agent.conf
		fails 1 "agent.conf$1" tracectl push --config agent.conf
	}
	refused ":2: sesion: .*did you mean 'session'" '[serve]\nsesion = a\n'
	refused ':3: --listen: .*bearer token' '[serve]\nsession = a\nlisten = 0.0.0.0:0\n'
	refused ':3: --interval: ' '[push a]\nurl = http://localhost\ninterval = soon\n'
	refused ':2: cannot .* /no/such' '[serve]\ntoken-file = /no/such\n'
	refused ':1: --url is missing' '[push a]\n'
	refused ':1: a heading is \[serve\] or \[push NAME\]' '[push]\n'
	refused ':1: .*cannot name a push' '[push ../a]\n'
	refused ' gives the agent nothing to do' '# nothing\n'
	tracectl serve --config "$BATS_TEST_DIRNAME/../../conf/agent.conf" --check-config
}

# bats test_tags=root,timing
@test "system calls that cross windows keep all their time, under their own stack" {
	start_daemon
	start_store
	hold /usr/bin/python3 -c 'import time; print("ready", flush=True); input(); [time.sleep(length) for length in (0.7, 2.2, 0.1)]'
	tracectl start --name ticks --pid "$held" --events 'syscalls:sys_e*_clock_nanosleep'
	start_pushing
	release
	tracectl stop ticks
	eventually is_caught_up ticks
	equal "$(stored_records)" 6
	equal "$(stored 'map(.totals.delay // 0) | add')" "$(rows ticks 'map(.duration_ns) | add' --event sys_enter_clock_nanosleep)"
	mapfile -t profiles < <(stored '.[] | select(.totals.delay) | "store/\(.id).pb.gz"')
	matches "$(pprof -top -sample_index delay "${profiles[@]}")" '100% +[_a-z]*clock_nanosleep'
}

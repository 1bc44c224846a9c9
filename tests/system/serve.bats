#!/usr/bin/env bats
# The agent's HTTP server, with pprof, Prometheus and curl as its clients.
# shellcheck source=agent.bash
source "$BATS_TEST_DIRNAME/agent.bash"

serve() {
	start_agent tracectl serve --listen 127.0.0.1:0 "$@"
}

crowd() {
	/usr/bin/python3 -B "$BATS_TEST_DIRNAME/../viewers/crowd.py" "${site##*:}" "$@"
}

# Usage: refuses STATUS PATTERN PATH [CURL-OPTION]...
refuses() {
	run curl -sS --include "$site$3" "${@:4}"
	matches "$output" "^HTTP/1.1 $1 "
	matches "$output" 'Content-Type: text/plain'
	matches "$output" 'X-Go-Pprof: 1'
	matches "${lines[-1]}" "$2"
}

# bats test_tags=root,quiet,slow
@test "go tool pprof shows the next seconds of a running workload, and of nothing earlier" {
	start_daemon
	hold sh -c 'futex_storm 1000; echo ready; read -r _; futex_storm 200000; touch changed; exec cpu_split 600000'
	tracectl start --name work --pid "$held"
	serve --session work
	echo >&"$gate"
	eventually test -e changed
	run pprof -top -cum "$site/debug/pprof/profile?seconds=2"
	matches "$output" 'Type: cpu.*Duration: 2s,'
	matches "$output" ' heavy.* mix'
	lacks "$output" hot_path
	matches "$(pprof -top -cum "$site/debug/pprof/profile?last=1h" 2>&1)" hot_path
	stop_agent
}

# bats test_tags=root,timing
@test "since, until and last give the past that fetch gives, and a finished session is given whole" {
	start_ticks
	since=$(when "$(now_ms)")
	sleep 0.5
	until=$(when "$(now_ms)")
	serve --session ticks
	curl -fsS -G "$site/debug/pprof/ticks" --data-urlencode "since=$since" --data-urlencode "until=$until" -o part.pb.gz
	equal "$(pprof_total 0 part.pb.gz)" "$(rows ticks length --since "$since" --until "$until")"
	tracectl stop ticks
	equal "$(pprof_total 0 "$site/debug/pprof/ticks?last=300ms")" "$(rows ticks length --last 300ms)"
	equal "$(pprof_total 0 "$site/debug/pprof/profile")" "$(rows ticks length)"
	refuses 409 "session 'ticks' is not running" '/debug/pprof/profile?seconds=1'
}

# bats test_tags=root
@test "a name is a published session or one of its events, and one without records gives an empty profile" {
	start_ticks --events syscalls:sys_enter_mount
	tracectl start --name waits --pid "$ticker" --events off-cpu
	serve --session ticks --session waits
	matches "$(curl -fsS "$site/debug/pprof/")" "profile.session ticks.*$FUTEX.*waits.running.*off-cpu"
	matches "$(pprof -top "$site/debug/pprof/waits?seconds=1" 2>&1)" 'Type: delay'
	matches "$(pprof -top "$site/debug/pprof/off-cpu?last=1s" 2>&1)" 'Type: delay'
	run pprof -raw "$site/debug/pprof/sys_enter_futex?last=1s"
	matches "$output" "syscalls_sys_enter_futex/count.* tick "
	lacks "$output" mount
	run pprof -raw "$site/debug/pprof/profile?seconds=0.2&event=sys_enter_mount"
	matches "$output" 'sys_enter_mount/count[^0-9]*Locations'
}

# bats test_tags=root
@test "sample types have the names of Go's CPU profile, and none that Pyroscope or Parca refuse; files keep theirs" {
	start_daemon
	hold sh -c 'echo ready; read -r _; cpu_split 200; futex_storm 100; sleep 0.1'
	tracectl start --name work --pid "$held" --events "off-cpu,cpu-clock,$FUTEX"
	release
	tracectl stop work
	serve --session work
	matches "$(pprof -raw "$site/debug/pprof/profile?event=cpu-clock")" $'PeriodType: cpu nanoseconds\n.*\nsamples/count cpu/nanoseconds(.dflt.)?\n'
	curl -fsS "$site/debug/pprof/profile" -o served.pb.gz
	matches "$(pprof -raw served.pb.gz)" 'PeriodType: cpu nanoseconds'
	equal "$(pprof -raw served.pb.gz | sed -n '/^Samples:/ { n; s/\[dflt]//; p }' | xargs -n 1 | sort | xargs)" \
		'cpu/nanoseconds delay/nanoseconds off_cpu/count samples/count syscalls_sys_enter_futex/count wall/nanoseconds'
	tracectl fetch work -o file.pb.gz
	equal "$(pprof_total samples served.pb.gz) $(pprof_total off_cpu served.pb.gz)" "$(pprof_total cpu-clock file.pb.gz) $(pprof_total off-cpu file.pb.gz)"
}

# bats test_tags=root
@test "errors name their cause as text that pprof shows, and nothing can be changed or seen unpublished" {
	start_ticks
	tracectl start --name secret --pid "$ticker" --events off-cpu
	serve --session ticks,later
	matches "$(cat agent.log)" "warning: there is no session 'later'"
	run pprof -top "$site/debug/pprof/profile?seconds=many"
	matches "$output" '400 Bad Request - seconds must be a number'
	for name in secret off-cpu last nothing ..%2Fsecret; do
		refuses 404 '^no session or event .* is published' "/debug/pprof/$name?last=1s"
	done
	lacks "$(curl -sS "$site/metrics" "$site/debug/pprof/" "$site/debug/pprof/later")" 'secret|off-cpu'
	refuses 404 "no session 'later'" /debug/pprof/later
	refuses 404 'no such page' /
	refuses 404 "no event 'cpu-clock'" '/debug/pprof/ticks?last=1s&event=cpu-clock'
	refuses 404 'nothing of that time' '/debug/pprof/ticks?until=-1h'
	refuses 400 'at most 3600' '/debug/pprof/ticks?seconds=3601'
	refuses 400 'above 0' '/debug/pprof/ticks?seconds=0'
	refuses 400 "no parameter 'second'" '/debug/pprof/ticks?second=1'
	refuses 400 'one or the other' '/debug/pprof/ticks?seconds=1&last=1s'
	refuses 400 "'noon.x1b.xff' is not a time" '/debug/pprof/ticks?since=noon%1b%ff'
	refuses 405 'only answers GET' /debug/pprof/ticks -X DELETE
	refuses 405 'only answers GET' /debug/pprof/ticks -d x
	equal "$(listed ticks .state)" running
	stop_daemon
	refuses 503 'no daemon' /debug/pprof/ticks
	equal "$(metric daemon_up)" 0
}

# bats test_tags=root
@test "it listens on IPv6 loopback without a token, and answers HEAD" {
	grep -q '^0*1 .* lo$' /proc/net/if_inet6 || skip "loopback has no IPv6"
	start_ticks
	start_agent tracectl serve --listen '[::1]:0' --session ticks
	matches "$site" '^http://\[::1]:'
	matches "$(curl -fsS --head "$site/debug/pprof/profile?last=1s")" '^HTTP/1.1 200 .*Content-Length: [1-9]'
}

# bats test_tags=root,timing
@test "the next seconds are not taken from a later session of the same name" {
	start_ticks
	serve --session ticks
	replace_while_asking() {
		background curl -sS "$site/debug/pprof/profile?seconds=2" -o answer
		sleep 0.2
		tracectl stop ticks
		tracectl rm ticks
		tracectl start --name ticks --pid "$ticker" --events "$FUTEX"
		finish "$last"
		grep -q "another session has taken the name 'ticks'" answer
	}
	# On a busy machine, the request may miss the moment.
	replace_while_asking || replace_while_asking || replace_while_asking || replace_while_asking
}

@test "beyond loopback it demands a token, however the file was saved, and speaks TLS" {
	for address in 0.0.0.0:0 '[::]:0' 192.0.2.1:80; do
		fails 2 'needs a bearer token' tracectl serve --session ticks --listen "$address"
	done
	printf '\xef\xbb\xbf s3cret \r\n\r\n' >token
	make_certificate server IP:127.0.0.1
	make_certificate other IP:127.0.0.1
	serve --session ticks --token-file token --tls-cert server.crt --tls-key server.key
	matches "$site" ^https://127.0.0.1:
	for header in 'X-None: 1' 'Authorization: Bearer s3cre' 'Authorization: Bearer s3crets3cret' 'Authorization: Bearer ' 'Authorization: s3cret'; do
		refuses 401 'token is missing or wrong' /metrics --http1.1 --cacert server.crt -H "$header"
	done
	matches "$(curl -fsS --cacert server.crt -H 'authorization: bearer s3cret' "$site/metrics")" daemon_up
	fails 1 'belong together' tracectl serve --listen 0 --session s --tls-cert server.crt --tls-key other.key
	fails 2 'go together' tracectl serve --session s --tls-cert server.crt
	fails 2 'is empty' tracectl serve --session s --token-file <(echo)
	fails 2 'on one line' tracectl serve --session s --token-file <(printf 'a\nb\n')
	fails 1 'Address already in use' tracectl serve --session s --listen "${site##*:}"
	fails 2 'is no address' tracectl serve --session s --listen localhost
	fails 2 'give --session' tracectl serve
	fails 2 "'last' would be" tracectl serve --session last
}

# bats test_tags=root,slow
@test "Prometheus scrapes metrics that promtool passes, and they are the daemon's figures" {
	start_ticks
	serve --session ticks,later
	curl -fsS "$site/debug/pprof/profile?seconds=0.3" -o /dev/null
	equal "$(metric 'session_state{session="ticks",state="running"}')" 1
	tracectl stop ticks
	curl -fsS "$site/metrics" >page
	equal "$(promtool check metrics <page 2>&1)" ''
	printf 'scrape_configs: [{job_name: agent, scrape_interval: 1s, static_configs: [{targets: ["%s"]}]}]\n' "${site#*//}" >prometheus.yml
	background prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:0 2>prometheus.log
	eventually grep -q 'Listening on' prometheus.log
	server=http://$(sed -n 's/.*Listening on" address=//p' prometheus.log)
	query() {
		promtool query instant --format json "$server" "$1" | jq -er '.[0].value[1]'
	}
	eventually query up
	equal "$(query up)" 1
	equal "$(query 'tracectl_session_records_total{session="ticks"}')" "$(rows ticks length)"
	equal "$(query "tracectl_session_kept_records{event=\"$FUTEX\"}")" "$(rows ticks length)"
	equal "$(query 'tracectl_session_spool_bytes{session="ticks"}')" "$(cat "$STATE"/sessions/ticks/*.segment | wc -c)"
	equal "$(query 'tracectl_session_lost_records{session="ticks"}')" 0
	equal "$(query 'sum(tracectl_session_state{session="ticks", state="finished"} or tracectl_session_state{session="later", state="absent"})')" 2
	equal "$(query 'tracectl_conversion_duration_seconds_count{purpose="pull"}')" 1
}

# bats test_tags=root,timing
@test "50 clients are served beside slow ones, those past a limit are refused, and the capture loses nothing" {
	start_ticks --stacks none
	serve --session ticks
	background crowd 10 trickle >trickling
	trickling=$last
	background crowd 10 silent >mute
	silent=$last
	equal "$(crowd 50 get '/debug/pprof/profile?seconds=1' | grep -c '^200 ')" 50
	equal "$(pprof -top answer.* 2>&1 | grep -c 'Duration: 50s')" 1
	refuses 413 'no body' /metrics -X GET -H 'Content-Length: 99999999999' -d x
	long=$(head -c 40000 /dev/zero | tr '\0' a)
	equal "$(curl -s -o /dev/null -w '%{http_code}' "$site/$long")" 414
	equal "$(curl -s -o /dev/null -w '%{http_code}' "$site/metrics" -H "X-Long: $long")" 431
	finish "$trickling"
	finish "$silent"
	equal "$(cat trickling mute | awk '$1 == "closed" && $2 >= 9' | wc -l)" 20
	# These wait until the agent stops.
	background crowd 70 get '/debug/pprof/profile?seconds=3600' >waiting
	waiting=$last
	eventually metric_reaches 'http_responses_total{code="503"}' 6
	equal "$(metric 'http_responses_total{code="503"}')" 6
	refuses 503 'at most 64 profiles' '/debug/pprof/profile?last=1s'
	stop_agent
	finish "$waiting"
	tracectl stop ticks
	equal "$(fact ticks .lost) $(ticks ticks | cut -d ' ' -f 2)" '0 0'
}

# bats test_tags=root
@test "a client that hangs up frees its place, and one address has at most 128 connections" {
	start_ticks
	serve --session ticks
	run curl -sS --max-time 0.5 "$site/debug/pprof/profile?seconds=3600"
	eventually metric_reaches 'http_responses_total{code="503"}' 1
	equal "$(metric 'conversion_duration_seconds_count{purpose="pull"}')" 0
	background crowd 140 silent >mute
	silent=$last
	is_full() {
		local threads=("/proc/$agent/task"/*)
		((${#threads[@]} >= 130)) && ! curl -s "$site/metrics"
	}
	eventually is_full
	stop_agent
	finish "$silent"
	equal "$(grep -c ^closed mute)" 140
}

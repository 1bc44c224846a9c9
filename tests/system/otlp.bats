#!/usr/bin/env bats
# OTLP profiles as files and pushed. OpenTelemetry's own classes decode them, and tests/oracles/otlp.py checks the
# dictionary's rules on every message.
# shellcheck source=pushing.bash
source "$BATS_TEST_DIRNAME/pushing.bash"

use_opentelemetry() {
	python=$BATS_TEST_DIRNAME/../../build/opentelemetry/bin/python3
	[[ -x $python ]] || skip "OpenTelemetry's classes are absent; ./bootstrap deps installs them where micromamba is on the path"
}

start_receiver() {
	start_stand_in "$python" otlp_receiver.py "$@"
}

# Writes the file's profiles to decoded.jsonl.
decode() {
	"$python" -B "$BATS_TEST_DIRNAME/../oracles/otlp.py" "$1" >decoded.jsonl
}

decoded() {
	jq -crs "$1" decoded.jsonl
}

# Usage: total_of TYPE [FILE]
total_of() {
	jq -s --arg type "$1" 'map(select(.type == $type) | .total) | add // 0' "${2:-store/profiles}"
}

# shellcheck disable=SC2016 # The variables are jq's.
# bats test_tags=root
@test "a file's totals are pprof's, and it names processes, threads, binaries and kinds of frame" {
	use_opentelemetry
	tracectl record --events "cpu-clock,off-cpu,$FUTEX" -o run.otlp -o run.pb.gz -o run.tracectl -- sh -c 'cpu_split 300; futex_storm 1000; sleep 0.1'
	decode run.otlp
	equal "$(decoded 'map("\(.type):\(.period_type)") | unique | join(" ")')" \
		'off_cpu/nanoseconds:/ off_cpu_count/count:/ samples/count:cpu/nanoseconds syscalls_sys_enter_futex/count:/'
	equal "$(total_of samples/count decoded.jsonl)" "$(pprof_total cpu-clock run.pb.gz)"
	equal "$(decoded 'map(.total * .period) | add')" "$(pprof_total cpu run.pb.gz)"
	equal "$(total_of off_cpu/nanoseconds decoded.jsonl)" "$(pprof_total delay run.pb.gz)"
	equal "$(total_of off_cpu_count/count decoded.jsonl)" "$(pprof_total off-cpu run.pb.gz)"
	equal "$(total_of syscalls_sys_enter_futex/count decoded.jsonl)" "$(pprof_total "$FUTEX" run.pb.gz)"
	program=$(realpath "$(command -v cpu_split)")
	equal "$(decoded '[.[] | .resource as $process | .samples[] | select(any(.frames[]; .name == "heavy")) |
		[$process["process.pid", "process.executable.name", "process.executable.path"], .["thread.id", "thread.name"]]] | unique')" \
		"$(rows run.tracectl "map(select(.stack | index(\"heavy\")) | [.pid, \"cpu_split\", \"$program\", .tid, .comm]) | unique")"
	equal "$(decoded '[.[].samples[].frames[] | select(.name == "heavy") | [.module, .["process.executable.build_id.gnu", "profile.frame.type"]]] | unique')" \
		"[[\"$program\",\"$(build_id "$program")\",\"native\"]]"
	equal "$(decoded '[.[].samples[].frames[] | select(.name | test("^(__)?schedule$")) | .["profile.frame.type"]] | unique')" '["kernel"]'
	equal "$(decoded '[.[] | select(.type == "samples/count") | .samples[] | range(.value) as $_ | [.["cpu.logical_number"], (.frames | map(.name))]] | sort')" \
		"$(rows run.tracectl 'map([.cpu, .stack]) | sort' --event cpu-clock)"
	equal "$(decoded 'map(.unix_ms / 1000 | floor) | unique | .[]')" "$(date -d "$(fact run.tracectl .start_time)" +%s)"
	tracectl convert run.tracectl --event "$FUTEX" --where 'op == 129' --group-by op --weight val -o val.otlp
	decode val.otlp
	equal "$(total_of val_total/count decoded.jsonl) $(decoded '[.[].samples[].op] | unique | length')" \
		"$(rows run.tracectl 'map(.fields.val) | add' --event "$FUTEX" --where 'op == 129') 1"
}

@test "folded stacks keep their counts, innermost first, and names that clean to the same text share an entry" {
	use_opentelemetry
	printf 'main;a\xff 3\nmain;a\\xff 4\nmain;b;c 5\n' >a.folded
	tracectl convert a.folded --format otlp -o - >a.otlp
	decode a.otlp
	equal "$(decoded 'map([.resource, .unix_ms, (.samples | map([.value, .frames[].name]) | sort)])')" \
		'[[{"service.name":"a.folded"},0,[[5,"c","b","main"],[7,"a\\xff","main"]]]]'
	fails 1 'its format is not known' tracectl top a.otlp
}

@test "a Go program's heap profile keeps its types and their totals" {
	use_opentelemetry
	printf 'package main\nimport ("os"; "runtime"; "runtime/pprof")\nvar kept []byte\n%s\n' \
		'func main() { kept = make([]byte, 10<<20); runtime.GC(); runtime.GC(); pprof.WriteHeapProfile(os.Stdout) }' >heap.go
	HOME=$PWD GOCACHE=$TRACECTL_BUILD/tests/go-cache go run heap.go >heap.pb.gz
	tracectl convert heap.pb.gz -o heap.otlp
	decode heap.otlp
	between "$(total_of inuse_space/bytes decoded.jsonl)" $((10 << 20)) 1e18
	for type in alloc_objects inuse_objects; do
		equal "$(total_of "$type/count" decoded.jsonl)" "$(pprof_total "$type" heap.pb.gz)"
	done
	for type in alloc_space inuse_space; do
		matches "$(pprof -top -sample_index "$type" -unit B heap.pb.gz)" " of $(total_of "$type/bytes" decoded.jsonl)B total"
	done
}

# bats test_tags=root
@test "a push has a resource for each process, with its service or container and the user's labels" {
	use_opentelemetry
	start_daemon
	start_receiver
	new_cgroup
	id=$(echo container | sha256sum | cut -c 1-64)
	for path in shop.service "pods.slice:cri-containerd:$id" "libpod-conmon-$id.scope"; do
		mkdir "$cgroup/$path"
		remove_at_end "$cgroup/$path"
	done
	tracectl start --name all --cgroup "$cgroup" --events "$FUTEX" --filter 'op == 129'
	(exec_in_cgroup "$cgroup/shop.service" sh -c 'cpu_split 500; futex_storm 100; futex_storm 150; true')
	(exec_in_cgroup "$cgroup/pods.slice:cri-containerd:$id" sh -c 'cpu_split 500; futex_storm 200; true')
	(exec_in_cgroup "$cgroup/libpod-conmon-$id.scope" sh -c 'cpu_split 500; futex_storm 300; true')
	tracectl stop all
	run --separate-stderr tracectl push all --url "$url" --protocol otlp --label cloud.region=north --json
	equal "$(jq -c '.pushed | [.url, .profiles, .records]' <<<"$output")" "[\"$url/v1development/profiles\",4,750]"
	equal "$(stored 'sort_by(.total) | map([.total, .resource["service.name", "container.id"]])')" \
		"[[100,\"shop\",null],[150,\"shop\",null],[200,\"all\",\"$id\"],[300,\"all\",null]]"
	equal "$(stored 'map(.resource | [.["host.name", "tracectl.session", "cloud.region"]]) | unique | .[] | join(" ")')" "$(uname -n) all north"
	equal "$(stored '[map(.id), map(.unix_ms), map(.resource["process.pid"])] | map(unique | length)')" '[4,4,4]'
	: >store/profiles
	tracectl push all --url "$url/v1development/profiles/" --label service.name=a,host=b
	equal "$(stored 'map([.resource["service.name", "host.name"]]) | unique')" '[["a","b"]]'
}

@test "a large source is pushed in parts, with the secrets of any push" {
	use_opentelemetry
	echo s3cret >token
	start_receiver --demand 'Authorization: Bearer s3cret' --demand 'X-Scope-OrgID: team-a'
	awk 'BEGIN { for (line = 0; line < 17000; line++) printf "main;f%d;g%d 3\n", line / 200, line % 200
		for (line = 0; line < 1500; line++) printf "main;%02000d 1\n", line }' >many.folded
	fails 1 '401, with the reason: who are you; check the credentials' tracectl push many.folded --url "$url" --protocol otlp
	tracectl push many.folded --url "$url" --protocol OTLP --token-file token --tenant team-a
	equal "$(stored '[(map(.total) | add), (map(.samples) | max <= 16000), (map(.raw_size) | max < 2097152)]')" '[52500,true,true]'
	fails 2 'path of the protocol otlp, but --protocol is pyroscope' tracectl push many.folded --url "$url/v1development/profiles" --protocol pyroscope
	fails 2 "'grpc' is not one of pyroscope, otlp" tracectl push many.folded --url "$url" --protocol grpc
	fails 2 "'a.b=c' is not NAME=VALUE" tracectl push many.folded --url "$url" --label a.b=c
}

# bats test_tags=timing
@test "only what OTLP allows is sent again; a rejection is counted, and a warning is shown" {
	use_opentelemetry
	echo 'main;work 5' >a.folded
	start_receiver
	push=(tracectl push a.folded --url "$url" --protocol otlp --retry-for 1m)
	printf '%s\n' 502 504 >store/script
	"${push[@]}"
	printf '%s\n' 429 warn >store/script
	run --separate-stderr "${push[@]}"
	matches "$status $stderr" '^0 .*warning: .* took the profiles, but: this version ends soon'
	equal "$(jq -cs '[map(.status), .[4].time - .[3].time >= 2]' store/answers) $(stored 'map(.total)')" '[[502,504,200,429,200],true] [5,5]'
	: >store/answers
	for code in 400 500; do
		echo "$code" >store/script
		fails 1 "5 of 5 records were refused: .* $code, with the reason: as the script says$" "${push[@]}"
	done
	stored '.[0].type | split("/")[0]' >store/refused
	fails 1 '5 of 5 records were refused: .* 200 but rejected profiles, with the reason: not this one' "${push[@]}"
	echo page >store/script
	fails 1 '200, with a web page; check the URL' "${push[@]}"
	equal "$(jq -cs 'map(.status)' store/answers) $(stored length)" '[400,500,200,200] 2'
}

# bats test_tags=root,timing
@test "a partial success is not sent again, and the records that it leaves in doubt are counted" {
	use_opentelemetry
	start_receiver
	echo off_cpu_count >store/refused
	start_ticks --events off-cpu
	start_pushing 'protocol = otlp'
	eventually answered 200 2
	tracectl stop ticks
	eventually is_caught_up ticks
	equal "$(total_of off_cpu/nanoseconds)" "$(rows ticks 'map(.duration_ns) | add' --event off-cpu)"
	equal "$(metric 'push_records_total{push="ticks",result="taken"}')" "$(rows ticks length --event "$FUTEX")"
	equal "$(metric 'push_records_total{push="ticks",result="uncertain"}')" "$(rows ticks length --event off-cpu)"
	equal "$(metric 'push_profiles_total{push="ticks",result="taken"}')" "$(stored length)"
	equal "$(metric 'push_profiles_total{push="ticks",result="refused"}')" "$(grep -c 'dropped up to .* 1 of 2 profiles were rejected' agent.log)"
}

# bats test_tags=root,timing,slow
@test "through an outage, a busy receiver, a lost answer and a SIGKILL, a session arrives whole" {
	use_opentelemetry
	start_receiver
	start_ticks --events cpu-clock,off-cpu
	start_pushing 'protocol = otlp'
	eventually answered 200
	stop_store
	eventually metric_reaches 'push_retries_total{push="ticks"}' 1
	start_receiver --port "${url##*:}"
	order 503 hold
	eventually answered '"hold"'
	kill -KILL "$agent"
	finish "$agent"
	start_pushing 'protocol = otlp'
	tracectl stop ticks
	eventually is_caught_up ticks
	equal "$(stored 'length > (unique | length)')" true
	remove_repeats
	equal "$(stored 'map(.id) | length == (unique | length)')" true
	tracectl fetch ticks -o ticks.pb.gz
	equal "$(total_of samples/count) $(total_of off_cpu/nanoseconds) $(total_of syscalls_sys_enter_futex/count)" \
		"$(pprof_total cpu-clock ticks.pb.gz) $(pprof_total delay ticks.pb.gz) $(pprof_total "$FUTEX" ticks.pb.gz)"
}

# bats test_tags=root,timing
@test "what waits for Pyroscope when the protocol is changed goes to the receiver" {
	use_opentelemetry
	start_receiver
	start_ticks
	start_pushing
	eventually answered 404
	stop_agent
	tracectl stop ticks
	start_pushing 'protocol = otlp'
	eventually is_caught_up ticks
	equal "$(total_of syscalls_sys_enter_futex/count)" "$(rows ticks length)"
}

#!/usr/bin/env bats
# call: probes, strings of probes' arguments, lists of probes, and whom probes touch.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

prepare_file() {
	compile_once "$BATS_FILE_TMPDIR/timed" timed.cc g++ -O2 -g -pthread
}

# Usage: time_calls FUNCTION CASE [OPTION]...; it writes c.tracectl, and what the workload prints to `printed`.
time_calls() {
	tracectl record --events "call:$BATS_FILE_TMPDIR/timed:$1" -o c.tracectl "${@:3}" -- "$BATS_FILE_TMPDIR/timed" "$2" >printed
}

# Prints the byte that a process has at a function's start. Usage: first_byte PID PROGRAM FUNCTION
first_byte() {
	local base offset
	base=$(awk -v path="$2" '$6 == path { sub("-.*", "", $1); print $1; exit }' "/proc/$1/maps")
	offset=$(nm "$2" | awk -v name="$3" '$3 == name { print $1 }')
	dd if="/proc/$1/mem" bs=1 skip=$((16#$base + 16#$offset)) count=1 status=none | od -An -tx1 | tr -d ' '
}

@test "a call is one record with its parameters as they were, its result and its duration" {
	time_calls jump_within sleep
	equal "$(rows c.tracectl 'map(.fields | [.label, .microseconds, .ret])')" '[["nap",1000,-1000],["nap",30000,-30000]]'
	for microseconds in 1000 30000; do
		between "$(rows c.tracectl '.[0].duration_ns' --where "microseconds == $microseconds")" \
			$((microseconds * 1000)) "$(awk -v key=$microseconds '$1 == key { print $2 }' printed)"
	done
	equal "$(tracectl convert c.tracectl --format folded -o - | total ';jump_within ')" "$(rows c.tracectl 'map(.duration_ns) | add')"
	time_calls doze sleep --filter 'duration_ns >= 30000000 && ret < -1000 && label == nap'
	equal "$(rows c.tracectl 'map(.fields.microseconds)')$(fact c.tracectl .filtered)" '[30000]1'
}

@test "recursive calls in several threads each have their own result, and lie within their callers" {
	time_calls fibonacci recurse --stacks none
	equal "$(rows c.tracectl 'group_by(.tid) | map(length)')" '[465,465,465,465]'
	equal "$(rows c.tracectl 'map(.fields | [.number, .ret]) | unique | map(.[1])')" '[0,1,1,2,3,5,8,13,21,34,55,89,144]'
	# shellcheck disable=SC2016 # It is a variable of jq.
	equal "$(rows c.tracectl 'group_by(.tid) | map((.[0].time_ns + .[0].duration_ns) as $last | all(.[1:][]; .time_ns + .duration_ns <= $last)) | unique')" '[true]'
}

@test "a call that ends in a jump into a library lasts until that returns, or is clipped and counted" {
	time_calls jump_out jump 2>said
	equal "$(rows c.tracectl 'map([.fields.microseconds, .fields.ret, .clipped // .duration_ns >= .fields.microseconds * 1000])')" \
		'[[10000,0,true],[20001,0,true],[3000,null,true]]'
	equal "$(rows c.tracectl 'map(.clipped == true)')" '[false,false,true]'
	matches "$(cat said)" 'clipped 1 call at a last jump into another file'
}

@test "a loop back to a function's first instruction is no new call" {
	time_calls count_down loop
	equal "$(rows c.tracectl 'map([.fields.ret, .duration_ns > 0])')" '[[0,true],[0,true],[0,true]]'
}

@test "C++ exceptions pass through a timed function, and the calls that they leave have no duration" {
	time_calls parse throw --events "call:$BATS_FILE_TMPDIR/timed:recover" 2>said
	equal "$(cat printed)" "$("$BATS_FILE_TMPDIR/timed" throw)"
	equal "$(rows c.tracectl 'map([.fields.ret, .duration_ns != null])' --event '*:parse')" \
		"$(jq -nc '[range(1; 31) | if . % 3 == 0 then [null, false] else [2 * ., true] end]')"
	equal "$(rows c.tracectl 'map(.fields.ret)' --event '*:recover')" "$(jq -nc '[range(1; 31) | if . % 3 == 0 then -1 else 2 * . end]')"
	matches "$(cat said)" 'found no end for 10 records'
}

# bats test_tags=slow
@test "Go's calls are timed while stacks grow and goroutines change threads, also when stripped" {
	for flags in '' '-s -w'; do
		HOME=$PWD GOCACHE=$TRACECTL_BUILD/tests/go-cache go build -ldflags "$flags" -o growing "$WORKLOAD_SOURCES/growing.go"
		tracectl record --events call:./growing:main.descend --stacks none -o g.tracectl -- ./growing >printed
		equal "$(cat printed)" 10200
		equal "$(rows g.tracectl '[length, all(.fields.ret == .fields.arg0 * (.fields.arg0 + 1) / 2 and .duration_ns >= 1000000)]')" '[408,true]'
	done
}

@test "a function that never returns is refused, with the way on" {
	fails 125 "'_start': it never returns; uprobe: gives its calls" time_calls _start sleep
	fails 2 "'call:x' is not call:PATH:SYMBOL" tracectl record --events call:x -- true
}

@test "with a command as the target, its children's children are probed, and other processes are not" {
	compile family family
	hold ./family wait
	bystander=$held
	unprobed=$(first_byte "$bystander" "$PWD/family" work)
	export -f first_byte
	tracectl record --events call:./family:work --stacks none -o f.tracectl -- \
		bash -c "first_byte $bystander $PWD/family work >during && ./family 10; true"
	equal "$(cat during)" "$unprobed"
	equal "$(rows f.tracectl 'group_by(.pid) | map(length) | sort')" "$(jq -nc '[range(1; 11) * 5]')"
	equal "$(fact f.tracectl '[.unpaired_calls, .target_warnings]')" '[0,null]'
}

@test "with a pid as the target, the breakpoints are in it alone, and go when the session ends" {
	compile family family
	start_daemon
	hold ./family wait
	unprobed=$(first_byte "$held" "$PWD/family" work)
	tracectl start --name one --events uprobe:./family:work --pid "$held"
	[[ $(first_byte "$held" "$PWD/family" work) != "$unprobed" ]]
	target=$held
	hold ./family wait
	equal "$(first_byte "$held" "$PWD/family" work)" "$unprobed"
	lacks "$(tracectl list-events '*:*')" tracectl_
	tracectl stop one
	is_restored() { [[ $(first_byte "$target" "$PWD/family" work) == "$unprobed" ]]; }
	eventually is_restored
}

@test "under a cgroup, calls are timed too" {
	new_cgroup
	start_daemon
	tracectl start --name all --events "call:$BATS_FILE_TMPDIR/timed:recover" --cgroup "$cgroup"
	(exec_in_cgroup "$cgroup" "$BATS_FILE_TMPDIR/timed" throw)
	"$BATS_FILE_TMPDIR/timed" throw
	tracectl stop all
	equal "$(rows all '[length, (map(.fields.ret) | add)]')" '[30,590]'
}

@test "an argument that is asked for as a string is read as one" {
	compile family family
	tracectl record --events usdt:./family:family:born:arg1=string -o u.tracectl -- ./family 2
	equal "$(rows u.tracectl 'map([.event, .fields.arg0, .fields.arg1]) | sort')" \
		'[["usdt:./family:family:born",1,"child 1"],["usdt:./family:family:born",2,"child 2"]]'
	strip --strip-debug family
	tracectl record --events call:./family:announce:ARG1=String -o c.tracectl -- ./family 1
	equal "$(rows c.tracectl '.[0].fields.arg1')" 'child 1'
	fails 2 "no field 'arg7' to read as a string; it has arg0, arg1" tracectl record --events usdt:./family:family:born:arg7=string -- true
}

@test "list-events PATH has the probes that readelf and nm find, by names that can be captured" {
	compile family family
	tracectl list-events ./family >listed
	equal "$(sed -n 's,^usdt:./family:,,p' listed)" "$(readelf --notes family | awk '/Provider:/ { provider = $2 } /Name:/ { print provider ":" $2 }' | sort -u)"
	equal "$(sed -n 's,^uprobe:./family:,,p' listed | grep -x 'work\|announce\|main')" "$(nm family | grep -ox '.* T \(work\|announce\|main\)' | cut -d ' ' -f 3)"
	equal "$(PATH=$PWD:$PATH tracectl list-events family 'wo*' --json | jq -cS .)" '[{"kind":"uprobe","name":"uprobe:family:work"}]'
	name=$(tracectl list-events "$BATS_FILE_TMPDIR/timed" '*recurse_in_threads*_M_run*')
	tracectl record --events "$name" -o c.tracectl -- "$BATS_FILE_TMPDIR/timed" recurse
	equal "$(fact c.tracectl .records)" 4
	fails 1 "has no probe that matches 'absent'" tracectl list-events ./family absent
	fails 1 'not an ELF file' tracectl list-events ./listed
}

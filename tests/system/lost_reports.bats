#!/usr/bin/env bats
# When reports of mappings, execs and forks are lost, a frame has its right name or none.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

has_waited() {
	(($(grep -c ready held.out) >= $1))
}

is_stopped() {
	! grep -h ^State: "/proc/$daemon"/task/*/status | grep -v stopped
}

# Captures a case of the reloader, and stops the daemon from the case's first wait to its second. With ENDS_UNSEEN set,
# the case also ends before the daemon goes on.
capture_with_loss() {
	start_daemon
	hold sh -c 'echo ready; read -r line; exec "$@"' - "$@"
	tracectl start --events "$FUTEX" --stacks dwarf --pid "$held"
	echo >&"$gate"
	eventually has_waited 2
	tracectl info last >/dev/null
	kill -STOP "$daemon"
	eventually is_stopped
	echo >&"$gate"
	eventually has_waited 3
	[[ -z $ENDS_UNSEEN ]] || release
	kill -CONT "$daemon"
	tracectl info last >/dev/null
	[[ -n $ENDS_UNSEEN ]] || release
	tracectl stop
	between "$(fact last .lost_process_changes)" 1 100000
}

# Each marker as its number, its thread, and the function that made it.
brief() {
	rows "${1:-last}" 'map(select(.fields.op == 1 and .fields.val < 1000) |
		"\(.fields.val) \(.comm) \(.stack - ["marker", "syscall"] | first)") | join(",")' "${@:2}"
}

make_plugins() {
	compile reloader reloader -fno-omit-frame-pointer
	compile one.so plugin -shared -fPIC -fno-omit-frame-pointer -DNAME=in_one
	compile two.so plugin -shared -fPIC -fno-omit-frame-pointer -DNAME=in_two
}

# Two programs with different functions at the same addresses.
make_programs() {
	compile before reloader -no-pie
	compile after reloader -no-pie -Din_program=in_successor
}

@test "a plugin has no name while reports are lost, and has its own before and after" {
	make_plugins
	capture_with_loss ./reloader plugins ./one.so ./two.so
	equal "$(brief | sed 's/ reloader / /g')" '1 in_one,2 in_two,3 in_one,4 [unknown],5 [unknown],6 in_program,7 in_one,8 in_two'
	# The program and the libraries that it was linked with cannot have been unloaded.
	matches "$(markers last | grep '^4 ')" ';main;.*run_plugin;\[unknown\];(\[unknown\];)?syscall$'
	run --separate-stderr tracectl fetch last -o kept.tracectl -o kept.folded
	matches "$stderr" '2 stacks with frames shown as \[unknown\], since reports of mappings were lost'
	equal "$(brief kept.tracectl)" "$(brief)"
	equal "$(rows last 'map(.pid) | unique | length')" 1
}

@test "a stack that is cut at a mapping in doubt is given that reason, and no remedy" {
	compile reloader reloader
	compile one.so plugin -shared -fPIC -fomit-frame-pointer -DNAME=in_one
	cp one.so two.so
	capture_with_loss ./reloader plugins ./one.so ./two.so
	run --separate-stderr folded last --where 'val == 4 || val == 5'
	matches "$stderr" $'2 of 2 stacks are cut short[^;\n]* because they end in code whose mapping is in doubt(\n|$)'
}

@test "a plugin has no name from the loss on when its process ends before the daemon can look" {
	make_plugins
	ENDS_UNSEEN=1 capture_with_loss ./reloader plugins ./one.so ./two.so
	equal "$(brief | sed 's/ reloader / /g')" '1 in_one,2 in_two,3 in_one,4 [unknown],5 [unknown],6 in_program,7 [unknown],8 [unknown]'
}

# The plugins' functions under which there are markers with this number.
plugins_of() {
	folded last --where "val == $1" | grep -oE 'in_(one|two)' | sort -u | xargs
}

has_names_again() {
	[[ $(plugins_of 1) && $(plugins_of 2) ]]
}

# bats test_tags=timing
@test "no call is charged to the wrong plugin while the daemon recovers and starts a new segment" {
	make_plugins
	# On one CPU, the daemon would keep the workload from running while it recovers.
	mapfile -t cpus < <(/usr/bin/python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)), sep="\n")')
	start_daemon taskset -c "${cpus[0]}"
	hold taskset -c "${cpus[-1]}" ./reloader churn ./one.so ./two.so
	tracectl start --events "$FUTEX" --pid "$held" --max-age 8s
	kill -STOP "$daemon"
	eventually is_stopped
	echo >&"$gate"
	eventually has_waited 2
	# A segment of this session ends after a second.
	sleep 1.1
	kill -CONT "$daemon"
	eventually has_names_again
	release
	tracectl stop
	equal "$(plugins_of 1) $(plugins_of 2)" 'in_one in_two'
}

@test "a lost exec does not give the new program the names of the old one" {
	make_programs
	capture_with_loss ./before exec ./after successor
	equal "$(brief)" '1 before in_program,2 null [unknown],3 after in_successor'
}

@test "a program at fixed addresses has no names from the loss on when it ends before the daemon can look" {
	make_programs
	ENDS_UNSEEN=1 capture_with_loss ./before exec ./after successor
	equal "$(brief)" '1 before in_program,2 null [unknown],3 null [unknown]'
}

@test "a process whose fork was lost is found, and named" {
	compile before reloader
	compile after reloader -Din_program=in_successor
	capture_with_loss ./before fork ./after successor
	equal "$(brief)" '1 before in_program,2 after in_successor,3 after in_successor'
}

# Spoils the first byte of the header or of the body of each chunk of changes that names a file.
# Usage: damage_changes SEGMENT header|body FILE
damage_changes() {
	/usr/bin/python3 - "$@" <<-'END'
		import pathlib, struct, subprocess, sys
		segment = pathlib.Path(sys.argv[1])
		data, start = bytearray(segment.read_bytes()), 16
		while start < len(data):
		    kind, size, counters = struct.unpack_from("<4xI16xI4xI", data, start)
		    body = start + 72 + 16 * counters
		    if kind == 3 and sys.argv[3].encode() in subprocess.check_output(["zstd", "-d"], input=data[body:body + size]):
		        data[start if sys.argv[2] == "header" else body] ^= 0xff
		    start = body + size
		segment.write_bytes(data)
	END
}

@test "a plugin has no name when the spool's record of its mapping is damaged" {
	make_plugins
	start_daemon
	hold ./reloader plugins ./one.so ./two.so
	tracectl start --name swaps --events "$FUTEX" --stacks dwarf --pid "$held"
	tracectl info swaps >/dev/null
	echo >&"$gate"
	eventually has_waited 2
	release
	tracectl stop
	for part in header body; do
		cp -r "$STATE/sessions/swaps" "$part"
		damage_changes "$part/00000001.segment" "$part" "$PWD/two.so"
		equal "$(brief "./$part" --where 'val == 2 || val == 6 || val == 8')" '2 reloader [unknown],6 reloader in_program,8 reloader [unknown]'
	done
}

@test "a pid that is used again while reports are lost does not keep its names" {
	make_programs
	# The daemon must share the pid namespace in which the workload chooses its pids.
	{
		declare -f
		declare -p FUTEX PICK POLL_MS STATE BATS_TEST_TMPDIR
		echo 'capture_with_loss ./before reuse ./after successor; brief >seen; stop_daemon'
	} >inside.bash
	unshare --pid --fork --mount-proc bash -e -o pipefail inside.bash
	equal "$(cat seen)" '1 before in_program,2 null [unknown],3 after in_successor'
}

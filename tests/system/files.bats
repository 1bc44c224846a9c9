#!/usr/bin/env bats
# The files behind system calls' descriptors, and requests to disks.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

WRITE=syscalls:sys_enter_write

# Usage: table NAME SOURCE JQ-FILTER [OPTION]...
table() {
	tracectl table "$1" "$2" --json "${@:4}" | jq -crs "$3"
}

# Prints the differences from strace in one run of the command, and then the number of calls.
compare_with_strace() {
	tracectl record --events 'syscalls:sys_enter_*' --stacks none -o s.tracectl -- strace -f -yy -o strace.log "$@" >/dev/null
	tracectl events s.tracectl --json --where 'comm != strace' | /usr/bin/python3 "$BATS_TEST_DIRNAME/../oracles/strace_files.py" strace.log
}

needs_disk() {
	[[ $(findmnt -n -o FSTYPE -T .) =~ ^(ext4|xfs)$ ]] || skip "the test's folder is not on a disk"
}

@test "file is right across reuse, dup, renames, fork, exec and deletion, with only write captured" {
	tracectl record --events $WRITE -o w.tracectl -- descriptors hand-on
	equal "$(rows w.tracectl 'map("\(.fields.count) \(.fields.file)") | join(", ") | @json' | sed "s,$PWD/,,g")" \
		'"1 first, 2 first, 3 second, 4 folder/moved\n\\xff, 5 other/moved\n\\xff, 6 inherited, 7 inherited, 8 null, 9 inherited (deleted), 10 /memfd:scratch (deleted)"'
}

@test "a descriptor from before the capture is named" {
	start_daemon
	hold descriptors held
	tracectl start --name early --events $WRITE --pid "$held"
	release
	tracectl stop early
	equal "$(rows early 'map(.fields.file)[]')" "$PWD/early"
}

@test "sockets, pipes, devices and files on other mounts have strace's names" {
	between "$(compare_with_strace descriptors channels)" 10 1000
	matches "$(rows s.tracectl 'map(.fields.file) | join(" ")' --event $WRITE --process descriptors)" \
		'^TCP:\[127.0.0.1:[0-9]+->127.0.0.1:[0-9]+\] .*UNIX-STREAM:\[[0-9]+->[0-9]+,"door"\] pipe:\[[0-9]+\] anon_inode:\[eventfd\] /dev/null /proc/[0-9]+/comm$'
}

@test "git's files have strace's names" {
	export HOME=$PWD
	mkdir -p project/deep/er
	seq 1000 | tee 'project/deep/er/with space' >project/größe
	run -0 --separate-stderr compare_with_strace sh -c 'cd project && git init -q && git add . &&
		git -c user.name=test -c user.email=test@example.org commit -qm first && git gc -q && git log -p | wc'
	matches "$output" '^[0-9]{3,}$'
}

@test "table files has each file's calls, bytes and time" {
	tracectl record --events syscalls -o r.tracectl -- descriptors reuse
	equal "$(table files r.tracectl "map(select(.file | startswith(\"$PWD\")) | [.file[${#PWD}:], .calls, .read_bytes, .written_bytes]) | sort")" \
		'[["/cache.tmp",81,5000,1312720],["/copy",1,0,5000],["/wal.log",40,0,81920]]'
	equal "$(table files r.tracectl 'map(select(.file | endswith("wal.log")) | [.syscall, .calls, .total_ns, .max_ns]) | sort' --by call)" \
		"$(rows r.tracectl 'group_by(.event) | map([.[0].event[19:], length, (map(.duration_ns) | add, max)])' --event '*enter*' --where 'file ~ "*/wal.log"')"
	equal "$(table files r.tracectl 'map(.process) | unique' --by process)" '["descriptors"]'
	tracectl record --events $WRITE -o w.tracectl -- descriptors reuse
	equal "$(table files w.tracectl 'map(.weight)' --weight count)" '[1312720,81920]'
	equal "$(table files w.tracectl '.[0] | [.calls, .written_bytes, .total_ns]')" '[40,null,null]'
	record_markers -- futex_storm 1
	fails 1 'no system call that names its file; capture with --events syscalls' tracectl table files m.tracectl
}

@test "a call that a filter keeps until its exit has the file of its enter" {
	tracectl record --events 'syscalls:*_close' --filter 'ret == 0' -o c.tracectl -- descriptors reuse
	equal "$(rows c.tracectl length --event '*enter*' --where "file == \"$PWD/wal.log\"")" 20
	fails 2 "'file' gets its text only when the session is read; select by it then, with --where" \
		tracectl record --events $WRITE --filter 'file ~ "*.log"' -- true
}

@test "a path of 4,000 bytes is whole, and one past the kernel's limit is null" {
	name=$(printf 'd%.0s' {1..200})
	# shellcheck disable=SC2016 # It is for the inner shell.
	tracectl record --events $WRITE -o l.tracectl -- bash -c 'for depth in {1..22}; do
		mkdir "$1" && cd "$1" && echo >file; done' bash "$name"
	equal "$(rows l.tracectl "map(.fields.file | length)")" \
		"$(jq -nc "[range(1; 23) | ${#PWD} + 201 * . + 5 | if . <= 4096 then . else 0 end]")"
}

@test "disk has a target's own requests, with their bytes and stacks, and not its neighbour's" {
	needs_disk
	dd if=/dev/zero of=data bs=64K count=40 conv=fsync status=none
	background sh -c 'while dd if=data of=/dev/null bs=4K count=40 iflag=direct status=none; do :; done'
	tracectl record --events 'disk,syscalls:*_read' -o d.tracectl -- dd if=data of=/dev/null bs=64K count=40 iflag=direct status=none
	equal "$(rows d.tracectl 'map(select(.stack | index("read"))) | [(map(.fields.bytes) | add), (map([.comm, .fields.operation, .fields.failed]) | unique)]' --event disk)" \
		"[$((40 * 65536)),[[\"dd\",\"read\",0]]]"
	# Each lies within the call that waited for it.
	# shellcheck disable=SC2016 # They are variables of jq.
	equal "$(rows d.tracectl 'map(select(.event != "disk")) as $calls | map(select(.event == "disk" and (.stack | index("read"))) | . as $request |
		any($calls[]; .time_ns < $request.time_ns and $request.duration_ns > 0 and $request.time_ns + $request.duration_ns < .time_ns + .duration_ns)) | unique' --event 'disk,*enter*')" '[true]'
	equal "$(table disk d.tracectl 'map([.start_ns, .duration_ns, .tid, .device, .bytes])')" \
		"$(rows d.tracectl 'map([.time_ns, .duration_ns, .tid, .fields.device, .fields.bytes])' --event disk)"
	[[ -e /sys/block/$(table disk d.tracectl '.[0].device') ]]
}

@test "a filter judges a disk request when it has ended" {
	needs_disk
	write=(dd if=/dev/zero of=data bs=12K count=10 'oflag=direct,dsync' status=none)
	tracectl record --events disk --filter 'duration_ns > 0 && bytes == 12288 && operation == write' -o d.tracectl -- "${write[@]}"
	between "$(rows d.tracectl length)" 1 10
	equal "$(rows d.tracectl 'map(.fields.bytes) | unique')" '[12288]'
	tracectl record --events disk --filter 'duration_ns > 600000000000' -o n.tracectl -- "${write[@]}"
	equal "$(fact n.tracectl '[.records, .filtered >= 10]')" '[0,true]'
}

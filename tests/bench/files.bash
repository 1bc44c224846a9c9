# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# What naming a descriptor's file adds to a traced call.

# Notes what tracing adds to a call in this round. Usage: trace_call SERIES CALL EVENTS
trace_call() {
	local untraced
	untraced=$(descriptors "$2" "$calls" | awk '{ print $2 }')
	quietly tracectl record --name storm --events "$3" -- descriptors "$2" "$calls" |
		awk -v base="$untraced" '{ print $2 - base }' >>"$scratch/$1"
	tracectl rm storm >/dev/null
}

# The file's path has five names, as /var/lib/shop/data/orders has.
bench_files() {
	start_daemon
	mkdir -p "$scratch/shop/data"
	pushd "$scratch/shop/data" >/dev/null || return
	for ((round = 0; round < rounds; round++)); do
		trace_call named.enter lseek syscalls:sys_enter_lseek
		trace_call plain.enter getpriority syscalls:sys_enter_getpriority
		trace_call named.both lseek 'syscalls:*_lseek'
		trace_call plain.both getpriority 'syscalls:*_getpriority'
	done
	popd >/dev/null || return
	compare "Added per call, with a file's name / without" "$(median named.both)" "$(median plain.both)" ns 1.2
	compare "The same, with the enter alone" "$(median named.enter)" "$(median plain.enter)" ns 1.2
}

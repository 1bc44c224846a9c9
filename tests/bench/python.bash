# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# What Python's frames cost in samples and in traced calls.

python_service=(/usr/bin/python3 "$(dirname "$0")/../workloads/python_service.py")

# Takes a tracer's command line, and prints the nanoseconds for a call under 20 Python frames.
run_python() {
	"$@" "${python_service[@]}" deep 17 "$python_calls" </dev/null | tail -n 1
}

# Usage: trace_python SERIES OPTION...
trace_python() {
	quietly run_python tracectl record --name python "${@:2}" -- >>"$scratch/$1"
	tracectl rm python >/dev/null
}

# The noise is greater than the cost of 99 samples a second, so that is also worked out from a hundred times as many.
bench_python() {
	local python_calls added
	start_daemon
	for ((round = 0; round < rounds; round++)); do
		python_calls=$((10 * calls))
		run_python env >>"$scratch/python.plain"
		trace_python python.sampled --freq 99
		trace_python python.often --freq 9900
		python_calls=$calls
		trace_python python.traced --events syscalls:sys_enter_getppid
		trace_call c.added getpriority syscalls:sys_enter_getpriority
	done
	compare "Python: time at 99 Hz / untraced" "$(median python.sampled)" "$(median python.plain)" ns 1.01
	limit "Python: a hundredth of the cost at 9,900 Hz" "$(jq -n "$(median python.often) / $(median python.plain) - 1")" % 1
	added=$(jq -n "$(median python.traced) - $(median python.plain) - $(median c.added)")
	limit "Python: 20 frames add to a traced call" "$added" ns 2000
	clear_up
	follow_ten Python /usr/bin/python3 -m timeit -r 100000 -s 'import ast, inspect' 'ast.unparse(ast.parse(inspect.getsource(ast)))'
}

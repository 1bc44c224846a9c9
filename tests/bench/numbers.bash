# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# How long histograms and SQL take beside `top`, on a million records of calls with both ends.

bench_numbers() {
	local source=$scratch/numbers.tracectl

	quietly tracectl --socket "$scratch/none" record --events "$event,${event/enter/exit}" -o "$source" -- \
		futex_storm $((calls / 2)) >/dev/null
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		timed numbers.top tracectl top "$source"
		timed numbers.hist tracectl hist "$source" --of duration_ns
		timed numbers.periods tracectl hist "$source" --of duration_ns --group-by op --every 10ms
		timed numbers.sums tracectl sql "$source" \
			'SELECT op, count(*), sum(duration_ns) FROM sys_enter_futex GROUP BY op'
		timed numbers.join tracectl sql "$source" \
			'SELECT leaf, sum(duration_ns) FROM sys_enter_futex JOIN stacks USING (stack) GROUP BY leaf'
		timed numbers.sort tracectl sql "$source" 'SELECT * FROM sys_enter_futex ORDER BY duration_ns DESC LIMIT 10'
	done
	compare "hist / top" "$(median numbers.hist)" "$(median numbers.top)" s 2
	compare "hist by group and period / top" "$(median numbers.periods)" "$(median numbers.top)" s 2
	compare "sql, sums by a field / top" "$(median numbers.sums)" "$(median numbers.top)" s 5
	compare "sql, joined with stacks / top" "$(median numbers.join)" "$(median numbers.top)" s 5
	compare "sql, all columns of the slowest / top" "$(median numbers.sort)" "$(median numbers.top)" s 5
}

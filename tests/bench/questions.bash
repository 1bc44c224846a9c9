# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# How long the views of stacks and fields take beside a plain `top`, on both ends of half as many calls.

bench_questions() {
	local index views=(
		'top --focus hot_path --hide descend'
		'top --by line'
		'top --by stack'
		'top --weight val'
		'top --span sys_enter_futex,sys_exit_futex'
		'tree'
		'tree --callers'
		'annotate wake'
		'events --sort duration_ns --limit 10'
		'events --sort duration_ns'
	)
	quietly tracectl --socket "$scratch/none" record --events "$event,syscalls:sys_exit_futex" --buffer-size 256M \
		-o "$scratch/questions.tracectl" -- futex_storm $((calls / 2)) >/dev/null
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		timed question.top tracectl top "$scratch/questions.tracectl"
		for index in "${!views[@]}"; do
			local words
			read -ra words <<<"${views[index]}"
			timed "question.$index" tracectl "${words[0]}" "$scratch/questions.tracectl" "${words[@]:1}"
		done
	done
	for index in "${!views[@]}"; do
		compare "${views[index]:0:38} / top" "$(median "question.$index")" "$(median question.top)" s 2
	done
}

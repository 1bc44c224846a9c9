#!/usr/bin/env bats
# The options that select and shape, on small traces in perf script's text.
# bats file_tags=importer
load imports

@test "an event goes by its name without perf's modifiers, also with --counts" {
	cat >s.txt <<-EOF
		a 1 1.0: 100 cycles:u:
		a 1 1.1: 100 cycles:u:
		a 1 1.2: 100 cpu_core/instructions/u:
		a 1 1.3: 100 page-faults/period=100/:
		a 1 1.4: 100 sched:sched_stat_runtime: comm=a pid=1
	EOF
	for options in '--event cycles' '--event cycles --counts' '--where event==cycles'; do
		# shellcheck disable=SC2086
		equal "$(rows s.txt 'map(.event)' $options)" '["cycles:u","cycles:u"]'
	done
	equal "$(tracectl top s.txt --event cycles --counts --json | jq .self)" 2
	equal "$(rows s.txt 'map(.event)' --event instructions,page-faults)" '["cpu_core/instructions/u","page-faults/period=100/"]'
	equal "$(rows s.txt length --where 'event != cycles')" 3
	fails 1 "there is no event 'sched'" tracectl events s.txt --event sched
}

@test "a comparison with an event that the source lacks gets a warning" {
	fails 0 "warning: --where: there is no event 'sched_swich' in it; did you mean 'sched_switch'" \
		tracectl events "$MAKERS/script.txt" --where 'event == sched_swich || tid == 11'
	fails 0 "there is no event 'nothing-like-it' in it" tracectl top "$MAKERS/script.txt" --where 'event != nothing-like-it'
	fails 0 "the event 'off-cpu' is not selected; name it in --event" tracectl events "$MAKERS/script.txt" --where 'event == off-cpu'
	run --separate-stderr tracectl events "$MAKERS/script.txt" --where 'event == sched_switch || event ~ "sys_enter_*"'
	# shellcheck disable=SC2154 # Set by run.
	lacks "$stderr" --where
	matches "$output" 'sched_switch.*sys_enter_'
}

# bats test_tags=root
@test "so does one in a capture's filter" {
	fails 0 "--filter: the event 'sys_enter_futx' is not among the --events" \
		tracectl record --events "$FUTEX" --filter 'event == sys_enter_futx' -o s.tracectl -- futex_storm 1
	fails 0 'finished: 1 record' tracectl record --events "$FUTEX" --filter 'event == sys_enter_futex' -o s.tracectl -- futex_storm 1
	lacks "$stderr" --filter
}

@test "a message names the option that was typed" {
	fails 2 "--by takes function, module, thread, process, line, stack or a field: no field 'row'" tracectl top "$MAKERS/script.txt" --by row
	lacks "$stderr" group-by
	fails 2 "^tracectl: --group-by: no field 'line'" tracectl top "$MAKERS/script.txt" --group-by line --by cpu
}

@test "top keeps namesakes apart as --ids says" {
	printf 'w %s 1.0: 1 cycles:\n' 10/10 10/11 10/11 20/20 20/20 20/20 20/20 >s.txt
	top() {
		tracectl top s.txt --json "$@" | jq -cs 'map([.self, .pid, .tid])'
	}
	equal "$(top --by thread)" '[[4,null,20],[2,null,11],[1,null,10]]'
	equal "$(top --by thread --ids thread)" '[[4,null,20],[2,null,11],[1,null,10]]'
	equal "$(top --by thread --ids process)" '[[4,20,null],[3,10,null]]'
	equal "$(top --by thread --ids none)" '[[7,null,null]]'
	equal "$(top --by process --ids none)" '[[7,null,null]]'
}

@test "every command that has a view takes the options that shape one" {
	for command in "events $MAKERS/script.txt" "top $MAKERS/script.txt" "table syscalls $MAKERS/script.txt" \
		"diff $MAKERS/script.txt $MAKERS/script.txt"; do
		# shellcheck disable=SC2086
		tracectl $command --ids thread --split-processes --counts --group-by cpu >shown
		between "$(wc -l <shown)" 2 40
	done
}

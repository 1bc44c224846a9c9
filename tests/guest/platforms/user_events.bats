#!/usr/bin/env bats
# Live user_events, on a kernel that has them.
# shellcheck disable=SC2154 # `hold` sets $held.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

EVENT=user_events:Shop_L4K1

@test "the service captures a program's EventHeader events, with their fields and stacks" {
	hold sales 1000
	matches "$(tracectl list-events 'user_events:*')" "$EVENT"
	tracectl start --events "$EVENT" --pid "$held"
	release
	tracectl stop
	equal "$(fact last '[.records, .lost]')" '[1000,0]'
	equal "$(rows last '[map(.fields.price) == [range(-5; 995)], (map([.event, .fields.item, .meta.level]) | unique)]')" \
		'[true,[["Shop:Sale","tea",4]]]'
	equal "$(folded last | total '^sales;.*;main;sell;')" 1000
	equal "$(rows last length --where 'price < 0')" 5
	tracectl fetch last -o s.tracectl -o s.data
	for file in s.tracectl s.data; do
		equal "$(rows $file 'map(.fields.price) | add')" 494500
	done
}

@test "a capture of the whole system has them beside other events, and its filter sees their level" {
	for pair in 4:100 3:0; do
		hold sales 100
		tracectl start --events "user_events:*,$FUTEX" --filter "level == ${pair%:*} || comm == futex_storm"
		futex_storm 8
		release
		tracectl stop
		equal "$(rows last '[map(select(.event == "Shop:Sale")), map(select(.comm == "futex_storm"))] | map(length)')" "[${pair#*:},8]"
	done
}

@test "an event that no program has registered is refused by name" {
	fails 1 "user_events:Absent_L4K1" tracectl start --events user_events:Absent_L4K1
}

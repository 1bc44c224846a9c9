#!/usr/bin/env bats
# Folded stacks as sources.
# bats file_tags=importer
load imports

@test "counts may have fractions and exponents" {
	printf 'main;parse 10.5\nmain;write 2.25\n' >f.folded
	equal "$(tracectl top f.folded --json | jq -cs 'map(select(.self > 0) | [.function, .self, (.self_percent | round)])')" '[["parse",10.5,82],["write",2.25,18]]'
	tracectl convert f.folded -o same.folded -o f.json -o f.pb.gz
	cmp f.folded same.folded
	equal "$(jq -c '.profiles[0] | [.endValue, .weights]' f.json)" '[12.75,[10.5,2.25]]'
	tracectl convert f.pb.gz --format folded -o - | cmp f.folded -
	printf 'a 1.5e3\nb 2.0\nc 1E+2\nd 3.\n' >whole.folded
	equal "$(fact whole.folded .records)" 1605
	printf 'a 2.5e-5\nb .30000000000000004\nc 1e-12\n' >small.folded
	fails 0 'skipped 1 line whose number rounds to 0' tracectl convert small.folded --format folded -o -
	equal "$(grep -v '^#' <<<"$output")" $'a 0.000025\nb 0.3'
}

@test "counts with fractions compare with any others" {
	echo 'work 10' >whole.folded
	echo 'work 12.5' >tenths.folded
	echo 'work 15.0625' >fine.folded
	equal "$(tracectl diff whole.folded tenths.folded --json | jq -c '[.base, .new, .change_percent] | map(. * 100)')" '[1000,1250,2500]'
	equal "$(tracectl diff fine.folded tenths.folded --json -o d.pb.gz | jq -c '[.base, .new] | map(. * 10000)')" '[150625,125000]'
}

@test "what is no count is skipped and counted" {
	printf 'a;b 1\na;c 2\na;d 3\na;e 4\na;f -1\na;g nan\na;h 0x10\na;i 1e99\n' >f.folded
	fails 0 'skipped 4 lines without a count at the end; the first is line 5' tracectl info f.folded --json
	equal "$(jq -c '[.records, .unknown_records]' <<<"$output")" '[10,4]'
}

@test "a file with two counts on each line is refused by name, but a name may end with a number" {
	printf 'main;parse 10 30\nmain;write 2 0\n' >two.folded
	fails 1 'it is a differential folded file' tracectl top two.folded
	printf 'main;Worker 2 30\nmain;write 5\n' >one.folded
	equal "$(tracectl top one.folded --json | jq -r 'select(.self == 30) | .function')" 'Worker 2'
	printf 'Worker 2 7 1.0: cycles:\n' >threads.txt
	tracectl convert threads.txt -o own.folded
	equal "$(tracectl top own.folded --json | jq -r 'select(.self == 1) | .function')" 'Worker 2'
}

@test "a stack may be empty" {
	printf 'process 12:"python a.py";thread (0x7F): MainThread;f (a.py:3) 10\n 4\n' >f.folded
	equal "$(fact f.folded '[.format, .records]')" '["folded",14]'
	equal "$(tracectl top f.folded --json | jq -cs 'map(select(.self > 0) | [.function, .self])')" '[["f (a.py:3)",10],["[no stack]",4]]'
}

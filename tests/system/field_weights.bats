#!/usr/bin/env bats
# --weight, and events --sort.
load imports

# Writes s.txt from lines of "FUNCTION CALL RESULT", with each call a millisecond long.
write_calls() {
	awk '{
		printf "w 1/1 %d.000000: syscalls:sys_enter_%s: fd: 0x3, count: 0x1000\n\t400100 %s (/w)\n\n", NR, $2, $1
		if (NF > 2) printf "w 1/1 %d.001000: syscalls:sys_exit_%s: %s\n\n", NR, $2, $3
	}' >s.txt
}

# Usage: sums SOURCE OPTION...
sums() {
	tracectl top --json "$@" | jq -cs 'map(select(.self != 0) | [.function, .self, .unit])'
}

@test "a call's results add up once, without its errors and with a count of those" {
	printf '%s\n' 'log write 0x64' 'log write 0xc8' 'save pwrite64 0x3e8' 'save write 0xffffffffffffffe4' 'save write' | write_calls
	equal "$(sums s.txt --weight ret)" '[["save",1000,"bytes"],["log",300,"bytes"]]'
	equal "$(sums s.txt --weight count)" '[["save",12288,"bytes"],["log",8192,"bytes"]]'
	equal "$(sums s.txt --weight fd --focus log)" '[["log",6,"count"]]'
	equal "$(sums s.txt --weight ret --time-start 0.0005 --time-end 1.0005)" '[["log",200,"bytes"]]'
	fails 0 'leave out 1 record whose ret is negative.*leave out 1 record without a number in ret' tracectl top s.txt --weight ret
	equal "$(table_rows syscalls s.txt 'map([.syscall, .weight, .calls])' --weight ret)" '[["pwrite64",1000,1],["write",300,4]]'
	equal "$(table_rows slices s.txt 'map([.name, .weight])' --where '!(clipped == 1)' --group-by name --weight tid)" '[["write",3],["pwrite64",1]]'
	equal "$(tracectl tree s.txt --weight ret --json | jq -cs 'map(.total)')" '[1000,300]'
}

@test "profiles and their differences have the field's sums" {
	printf '%s\n' 'log write 0x64' 'save pwrite64 0x3e8' | write_calls
	tracectl convert s.txt --weight ret -o p.pb.gz -o p.folded -o p.speedscope.json
	matches "$(pprof -top -unit=B p.pb.gz)" 'Type: ret_total.* 1000B .* save.* 100B .* log'
	equal "$(sums p.pb.gz)" '[["save",1000,"bytes"],["log",100,"bytes"]]'
	equal "$(head -n 1 p.folded) $(total save <p.folded)" '# The unit is bytes. 1000'
	equal "$(jq -c '.profiles | map([.unit, .endValue]) | sort' p.speedscope.json)" '[["bytes",100],["bytes",1000]]'
	mv s.txt old.txt
	printf '%s\n' 'log write 0x64' 'log write 0x64' 'save pwrite64 0x1f4' | write_calls
	equal "$(tracectl diff old.txt s.txt --weight ret --json | jq -cs 'map([.function, .change]) | sort')" '[["log",100],["save",-500]]'
	equal "$(tracectl diff old.txt s.txt --weight fd --json | jq -cs 'map([.function, .new]) | sort')" '[["log",6],["save",3]]'
}

@test "large sums are exact, and larger ones are refused" {
	printf 'w 1/1 1.0: app:put: n=%s\n' 9007199254740993 2 >s.txt
	equal "$(sums s.txt --weight n)" '[["[no stack]","9007199254740995","count"]]'
	printf 'w 1/1 2.0: app:put: n=9223372036854775807\n' >>s.txt
	fails 1 'add up to more than 63 bits hold' tracectl convert s.txt --weight n -o p.pb.gz
	[[ ! -e p.pb.gz ]]
}

@test "a profile's samples count once, whatever measures it has" {
	make_with pprof types p.pb space objects/count=2,3 space/bytes=100,50 other/count=7,7
	equal "$(sums p.pb --weight weight)" '[["f1",100,"bytes"],["f2",50,"bytes"]]'
	equal "$(sums p.pb --weight count)" '[["f2",3,"count"],["f1",2,"count"]]'
}

@test "a weight or an order that cannot be had is refused" {
	printf 'w 1/1 1.0: app:put: n=1 key=a\nw 1/1 2.0: app:get: m=1\n' >s.txt
	fails 2 "--weight: no field 'size'" tracectl top s.txt --weight size
	fails 2 "--weight: 'key' is not a number" tracectl top s.txt --weight key
	fails 2 'app:put has, so name that in --event' tracectl top s.txt --weight n --event get
	fails 2 'leave one out' tracectl top s.txt --weight n --counts
	fails 2 "use 'tracectl events --sort n'" tracectl events s.txt --weight n
	fails 2 "--sort: no field 'size'" tracectl events s.txt --sort size
	fails 2 'give them durations with --span' tracectl events s.txt --sort duration_ns
	fails 2 'cannot go with --sort' tracectl events s.txt --sort n --follow
	fails 2 '--reverse turns the order of --sort' tracectl events s.txt --reverse
}

# bats test_tags=root
@test "a probe on malloc gives each caller's bytes" {
	compile allocator allocator
	library=$(ldd allocator | awk '/libc\.so/ { print $3 }')
	tracectl record --events "uprobe:$library:malloc" -o a.tracectl -- ./allocator
	field=$(rows a.tracectl '.[0].fields | keys_unsorted[0]')
	equal "$(tracectl top a.tracectl --weight "$field" | awk 'NR > 1 && NR < 5 { print $1, $2, $NF }' | xargs)" \
		'4.0 MiB large 1.0 MiB medium 64.0 KiB small'
}

@test "events sort with the largest number first, texts from A to Z, and ties by time" {
	printf 'w 1/1 %s.0: app:put: n=%s key=%s\n' 1 5 pear-tree-2 2 -7 pear-tree-10 3 9007199254740993 apple 4 5 pear \
		5 9007199254740992 fig 6 9223372036854775807 kiwi 7 9223372036854775806 lime >s.txt
	echo 'w 1/1 8.0: app:get: m=1' >>s.txt
	order='map(.time_ns / 1e9 + 1) | join(" ")'
	equal "$(rows s.txt "$order" --sort n)" '6 7 3 5 1 4 2 8'
	equal "$(rows s.txt "$order" --sort n --reverse)" '2 1 4 5 3 7 6 8'
	equal "$(rows s.txt "$order" --sort key --fields n)" '3 5 6 7 4 2 1 8'
	equal "$(rows s.txt "$order" --sort time_ns --limit 2)" '8 7'
}

@test "a list that outgrows memory sorts as sort(1) does, with any limit" {
	awk 'BEGIN {
		srand(1)
		for (index_ = 0; index_ < 12000; index_++)
			printf "w 1/1 %d.0: app:put: n=%d padding=x%02000d\n", index_, rand() * 3000 - 1000, 0
	}' >s.txt
	tracectl events s.txt --format csv | tail -n +2 | sort -s -t , -k 7,7nr >expected
	for limit in 0 3 1000 11000; do
		tracectl events s.txt --format csv --sort n --limit $limit | tail -n +2 | cmp - <(head -n $((limit ? limit : 12000)) expected)
	done
	TMPDIR=/nowhere fails 1 '--sort: .*TMPDIR' tracectl events s.txt --sort n
	equal "$(TMPDIR=/nowhere tracectl events s.txt --sort n --limit 3 | wc -l)" 4
}

# bats test_tags=root
@test "a session's sorted records keep their fields, meanings and stacks" {
	start_daemon
	tracectl record --events syscalls --stacks fp -- futex_storm 40
	for format in text csv jsonl; do
		diff <(tracectl events last --show-stacks --format $format | sort) <(tracectl events last --show-stacks --format $format --sort ret | sort)
	done
	matches "$(tracectl events last --sort val --limit 1 --where 'op == 129')" '\(hot_word\) op=129 \(FUTEX_WAKE_PRIVATE\) val=39 '
	# These take more room than the sorter has in memory.
	tracectl record --events "$FUTEX" --stacks none --buffer-size 64M -- futex_storm 80000
	TMPDIR=/nowhere fails 1 '--sort: .*TMPDIR' tracectl events last --sort val
	tracectl events last --sort val --format csv | awk -F , 'NR > 1 && $9 != 80001 - NR { wrong++ } END { print NR - 1, wrong + 0 }' >counts
	equal "$(<counts)" '80000 0'
}

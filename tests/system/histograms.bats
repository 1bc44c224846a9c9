#!/usr/bin/env bats
# tracectl hist, against what the sqlite3 program computes from the export. sql.bats checks the export itself.
# bats file_tags=importer
# shellcheck source=imports.bash
source "$BATS_TEST_DIRNAME/imports.bash"

SALES=$BATS_FILE_TMPDIR/sales.data
LEVELS=$BATS_FILE_TMPDIR/levels.pftrace

prepare_file() {
	make_with seeded_values sales "$SALES" "${SEED:-17}" >"$SALES.held"
	make_with seeded_values levels "$LEVELS" "${SEED:-17}" >/dev/null
	tracectl convert "$SALES" --no-symbols -o "$SALES.sqlite"
	tracectl convert "$LEVELS" -o "$LEVELS.sqlite"
}

# Each prints an expression that sorts as the number in its argument does. Zeroes in front make big integers sort.
as_number() {
	echo "($1 + 0)"
}

as_digits() {
	echo "substr('00000000000000000000' || $1, -20)"
}

# Has sqlite3 count each bucket of hist.csv, and find the sums and percentiles. The view `records` has a group `part`,
# a `period` and a `value`.
# Usage: check_rows DATABASE ORDER RECORDS GROUP-COLUMN PERIOD-COLUMN
check_rows() {
	local order=$2 same="part = $4 AND period = $5" mark wrong=
	for mark in min:0 p50:500 p90:900 p99:990 p999:999 max:1000; do
		wrong+=" OR $($order "h.${mark%:*}") IS NOT
			(SELECT place FROM ranked WHERE $same AND rank = max(1, (total * ${mark#*:} + 999) / 1000))"
	done
	run -0 sqlite3 -bail -readonly "$1" <<-END
		.import --csv --schema temp hist.csv h
		CREATE TEMP TABLE records AS $3;
		CREATE TEMP TABLE ranked AS
			SELECT *, row_number() OVER (PARTITION BY part, period ORDER BY place) AS rank,
				count(*) OVER (PARTITION BY part, period) AS total
			FROM (SELECT *, $($order value) AS place FROM records WHERE value IS NOT NULL);
		CREATE INDEX temp.by_rank ON ranked (part, period, rank);
		SELECT 'wrong', * FROM h WHERE
			h.count + 0 IS NOT (SELECT count(*) FROM ranked WHERE $same AND place >= $($order low) AND place < $($order high))
			OR h."values" + 0 IS NOT (SELECT count(value) FROM records WHERE $same)
			OR h.missing + 0 IS NOT (SELECT count(*) - count(value) FROM records WHERE $same)
			OR (SELECT decimal_sub(decimal_sum(value), h.sum) + 0 FROM ranked WHERE $same) IS NOT 0
			$wrong;
		SELECT sum(count) > 100, sum(count) - (SELECT count(*) FROM ranked) FROM h;
	END
	equal "$output" '1|0'
}

# Usage: agrees SOURCE ORDER TABLE FIELD [OPTION]...
agrees() {
	tracectl hist "$1" --of "$4" -o hist.csv "${@:5}"
	check_rows "${DATABASE:-$1.sqlite}" "$2" "SELECT 0 AS part, 0 AS period, $4 AS value FROM $3" 0 0
}

@test "buckets, percentiles and sums are SQLite's: for negative numbers, for close ones, and past 2^63" {
	agrees "$SALES" as_number sold price --event sold
	agrees "$SALES" as_number sold grams --event sold
	agrees "$SALES" as_digits sold serial --event sold
	equal "$(tail -n 1 hist.csv | cut -d , -f 1,2)" 9223372036854775808,18446744073709551616
}

@test "a call counts once, by its duration, its result or an argument, and one without an exit as missing" {
	for field in duration_ns ret count; do
		agrees "$SALES" as_number sys_enter_write $field --event 'sys_*'
	done
	equal "$(tracectl hist "$SALES" --of ret | head -n 1)" \
		'ret of syscalls:sys_enter_write: 980 values; 1,020 records without one'
}

@test "real numbers have buckets of fractions" {
	agrees "$LEVELS" as_number counter value
	agrees "$LEVELS" as_number "counter WHERE name = 'narrow'" value --where 'name == narrow'
	equal "$(sed -n 2,3p hist.csv | cut -d , -f 1,2 | xargs)" '1,1.05 1.05,1.1'
}

@test "each group and period has its own histogram" {
	tracectl hist "$SALES" --of duration_ns --event 'sys_*' --group-by tid --every 700ms -o hist.csv
	check_rows "$SALES.sqlite" as_number \
		'SELECT tid AS part, time_ns / 700000000 * 700000000 AS period, duration_ns AS value FROM sys_enter_write' \
		'h.tid + 0' 'h.start_ns + 0'
}

@test "the options select the same records for a histogram as for the export" {
	# The selected time starts inside the longest of the first calls.
	start=$(awk -F '|' '$1 == "write" && NR < 200 && $6 > longest { longest = $6; start = $2 } END { print start + 1 }' "$SALES.held")
	view=(--time-start "${start}ns" --event 'sys_*' --where 'count >= 0 && tid != 99')
	tracectl convert "$SALES" "${view[@]}" --no-symbols -o part.sqlite
	DATABASE=part.sqlite agrees "$SALES" as_number sys_enter_write duration_ns "${view[@]}"
}

@test "JSON has big integers as strings, and a group's field keeps out of a column's way" {
	equal "$(tracectl hist "$SALES" --of serial --json | tail -n 1 | jq -c '[.low, .high, .max, .values, .missing]')" \
		'["9223372036854775808","18446744073709551616","18446744073709551615",1000,1000]'
	equal "$(tracectl hist "$SALES" --of fd --event sys_enter_write --group-by count --json |
		jq -s 'map(.count * (.["fields.count"] | tonumber)) | add')" \
		"$(awk -F '|' '$1 == "write" { sum += $4 } END { print sum }' "$SALES.held")"
}

@test "a structure's member can be counted, whatever its size" {
	make_with perfetto tracks tracks.pftrace
	for member in cents:18446744073709551615 debt:-9223372036854775808 rate:0.1; do
		equal "$(tracectl hist tracks.pftrace --of "args.${member%:*}" --event slice --json | jq -r '"\(.count) \(.max)"')" "1 ${member#*:}"
	done
}

@test "text has bars for one histogram, and a line for each of many" {
	printf 'main;f%s %s\n' 1 1 2 2 3 2 4 3 5 3 6 3 7 3 8 5000 >few.folded
	equal "$(tracectl hist few.folded --of count)" "$(
		cat <<-'END'
			count of cpu-sample: 8 values

			FROM  BELOW  COUNT
			   1      2      1  ██████▊
			   2      4      6  ████████████████████████████████████████
			   4     4K      0
			  4K     8K      1  ██████▊
			min 1   p50 3   p90 5,000   p99 5,000   p99.9 5,000   max 5,000   sum 5,017
		END
	)"
	run -0 tracectl hist "$SALES" --of grams --group-by item
	equal "${#lines[@]}" 8
	matches "$output" $'\n''\\x1b\[2J +[0-9]+ .*█'
	lacks "$output" $'\e'
	run -0 tracectl hist "$SALES" --of duration_ns --every 100ms
	matches "$output" $'\n''0\.0 s .*█.* 0 +\([0-9]+ periods without values\)'
	matches "$(tracectl hist "$SALES" --of price --group-by tid --limit 1 | tail -n 1)" '^and 3 more groups, which --limit 0 shows'
}

@test "slices and derived waits need no --event when nothing else has a duration" {
	make_with perfetto sched sched.pftrace
	# By the maker's switches and wake-ups, shop sleeps from 10 ms to 50 ms, and is woken at 48 ms.
	equal "$(tracectl hist sched.pftrace --of duration_ns --tid 10 --where 'runnable_ns == 2000000' --json | jq -c '[.count, .max]')" \
		'[1,40000000]'
}

@test "a field that is unknown, is text or has no values is named, with the way on" {
	fails 2 'name the field' tracectl hist "$SALES"
	fails 2 "no field 'prise'; did you mean 'price'" tracectl hist "$SALES" --of prise
	fails 2 "'item' is not a number; 'tracectl top --by item'" tracectl hist "$SALES" --of item
	fails 0 'none of the 1,000 selected records has a number as its ret' tracectl hist "$SALES" --of ret --event sold
	fails 0 'left out 1,000 records whose group' tracectl hist "$SALES" --of price --group-by event --json
	echo 'main 1' >one.folded
	fails 1 'none of its events has a duration' tracectl hist one.folded --of duration_ns
	fails 1 'have no times' tracectl hist one.folded --of count --every 1s
}

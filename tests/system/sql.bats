#!/usr/bin/env bats
# tracectl sql and the format sqlite, against what the made inputs hold.
# bats file_tags=importer
# shellcheck source=imports.bash
source "$BATS_TEST_DIRNAME/imports.bash"

SALES=$BATS_FILE_TMPDIR/sales.data
NAMES=$BATS_FILE_TMPDIR/names.data

prepare_file() {
	make_with seeded_values sales "$SALES" "${SEED:-17}" >"$SALES.held"
	make_with seeded_values names "$NAMES" 0
	tracectl convert "$SALES" --no-symbols -o "$SALES.sqlite"
	tracectl convert "$NAMES" --no-symbols -o "$NAMES.sqlite"
}

# Prints the rows as the sqlite3 program does, for values without commas. Usage: ask SOURCE QUERY [OPTION]...
ask() {
	tracectl sql "$@" --no-symbols --format csv | tail -n +2 | tr , '|'
}

# Usage: both_give SOURCE QUERY ROWS
both_give() {
	equal "$(ask "$1" "$2")" "$3"
	equal "$(sqlite3 -readonly "$1.sqlite" "$2")" "$3"
}

# Usage: held EVENT COLUMN
held() {
	grep "^$1|" "$SALES.held" | cut -d '|' -f "$2"
}

@test "a query and the export have every value that the source holds" {
	both_give "$SALES" "SELECT time_ns, tid, price, serial, grams, till || '', hex(item) FROM sold" "$(held sold 2-)"
	both_give "$SALES" 'SELECT time_ns, tid, count, ret, duration_ns FROM sys_enter_write' "$(held write 2-)"
	equal "$(sqlite3 "$SALES.sqlite" 'PRAGMA integrity_check')" ok
	# Python refuses text that is not UTF-8.
	equal "$(/usr/bin/python3 -c 'import sqlite3, sys
print(*sqlite3.connect(sys.argv[1]).execute("SELECT DISTINCT item FROM sold WHERE hex(item) LIKE ? ORDER BY 1", ["6361%"]))' \
		"$SALES.sqlite")" "('café',) (b'caf\\xe9',)"
}

@test "integers past 2^63 add up, sort and compare exactly" {
	equal "$(ask "$SALES" 'SELECT sum(serial), sum(price) FROM sold')" "$(held sold 4,5 | /usr/bin/python3 -c 'import sys
prices, serials = zip(*(map(int, line.split("|")) for line in sys.stdin))
print(sum(serials), sum(prices), sep="|")')"
	equal "$(ask "$SALES" 'SELECT serial FROM sold ORDER BY serial')" "$(held sold 5 | sort -n)"
	both_give "$SALES" 'SELECT serial FROM sold ORDER BY serial COLLATE decimal' "$(held sold 5 | sort -n)"
	equal "$(ask "$SALES" 'SELECT sum(serial) OVER (ORDER BY time_ns ROWS 1 PRECEDING) FROM sold LIMIT 2 OFFSET 4')" \
		$'18446744073709551615\n19223372036854775807'
	equal "$(ask "$SALES" "SELECT max(serial), signed(max(serial)), sum(serial = '9223372036854775808'), sum(NULL), sum(0.5) FROM sold")" \
		'18446744073709551615|-1|1||500'
	fails 0 "reads 0xffffffffffffffff as a negative number; .* write '18446744073709551615' in quotes" \
		tracectl sql "$SALES" 'SELECT 1 FROM sold WHERE serial = 0xffffffffffffffff'
}

@test "results print as other rows do, and traced text stays text" {
	query="SELECT max(serial) AS n, 1 AS n, max(till) AS last, 0.25 AS real, NULL AS none, item FROM sold WHERE item LIKE 'caf_' GROUP BY item"
	equal "$(tracectl sql "$SALES" "$query" --json | jq -cs '[.[].item], (.[0] | [(.n | type), .n_2, .real, .none])')" \
		'["café","caf\\xe9"]'$'\n''["string",1,0.25,null]'
	equal "$(ask "$SALES" 'SELECT DISTINCT till FROM sold ORDER BY 1')" $'0x1000\n0xfffffffffffff000'
	equal "$(ask "$SALES" "SELECT DISTINCT item FROM sold WHERE item < 'a' ORDER BY 1")" '\x1b[2J'$'\n'"'=1+1"
	run -0 tracectl sql "$SALES" 'SELECT item FROM sold'
	equal "${#lines[@]}" 1001
	lacks "$output" $'\e'
}

@test "names that clash, are keywords or hold signs all get their tables and columns" {
	both_give "$NAMES" 'SELECT "group", fields_Group, pid, fields_pid_2, fields_pid, fields_stack FROM "order"' '10|11|10|12|13|14'
	both_give "$NAMES" 'SELECT a.n, b.n, c.n FROM shop_sold a, "bank:Sold" b, refund c' '20|30|60'
	both_give "$NAMES" 'SELECT n, (SELECT process FROM processes) FROM processes_events' '40|shop'
	both_give "$NAMES" 'SELECT a.n, b.n, c.n FROM events_sqlite_master a, "x""); DROP TABLE stacks; --" b, "\x1b[2J" c' '50|70|80'
	both_give "$NAMES" 'SELECT f0, f79 FROM wide' '90|169'
	both_give "$NAMES" "SELECT name FROM tables WHERE event LIKE 'call:%'" refund
	equal "$(ask "$NAMES" "SELECT count(*) FROM pragma_table_info('wide') WHERE name GLOB 'f*'")" 80
}

@test "stacks and frames join with the events" {
	# The maker gives each thread a leaf of its own, 16 bytes after the last.
	expected=$(held sold 3 | sort | uniq -c | awk '{ printf "shop+0x1%d0|%d\n", $2 - 10, $1 }')
	both_give "$SALES" 'SELECT function, count(*) FROM sold JOIN frames USING (stack) WHERE depth = 0 GROUP BY 1' "$expected"
	both_give "$SALES" 'SELECT leaf, count(*) FROM sold NATURAL JOIN stacks GROUP BY 1' "$expected"
	printf '%s\n' 'main;parse;lex 7' 'main;write 2' >two.folded
	equal "$(ask two.folded 'SELECT folded, frames, count FROM cpu_sample JOIN stacks USING (stack)')" \
		$'main;parse;lex|3|7\nmain;write|2|2'
}

@test "a query gets every column that it needs, however it names them" {
	for query in 'SELECT count(*) FROM sold JOIN sys_enter_write USING (tid)' \
		'SELECT sum(b) FROM (SELECT *, lag(grams) OVER (PARTITION BY tid ORDER BY price) AS b FROM sold)' \
		'SELECT count(*) FROM sold a WHERE EXISTS (SELECT 1 FROM sys_enter_write WHERE count = a.grams AND tid = a.tid)' \
		'WITH w AS (SELECT * FROM sys_enter_write) SELECT max(ret) FROM w UNION ALL SELECT min(count) FROM w' \
		'SELECT count(*), count(grams) FROM sys_enter_write LEFT JOIN sold ON grams = count' \
		'SELECT tid FROM sold GROUP BY tid HAVING min(grams) < 960 ORDER BY avg(grams)'; do
		equal "$(ask "$SALES" "$query")" "$(sqlite3 "$SALES.sqlite" "$query")"
	done
}

@test "the tables of 'table' and derived events are there, and the options select in them" {
	both_give "$SALES" 'SELECT syscall, errors, max_ns FROM syscalls' "write|$(held write 5 | grep -c -)|$(held write 6 | sort -n | tail -n 1)"
	equal "$(ask "$SALES" 'SELECT count(*) FROM sold' --tid 12 --where 'grams < 1000')" \
		"$(held sold 3,6 | grep -c '^12|9')"
	equal "$(ask "$SALES" 'SELECT grams FROM sold' --limit 2)" "$(held sold 6 | head -n 2)"
	fails 0 'write GROUP BY in the query' tracectl sql "$SALES" 'SELECT count(*) FROM sold' --group-by tid
	make_with perfetto sched sched.pftrace
	equal "$(ask sched.pftrace 'SELECT comm, duration_ns FROM sched' --where 'end_state == D')" 'till|30000000'
	equal "$(ask sched.pftrace 'SELECT duration_ns, runnable_ns FROM off_cpu WHERE tid = 10 AND NOT clipped AND duration_ns')" \
		'40000000|2000000'
	fails 0 'left out the tables .*: sched, processes' tracectl convert sched.pftrace --where 'next_pid == 10' -o part.sqlite
	equal "$(sqlite3 part.sqlite 'SELECT count(*) FROM sched_switch')" 2
}

@test "only what a query names is filled" {
	# Naming the stacks warns that the binary is missing.
	fails 0 '/nowhere/shop' tracectl sql "$SALES" 'SELECT max(stack) FROM sold'
	fails 0 '^$' tracectl sql "$SALES" 'SELECT max(price) FROM sold'
	# Filling the table sched fails with a --where that is about the events.
	make_with perfetto sched sched.pftrace
	fails 0 '^$' tracectl sql sched.pftrace 'SELECT count(*) FROM sched_switch' --where 'next_pid == 10'
	fails 2 "no field 'next_pid'" tracectl sql sched.pftrace 'SELECT count(*) FROM sched' --where 'next_pid == 10'
}

@test "a bad query gets SQLite's message and the tables" {
	tables='the tables are sold, sys_enter_write, sys_exit_write, syscalls, .*stacks, frames'
	fails 2 "near \"SELEC\": syntax error; $tables" tracectl sql "$SALES" 'SELEC 1'
	fails 2 "no such table: sould; did you mean 'sold'.*$tables" tracectl sql "$SALES" 'SELECT * FROM sould'
	fails 2 "no such column: cost; sold has time_ns, .*price.*$tables" tracectl sql "$SALES" 'SELECT cost FROM sold'
	fails 1 "nothing for the table sched, which needs .*$tables" tracectl sql "$SALES" 'SELECT * FROM sched'
	fails 2 'one statement' tracectl sql "$SALES" 'SELECT 1; SELECT 2'
	fails 1 'malformed JSON' tracectl sql "$SALES" 'SELECT json(item) FROM sold' -o out.csv
	[[ ! -e out.csv ]]
}

@test "a query cannot attach, load or write anything, but can sort much" {
	for query in "ATTACH 'new.db' AS new" "VACUUM INTO 'new.db'" "SELECT load_extension('libm.so.6')" 'DELETE FROM sold' \
		'CREATE TABLE t (a)' 'PRAGMA temp_store = FILE'; do
		fails 2 'can only read' tracectl sql "$SALES" "$query"
	done
	equal "$(find . "$TMPDIR" -mindepth 1)" ''
	# These 20 MB are ten times what SQLite sorts without temporary storage.
	equal "$(ask "$SALES" "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
		SELECT count(*), count(DISTINCT wide), sum(i) FROM (SELECT i, printf('%01000d', i * 7 % 20000) AS wide FROM n GROUP BY wide)")" \
		'20000|20000|200010000'
}

@test "a source on a pipe serves several tables, and a warning comes once" {
	run -0 --separate-stderr tracectl sql - 'SELECT count(*) > 0 FROM sold, syscalls, processes' --format csv < <(gzip -c "$SALES")
	equal "${lines[1]}" 1
	make_with perf_data troubled troubled.data
	run -0 --separate-stderr tracectl convert troubled.data -o a.sqlite -o b.folded
	# shellcheck disable=SC2154 # Set by run.
	equal "$(grep -c ' lost, and not in this result' <<<"$stderr")" 1
	equal "$(sort <<<"$stderr" | uniq -d)" ''
	matches "$(sqlite3 a.sqlite "SELECT value FROM source_info WHERE key = 'gap'")" ' lost, and not in this result'
}

@test "a database goes to several outputs and into a pipe, and leaves nothing when the disk is full" {
	tracectl convert "$NAMES" --no-symbols -o a.sqlite -o b.SQLITE -o c.csv
	tracectl convert "$NAMES" --no-symbols --format sqlite -o - | cmp - a.sqlite
	cmp a.sqlite b.SQLITE
	equal "$(wc -l <c.csv)" 10
	fails 1 'cannot write full.sqlite: File too large' prlimit --fsize=20000 tracectl convert "$SALES" -o full.sqlite
	[[ ! -e full.sqlite ]]
}

# bats test_tags=root
@test "a session in the daemon can be queried, counted and exported" {
	start_daemon
	tracectl record --events "$FUTEX,syscalls:sys_exit_futex" --stacks fp -o recorded.sqlite -- futex_storm 100
	tracectl fetch last -o fetched.sqlite
	query="SELECT count(*), sum(val), sum(ret), count(duration_ns), decoded_op FROM sys_enter_futex
		WHERE stack IN (SELECT stack FROM frames WHERE function = 'main')"
	expected='100|4950|0|100|FUTEX_WAKE_PRIVATE'
	equal "$(tracectl sql last "$query" --format csv | tail -n 1 | tr , '|')" "$expected"
	equal "$(sqlite3 recorded.sqlite "$query")" "$expected"
	equal "$(sqlite3 fetched.sqlite "$query")" "$expected"
	equal "$(tracectl hist last --of val --json | jq -cs '[(map(.count) | add), .[0].p50, .[0].sum]')" '[100,49,4950]'
}

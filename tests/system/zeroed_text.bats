#!/usr/bin/env bats
# Text in which a crash has left a page of NUL bytes.
# bats file_tags=importer
load imports

# Usage: zero_page FILE OFFSET [SIZE], which writes the file damaged.txt.
zero_page() {
	cp "$1" damaged.txt
	dd if=/dev/zero of=damaged.txt bs="${3:-4096}" count=1 seek="$2" oflag=seek_bytes conv=notrunc status=none
}

# Usage: whole_records OFFSET RECORD-SIZE COUNT. Prints how many records lie clear of the page.
whole_records() {
	echo $(($1 / $2 + $3 - ($1 + 4096 + $2 - 1) / $2))
}

@test "folded stacks keep their whole lines, and tell of the rest" {
	for number in {1000..1999}; do echo "main;in$number;at$number 1"; done >f.folded
	for offset in 0 4096 8200 $((21000 - 4096)); do
		zero_page f.folded "$offset"
		fails 0 'skipped 1 damaged place with 4,096 NUL bytes' tracectl convert damaged.txt -o out.folded
		equal "$(grep -v '^#' out.folded | comm -23 - f.folded)" ''
		# Where the page ends with a line, the next has lost the line end before it.
		whole=$(whole_records "$offset" 21 1000)
		between "$(total <out.folded)" $((whole - 1)) "$whole"
		equal "$(fact damaged.txt .damaged_chunks)" 1
		fails 0 '4,096 NUL bytes' tracectl top out.folded
	done
}

@test "perf script text gives no sample another's frames, or only some of its own" {
	for heading in 'shop 1 1.000000: cycles: ' 'shop 1 ' ''; do
		for number in {1000..1199}; do
			echo "$heading"
			printf '\t%16x %s (/shop)\n' 1 "leaf$number" 2 "middle$number" 3 "root$number"
			echo
		done >s.txt
		size=$(($(stat -c %s s.txt) / 200))
		for offset in 0 $(seq $((10 * size)) 17 $((11 * size))); do
			zero_page s.txt "$offset"
			fails 0 'skipped 1 damaged place with 4,096 NUL bytes' tracectl events damaged.txt --json --show-stacks
			equal "$(jq -cs 'map(.stack | [length, (map(.[-4:]) | unique | length)]) | unique' <<<"$output")" '[[3,1]]'
			whole=$(whole_records "$offset" "$size" 200)
			between "${#lines[@]}" $((whole - 1)) $((whole + 1))
		done
	done
}

@test "a zeroed part that is longer than a line may be is damage too" {
	awk 'BEGIN { for (n = 0; n < 100000; n++) print "shop 1 1.000000: cycles:" }' >s.txt
	zero_page s.txt 1010 2000000
	fails 0 '2,000,000 NUL bytes.*line 41' tracectl info damaged.txt --json
	equal "$(jq .records <<<"$output")" $((100000 - 80001))
}

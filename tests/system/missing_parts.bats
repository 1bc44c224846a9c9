#!/usr/bin/env bats
# Binary traces that are cut exactly between two records, or in which a page has been zeroed.
# bats file_tags=importer
# shellcheck disable=SC2154 # `run` sets $stderr.
load imports

CIRCULAR_IN_KIB=0x2002
SERIES_IN_KIB=0x2008

# Writes the copy zeroed.trace. Usage: zero_out FILE OFFSET SIZE
zero_out() {
	cp "$1" zeroed.trace
	dd if=/dev/zero of=zeroed.trace bs="$3" count=1 seek="$2" oflag=seek_bytes conv=notrunc status=none
}

# Usage: says_nothing_is_missing SOURCE
says_nothing_is_missing() {
	run --separate-stderr tracectl info "$1" --json
	equal "$status $(grep -cE 'byte|lost' <<<"$stderr" || true)" '0 0'
}

# Each line has a header's mode, its limit on the size, its count of buffers, and the number of the first buffer.
etl_headers() {
	cat <<-EOF
		1 0 8 1
		2 100 8 1
		$CIRCULAR_IN_KIB 16 50 43
		$SERIES_IN_KIB 16 8 1
		$SERIES_IN_KIB 16 8 101
		$SERIES_IN_KIB 64 108 101
	EOF
}

@test "a Windows trace of any mode that is cut at a buffer's end says so, and a whole one says nothing" {
	while read -ra header; do
		make_with etl eight_buffers t.etl "${header[@]}"
		says_nothing_is_missing t.etl
		head -c $((5 * 2048)) t.etl >cut.etl
		fails 0 'it ends at byte 10,240, after 5 of its [78] buffers' rows cut.etl length --event cpu-sample
		equal "$output" 4
	done < <(etl_headers)
}

@test "a circular Windows trace counts the buffers that it has overwritten" {
	make_with etl eight_buffers t.etl $CIRCULAR_IN_KIB 16 50 43
	equal "$(fact t.etl .overwritten_buffers)" 42
}

@test "zeroed buffers of a Windows trace are damage, and room that was never used is none" {
	while read -ra header; do
		make_with etl eight_buffers t.etl "${header[@]}"
		for offset in 4096 12288; do
			zero_out t.etl $offset 4096
			fails 0 "damaged buffers? .*the first at byte ${offset%???},${offset: -3}" rows zeroed.trace length --event cpu-sample
			equal "$output" 5
		done
		truncate --size +8K t.etl
		says_nothing_is_missing t.etl
	done < <(etl_headers)
}

# bats test_tags=corpus
@test "a real circular Windows trace that is cut at a buffer's end says so" {
	head -c $((3 * 65536)) "$TRACECTL_CORPUS/etl/win10-nosamples.etl" >cut.etl
	fails 0 'after 3 of its 5 buffers' tracectl info cut.etl
}

@test "a zeroed page of a .NET trace is told, and invents no records" {
	for version in 4 6; do
		make_with nettrace long_blocks t.nettrace $version
		says_nothing_is_missing t.nettrace
		for offset in $(seq 4096 8192 $(($(stat -c %s t.nettrace) - 4096))); do
			zero_out t.nettrace "$offset" 4096
			fails 0 'at byte [0-9]' rows zeroed.trace 'map(.time_ns) | length - (unique | length)' --event cpu-sample
			# The record in which the zeroes start may have lost its time.
			between "$output" 0 1
		done
	done
}

@test "a pipe of perf's that is cut between the records of a round says so" {
	make_with perf_data rounds p.data
	says_nothing_is_missing p.data
	for cut in '8 4' '96 3' '280 1'; do
		head -c "-${cut% *}" p.data >cut.data
		fails 0 "it is cut short at byte $(stat -c %s cut.data), inside a round" rows cut.data length
		equal "$output" "${cut#* }"
	done
}

# bats test_tags=root
@test "the pipes that perf record and perf inject write are taken to be whole" {
	perf_record -N -e cpu-clock -o - -- awk 'BEGIN { while (n++ < 1e6); }' >p.data
	perf --buildid-dir "$PERF_BUILDID_DIR" inject --build-ids -i - -o - <p.data >injected.data
	says_nothing_is_missing p.data
	says_nothing_is_missing injected.data
}

@test "zeroes among the names and build ids that perf writes last are told" {
	make_with perf_data many_build_ids p.data
	says_nothing_is_missing p.data
	zero_out p.data 8192 4096
	fails 0 'names and build ids is damaged at byte 8,[0-9]{3}' rows zeroed.trace length
	equal "$output" 3
	# The header has the offset and the size of the records, and the table of those parts follows them.
	zero_out p.data $(($(od -An -tu8 -j40 -N16 p.data | xargs | tr ' ' +))) 48
	fails 0 'names and build ids is damaged' tracectl info zeroed.trace
}

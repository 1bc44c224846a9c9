#!/usr/bin/env bats
# perf.data files whose lost records may have been reports of mappings.
# bats file_tags=importer
# shellcheck disable=SC2154 # `run` sets $stderr.
load imports

# Sets $output to each sample's leaf, and $stderr. Usage: read_leaves KIND
read_leaves() {
	make_with perf_data "$1" p.data
	equal "$(rows p.data 'map(.stack[1]) | unique')" '["shop+0x200"]'
	run --separate-stderr rows p.data 'map(.stack[0]) | join(" ")'
}

@test "an address that has held several libraries has no name from a loss until the next mapping" {
	read_leaves loss_after_two_plugins
	equal "$output" 'first.so+0x100 second.so+0x100 [unknown] last.so+0x100'
	matches "$stderr" 'process 10 has had several libraries at one address'
}

@test "where perf has counted lost reports, any library that can be unloaded is in doubt" {
	read_leaves loss_of_reports
	equal "$output" 'first.so+0x100 [unknown] last.so+0x100'
	matches "$stderr" '1 stack with frames shown as \[unknown\], since reports of mappings were lost'
}

@test "a profile that shows no sign of having lost more than samples keeps its names" {
	read_leaves loss_after_one_plugin
	equal "$output" 'first.so+0x100 first.so+0x100 last.so+0x100'
	read_leaves loss_of_samples_only
	equal "$output" 'first.so+0x100 second.so+0x100 second.so+0x100 last.so+0x100'
}

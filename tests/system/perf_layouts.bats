#!/usr/bin/env bats
# perf.data files in layouts that the tests write by the format's documentation, and EventHeader payloads.
# bats file_tags=importer
load imports

SOLD='{"price":-250,"sizes":[3,258],"item":"tea","buyer":"Ann","till":"0xc0ffee"}'

@test "perf reads the made files as they are meant" {
	for kind in little big big_32 oldest; do
		make_with perf_data $kind p.data
		equal "$(perf script -f -i p.data -G -F comm,tid,cpu,time | xargs)" 'shop 10 [003] 5.000000: shop 10 [003] 6.000000: shop 10 [003] 7.000000:'
		matches "$(perf script -f -i p.data)" 'price=-250 item=tea'
	done
}

@test "byte order, word size, mode, the attributes' size and compression make no difference" {
	for kind in little big big_32 big_pipe oldest newer compressed compressed_2; do
		make_with perf_data $kind p.data
		equal "$(rows p.data 'map([.time_ns / 1e9, .event, .comm, .tid, .cpu])')" \
			'[[0,"cpu-clock:HG","shop",10,3],[1,"shop:sold","shop",10,3],[2,"cpu-clock:HG","shop",10,3]]'
		equal "$(rows p.data '.[1].fields')" "$SOLD"
		equal "$(rows p.data 'map(.stack) | unique')" '[["shop+0x100","shop+0x200"]]'
	done
}

@test "a sample with every part gives each as a field" {
	make_with perf_data everything p.data
	equal "$(perf script -f -i p.data -G -F event,period,addr,weight,phys_addr,code_page_size | head -n 1 | xargs)" '500 cpu-clock:HG: add 77 f00 2M'
	equal "$(rows p.data '.[2].fields')" '{"period":800,"ip":"0x400100","addr":"0xadd","weight":77,"data_src":"0x42","transaction":"0x6","phys_addr":"0xf00","cgroup":99,"data_page_size":4096,"code_page_size":2097152,"counters":[2000,10],"raw":[97,98,99,100],"branches":[{"from":"0x400010","to":"0x400020","mispredicted":true,"cycles":9}]}'
	equal "$(rows p.data 'map(.fields.period)' --event page-faults)" '[3,7]'
}

@test "LBR call stacks, and user frames that come later, are stacks" {
	make_with perf_data calls p.data
	equal "$(rows p.data 'map(.stack)')" '[["shop+0xf0","shop+0x210","shop+0x310"],["shop+0x500","shop+0x600"]]'
}

@test "what is lost, unknown or undecodable is counted and told, and the rest is read" {
	make_with perf_data troubled p.data
	fails 0 '40 records lost.*1 pause in sampling.*skipped 1 record of an unknown type.*skipped 16 B of hardware trace.*kept 2 samples that could not be decoded' \
		tracectl info p.data --json
	equal "$(jq -c '[.events, .lost, .throttled, .unknown_records, .undecoded_records]' <<<"$output")" \
		'[{"cpu-clock:HG":3,"shop:sold":2,"unknown-event":1},40,1,1,2]'
	equal "$(rows p.data 'map(.fields)' --event unknown)" '[{"size":16,"type":4000}]'
}

@test "a file cut anywhere gives an answer or a message with the place" {
	make_with perf_data little p.data
	for ((size = 8; size < $(stat -c %s p.data); size += 53)); do
		head -c $size p.data >cut.data
		run --separate-stderr tracectl info cut.data
		between "$status" 0 1
		# shellcheck disable=SC2154 # Set by run.
		matches "$stderr" "at byte [0-9]"
	done
}

@test "EventHeader payloads give their events, values and header, in either byte order" {
	for container in dat perf; do
		make_with eventheader $container e.any
		equal "$(rows e.any '.[:2] | map([.event, .fields, .decoded]) | unique[]')" \
			'["Shop:Sale",{"price":-5,"item":"tē😀","paid":true,"weight":0.1,"error":2,"from":"127.0.0.1","note":null,"lines":[{"code":"0xbeef","tags":["ok"]},{"code":"0x7","tags":[]}],"price_2":"18446744073709551615"},{"error":"ENOENT"}]'
		equal "$(rows e.any '.[1].meta')" \
			'{"level":4,"keyword":"0xa1","opcode":1,"id":300,"version":2,"tag":4660,"activity":"00010203-0405-0607-0809-0a0b0c0d0e0f","related_activity":"10111213-1415-1617-1819-1a1b1c1d1e1f"}'
		equal "$(rows e.any length --where 'price < 0 && meta.level == 4 && paid == 1')" 2
		equal "$(rows e.any length --event 'Shop_L4*')" 5
	done
}

@test "an EventHeader payload that is cut, or nested past the limit, keeps its tracepoint's fields" {
	make_with eventheader perf e.data
	fails 0 "kept 2 EventHeader payloads with the tracepoint's fields alone" tracectl events e.data
	equal "$(rows e.data '.[2].fields | [paths | length] | max')" 9
	equal "$(rows e.data '.[3:] | map([.event, .fields]) | unique[]')" \
		'["user_events:Shop_L4Ka1Gsales",{"eventheader_flags":7,"version":2,"id":300,"tag":4660,"opcode":1,"level":4}]'
}

@test "a file of no known format gets the list of the known ones" {
	head -c 5000 "$(command -v jq)" >program.data
	fails 1 'its format is not known; .*PerfCollect archives, CTF folders, perf.data, .*pprof, .*perf script text, folded stacks' tracectl top program.data
	head -c 100M /dev/zero | zstd >zeroes.zst
	fails 1 'its format is not known' tracectl top zeroes.zst
}

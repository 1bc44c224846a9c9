#!/usr/bin/env bats
# .NET traces: files that the tests write by the format's documentation, and real ones beside what TraceEvent reads.
# bats file_tags=importer
# shellcheck disable=SC2154 # `run` sets $stderr.
load imports

RUNTIME=Microsoft-Windows-DotNETRuntime
LAYOUTS=(compressed plain narrow version_5 version_6 plain_6)
CORE_3=$TRACECTL_CORPUS/nettrace/eventpipe-dotnetcore3.0-win-x64-objver4.nettrace

@test "version, word size and compressed headers make no difference" {
	for kind in "${LAYOUTS[@]}"; do
		make_with nettrace "$kind" t.nettrace
		fails 0 '^$' tracectl info t.nettrace --json
		equal "$(jq -c '[.format, .records, .lost, .start_time, .duration_ns]' <<<"$output")" \
			'["nettrace",11,0,"2024-02-29T12:30:15.251000Z",6000000]'
		equal "$(rows t.nettrace '.[:5] | map([.time_ns / 1e6, .event, .pid, .tid, .cpu])')" \
			'[[0,"cpu-sample",70,71,null],[1,"Shop:Sold",70,71,3],[2,"cpu-sample",70,72,null],[3,"'$RUNTIME':GC/AllocationTick",70,71,3],[4,"cpu-sample",70,71,null]]'
		equal "$(rows t.nettrace '.[:3] | map(.fields)')" \
			'[{"period":2000000,"type":"managed"},{"item":"tea","price":-250},{"period":2000000,"type":"external"}]'
		equal "$(rows t.nettrace '.[:5] | map(.stack | join(" "))')" \
			'["Shop.Till.Sell Shop.Till.Main","Shop.Till.Sell Shop.Till.Main","[unknown] Shop.Till.Main","","Shop.Till.Count Shop.Till.Main"]'
	done
}

@test "the runtime's events have their fields, with pointers of the trace's size" {
	make_with nettrace compressed t.nettrace
	equal "$(rows t.nettrace '.[3] | [.fields, .decoded]')" \
		'[{"AllocationAmount":24,"AllocationKind":1,"ClrInstanceID":9,"AllocationAmount64":1099511627776,"TypeID":"0x7f0000000008","TypeName":"Cup","HeapIndex":0,"Address":"0x7f0000000010"},{"AllocationKind":"Large"}]'
	make_with nettrace narrow t.nettrace
	equal "$(rows t.nettrace '.[3].fields | [.TypeID, .TypeName, .Address]')" '["0xf0000008","Cup","0xf0000010"]'
}

@test "a profile has the process, the assembly, and each sample's interval" {
	make_with nettrace compressed t.nettrace
	equal "$(tracectl convert t.nettrace --event cpu-sample --where 'type == "managed"' --format folded -o - | sort | xargs)" \
		'shop.exe;shop.exe;Shop.Till.Main;Shop.Till.Count 1 shop.exe;shop.exe;Shop.Till.Main;Shop.Till.Sell 1'
	equal "$(fact t.nettrace '.modules | map(.path)')" '["C:/shop/Shop.dll"]'
	tracectl convert t.nettrace -o p.pb.gz
	matches "$(pprof -top p.pb.gz)" 'Type: cpu.*Total samples = 6ms.* 6ms +100% +Shop.Till.Main'
}

@test "the process has the command line that the trace ends with" {
	make_with nettrace compressed t.nettrace
	matches "$(tracectl table processes t.nettrace)" ' 70 .* shop.exe +C:.+my shop.+shop.exe --open all day$'
}

@test "an address that is used again has the name of its time" {
	make_with nettrace reused t.nettrace
	equal "$(rows t.nettrace 'map(.stack[0])' --event cpu-sample)" '["First","Second","Third"]'
}

@test "a trace without a rundown says why its frames have no names" {
	make_with nettrace no_rundown t.nettrace
	fails 0 'it has no rundown.*its frames have no names' tracectl top t.nettrace
	matches "$output" '100.0% .*\[unknown\]'
}

@test "every type of field keeps its whole value" {
	make_with nettrace types t.nettrace
	equal "$(rows t.nettrace '.[0] | [.fields, .decoded]')" \
		'[{"a":-1,"b":255,"c":-2,"d":65535,"e":-3,"f":4294967295,"g":"-9223372036854775808","h":"18446744073709551615","i":0.1,"j":2.5,"k":-12.5,"l":true,"m":"é","n":"132224078450000000"},{"n":"2020-01-02T03:04:05.000000Z"}]'
	equal "$(rows t.nettrace '.[1] | [.fields, .meta]')" \
		'[{"text":"té😀","text_2":"�x","id":"01020304-0506-0708-090a-0b0c0d0e0f10"},{"activity":"01020304-0506-0708-090a-0b0c0d0e0f10"}]'
	equal "$(rows t.nettrace '.[2].fields')" '{"cup":{"size":2,"lid":{"on":true}},"after":9}'
	equal "$(rows t.nettrace '.[3].fields')" '{"sizes":[3,"1152921504606846976"],"none":[],"pairs":[{"key":"k","value":-1}]}'
	equal "$(rows t.nettrace '.[4] | [.fields, .tid, .comm]')" \
		'[{"SourceName":"Http","EventName":"Out","Arguments":[{"Key":"Host","Value":"shop"}]},null,"thread 1099511627776"]'
}

@test "version 6 has more types, labels, several processes, and ids that are used again" {
	make_with nettrace types_6 t.nettrace
	equal "$(rows t.nettrace '.[0].fields | del(.raw)')" \
		'{"low":-3,"high":"18446744073709551615","open":true,"pair":[7,8],"name":"tea","near":[1,2],"far":"cup"}'
	equal "$(rows t.nettrace '.[0].meta')" \
		'{"activity":"01020304-0506-0708-090a-0b0c0d0e0f10","labels":{"trace_id":"000102030405060708090a0b0c0d0e0f","span_id":"0000000000000abc","till":"two","debt":-5}}'
	equal "$(rows t.nettrace '[.[1].fields.ClientSequenceNumber, .[2].fields]')" '[77,{"Count":1,"Depth":2,"ClrInstanceID":9}]'
	equal "$(rows t.nettrace '[.[0].comm, (.[0, 3] | [.event, .pid, .tid])]')" '["clerk",["Shop:New",80,81],["Shop:Other",90,91]]'
	equal "$(fact t.nettrace .lost)" 2
}

@test "the kernel's samples have names from the trace's own symbols" {
	make_with nettrace universal t.nettrace
	equal "$(rows t.nettrace 'map([.comm, .cpu, .fields.period, .stack])' --event cpu-sample)" '[["shop",3,6000000,["ring"]]]'
	equal "$(fact t.nettrace '.modules | map(.path)')" '["/lib/libtill.so"]'
}

@test "a frame without a symbol has the file that was mapped at its time, and its offset there" {
	make_with nettrace linux_libraries t.nettrace
	equal "$(rows t.nettrace '.[].stack | join(" < ")' --event cpu-sample)" 'libtill.so+0x3500 < libssl.so.3+0x500 < [unknown]
void till::open(int) < ring
ring
libbank.so+0x10
[unknown] < libbank.so+0x10'
}

@test "a method is one function of its assembly, however it was compiled" {
	make_with nettrace linux_tiers t.nettrace
	equal "$(tracectl top t.nettrace --event cpu-sample --counts --json | jq -r '"\(.self) \(.module) \(.function)"' | sort)" \
		'1 bank Bank.Safe`2[System.__Canon,System.Int32].<Open>b__0
1 memfd:doublemapper stub<1> AllocateTemporaryEntryPoints<PRECODE_STUB>
4 shop.dll Shop.Cart.Add'
}

@test "gaps in a thread's sequence numbers are lost records" {
	make_with nettrace lossy t.nettrace
	fails 0 '534 records lost' tracectl info t.nettrace --json
	equal "$(jq -c '[.records, .lost]' <<<"$output")" '[4,534]'
}

@test "what is damaged, unknown or undecodable is counted and told, and the rest is read" {
	make_with nettrace troubled t.nettrace
	fails 0 'rest of 1 damaged block \(first at byte [0-9]+\).*1 block of an unknown type.*skipped 1 record whose metadata is missing.*1 record whose stack is missing.*1 record that could not be decoded.*1 record as raw bytes' \
		tracectl info t.nettrace --json
	equal "$(jq -c '[.events, .unknown_records, .undecoded_records]' <<<"$output")" '[{"Shop:Sold":4,"Shop:event-2":1},2,2]'
	equal "$(rows t.nettrace 'map([.fields[]])')" '[[5,null,"05 00 00 00 06 00"],[5,6,"07"],["48 6f"],[1,2,null],[3,4,null]]'
}

# bats test_tags=slow
@test "a file cut anywhere gives its whole records and the place, or a message" {
	for kind in compressed plain version_6; do
		make_with nettrace $kind t.nettrace
		local whole before=0
		whole=$(stat -c %s t.nettrace)
		for size in $(seq 8 67 $((whole - 2))) $((whole - 1)); do
			head -c "$size" t.nettrace >cut.nettrace
			run --separate-stderr tracectl info cut.nettrace --json
			matches "$status $stderr" "^(1 .*ends at byte $size, inside its header|0 .*it ends .* at byte [0-9])"
			((status == 1)) && continue
			count=$("$PICK" .records <<<"$output")
			between "$count" "$before" 11
			before=$count
		done
		equal "$before" 11
	done
}

@test "a cut inside a block keeps the records before it, and names the first byte that is left out" {
	make_with nettrace plain t.nettrace
	# The last row is a header of 80 bytes and a padded payload of 4; a tag ends the block, and another the file.
	local start=$(($(stat -c %s t.nettrace) - 86))
	head -c $((start + 40)) t.nettrace >cut.nettrace
	fails 0 'it ends inside a record.*only a part of its rundown' tracectl info cut.nettrace --json
	matches "${stderr//,/}" "at byte $start;"
	equal "$(jq .records <<<"$output")" 10
}

@test "a version that cannot be read is refused by name" {
	make_with nettrace netperf t.netperf
	fails 1 'it is a netperf file, version 3 .*reads versions 4 to 6' tracectl info t.netperf
	make_with nettrace version_7 t.nettrace
	fails 1 'nettrace file of version 7.3; tracectl reads versions 4 to 6' tracectl info t.nettrace
	make_with nettrace newer_block t.nettrace
	fails 1 'its EventBlock at byte 102 is of version 3' tracectl info t.nettrace
}

@test "what is past a limit is refused, and a payload cannot cause endless work" {
	make_with nettrace fields t.nettrace 1024
	equal "$(rows t.nettrace '.[0].fields | length')" 1024
	make_with nettrace fields t.nettrace 1025
	fails 1 'more than 1024 fields' tracectl info t.nettrace
	make_with nettrace kinds t.nettrace 16385
	fails 1 'more than 16384 kinds of event' tracectl info t.nettrace
	make_with nettrace deep t.nettrace
	fails 1 'fields more than 16 deep' tracectl info t.nettrace
	make_with nettrace endless t.nettrace
	fails 0 '1 record that could not be decoded' tracectl events t.nettrace --json
	equal "$(jq .fields.all <<<"$output")" null
}

@test "a long trace keeps every sample and name across its sequence points" {
	make_with nettrace large t.nettrace 100001
	equal "$(fact t.nettrace '[.events["cpu-sample"], .lost]')" '[100001,0]'
	equal "$(tracectl convert t.nettrace --event cpu-sample --format folded -o - | total ';Shop.Till.Step[0-9]+ ')" 100001
}

# bats test_tags=corpus
@test "real traces have the manifest's records, in order of time" {
	local path pid records samples number=0
	while read -r path pid records samples; do
		equal "$(fact "$TRACECTL_CORPUS/$path" '[.records, .events["cpu-sample"] // 0, .lost, .undecoded_records]')" "[$records,$samples,0,0]"
		equal "$(tracectl events "$TRACECTL_CORPUS/$path" --json | jq -r '"\(.time_ns) \(.pid)"' |
			awk -v pid="$pid" '$1 >= last && $2 == pid { count++ } { last = $1 } END { print count }')" "$records"
		((++number))
	done < <(sed -nE 's/^(nettrace[^\t]*)\t.* pid ([0-9]+), ([0-9]+) events, ([0-9]+) Sample.*/\1 \2 \3 \4/p' "$TRACECTL_CORPUS/MANIFEST.tsv")
	equal "$number" 3
}

# bats test_tags=corpus
@test "a real rundown names every frame" {
	equal "$(rows "$TRACECTL_CORPUS/nettrace/only_managed_samples.nettrace" 'map(.stack[]) | unique' --event cpu-sample)" \
		'["NoNativeStacks.Program.FindByte","NoNativeStacks.Program.InnerLoop","NoNativeStacks.Program.Main","NoNativeStacks.Program.Test"]'
}

# TraceEvent's list calls the two events of memory pressure "GC", having no names for them. It lacks ILToNativeMap, and
# so adds up to 35 fewer than the 105,540 rows that the manifest has counted in the file.
# bats test_tags=corpus
@test "each kind of event has TraceEvent's count" {
	equal "$(fact "$CORE_3" '.events | to_entries[] | "\(.key) \(.value)"' | sed 's/:/\//; s/GC\/..creaseMemoryPressure/GC/; /ILToNativeMap 35$/d' |
		awk '{ sums[$1] += $2 } END { for (name in sums) print name ", " sums[name] }' | sort)" \
		"$(cut -d, -f1,2 "$CORE_3.baseline.txt" | sed '1s/.*Thread\/Sample/cpu-sample/' | sort)"
}

# bats test_tags=corpus
@test "the first event of each kind has TraceEvent's time, thread and values" {
	for trace in "$CORE_3" "$TRACECTL_CORPUS"/nettrace/*checkpoints.nettrace; do
		tracectl events "$trace" --json | /usr/bin/python3 -B "$BATS_TEST_DIRNAME/../oracles/trace_event_baseline.py" "$trace.baseline.txt" >>compared
	done
	equal "$(sed /^same/d compared)" ''
	between "$(grep -c ^same compared)" 200 400
}

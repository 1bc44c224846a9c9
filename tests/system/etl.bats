#!/usr/bin/env bats
# Windows traces, made by the formats' documentation or from the corpus, and the PDB files that lld-link writes.
# bats file_tags=importer
load imports

SHOP=00112233-4455-6677-8899-aabbccddeeff
SAMPLES='1 0 till 2 shop.exe+0x10 shop.exe+0x100
2 1 till 2 ntoskrnl.exe+0x20 ntoskrnl.exe+0x200 shop.exe+0x40 shop.exe+0x400
3 1 till 2 ntoskrnl.exe+0x30 ntoskrnl.exe+0x300 shop.exe+0x40 shop.exe+0x400
4 2 shop.exe 2 shop.exe+0x50 shop.exe+0x500
5 2 till 2 ntoskrnl.exe+0x60 shop.exe+0x70 shop.exe+0x700
6 2 till 2 ntoskrnl.exe+0x80 ntoskrnl.exe+0x800
7 2 till 5 shop.exe+0x90
8 2 Idle 5 ntoskrnl.exe+0xa0
9 2 till 5 ntoskrnl.exe+0xb0
10 2 till 5 ntoskrnl.exe+0xc0'
X64=$TRACECTL_CORPUS/etl/net.4.5.2.x64.etl

# Prints "MILLISECOND CPU THREAD INTERVAL LEAF ... ROOT" for each.
samples() {
	rows "$1" '.[] | "\(.time_ns / 1e6) \(.cpu) \(.comm) \(.fields.period / 1e6) \(.stack | join(" "))"' --event cpu-sample "${@:2}"
}

# Makes shop.exe and Shop.pdb, and p.etl with a sample at every third byte of its functions. Sets $guid, $id and $offsets.
# Usage: link_shop BITS [COMPILER-FLAG]...
link_shop() {
	local size
	clang --target="$([[ $1 == 64 ]] && echo x86_64 || echo i686)-pc-windows-msvc" -fno-exceptions "${@:2}" -c "$WORKLOAD_SOURCES/windows_shop.cc" -o shop.obj
	lld-link /debug /entry:start /subsystem:console /nodefaultlib /safeseh:no /out:shop.exe /pdb:Shop.pdb shop.obj
	guid=$(llvm-pdbutil dump --summary Shop.pdb | awk -F '[{}]' '/GUID/ { print $2 }')
	id=${guid//-/}1
	size=$(llvm-readobj --sections shop.exe | awk '/VirtualSize/ { print $2; exit }')
	mapfile -t offsets < <(seq 4096 3 $((4096 + size - 1)))
	make_with etl program p.etl "$1" "$guid" 1 "${offsets[@]}"
}

store() {
	mkdir -p "$(dirname "$1")"
	cp Shop.pdb "$1"
}

leaves() {
	rows p.etl '.[].stack[0]' --event cpu-sample "$@"
}

# Prints the names in which the two differ. llvm-symbolizer adds a public symbol's types. It also gives that name to
# the padding behind a procedure, which then has no line.
unlike_llvm() {
	paste <(leaves --symbol-dir symbols) <(llvm-symbolizer --obj=shop.exe --relative-address --no-inlines "${offsets[@]}" | paste - - -) |
		awk -F '\t' '$1 != $2 && !index(" " $2, " " $1 "(") && !($1 ~ /^shop.exe\+/ && $3 ~ /:0:0$/)'
}

@test "stacks are joined from walks and keys, whatever the word size, compression, clock and order of buffers" {
	for kind in plain compressed windows_7_32 compressed_32 time_of_day cycles circular; do
		echo $kind
		make_with etl $kind t.etl
		equal "$(samples t.etl)" "$SAMPLES"
		equal "$(fact t.etl '[.format, .start_time, .duration_ns, .events["cpu-sample"], .damaged_buffers, .undecoded_records]')" \
			'["etl","2020-01-01T00:01:40.000000Z",11000000,10,0,0]'
	done
}

@test "events that a coarse clock gives one time each get their own stack" {
	make_with etl same_time t.etl
	equal "$(rows t.etl 'map(select(.time_ns == 16e6).stack | join(" "))')" \
		'["","shop.exe+0x10 shop.exe+0x100","ntoskrnl.exe+0x20 shop.exe+0x40","ntoskrnl.exe+0x30 shop.exe+0x40","shop.exe+0x50 shop.exe+0x500"]'
	fails 0 'does not say how often it sampled' tracectl info t.etl
}

@test "profiles leave out idle, DPC and ISR samples unless asked, and weigh the others by their interval" {
	make_with etl plain t.etl
	equal "$(rows t.etl 'map(.fields | select(.dpc or .isr) | [.dpc, .isr, .priority])')" '[[true,false,8],[false,true,8]]'
	fails 0 'left out 3 samples' tracectl convert t.etl -o p.pb.gz
	matches "$(pprof -top -unit ms p.pb.gz)" 'Type: cpu.*of 17ms total'
	tracectl convert t.etl -o p.pb.gz --include-idle
	matches "$(pprof -top -unit ms p.pb.gz)" 'of 32ms total'
}

@test "a mapping has its PDB file's GUID and age, and addresses count from the image's base" {
	make_with etl plain t.etl
	tracectl convert t.etl -o p.pb.gz
	run pprof -raw p.pb.gz
	matches "$output" '1: 0x1000000000/0x[0-9a-f]+/0x0 C:/bin/shop.exe 00112233445566778899AABBCCDDEEFF1 '
	matches "$output" '/SystemRoot/ntoskrnl.exe 00112233445566778899AABBCCDDEEFF1A '
	matches "$output" ': 0x1000000090 M=1 shop.exe\+0x90 '
}

@test "processes, threads and images are those of their time, also where only the last rundown lists them" {
	make_with etl lives t.etl
	equal "$(rows t.etl '.[] | "\(.pid) \(.tid) \(.comm) \(.stack[0])"' --event cpu-sample)" '100 104 till shop.exe+0x10
200 204 first.exe first.exe+0x20
200 204 wörker first.exe+0x30
200 204 wörker [unknown]
200 204 second.exe second.exe+0x20
200 204 wörker second.exe+0x30
200 204 wörker [unknown]'
	equal "$(fact t.etl '[.modules[].build_id[32:]] | sort')" '["1","14","A"]'
	equal "$(tracectl convert t.etl --format folded -o - --event cpu-sample --split-processes --process bin/second | total '^second.exe \(gpu\);')" 3
	equal "$(tracectl table processes t.etl --json | jq -c 'select(.pid == 200) | [.parent_pid, .start_ns / 1e6, .end_ns / 1e6, .command_line]')" \
		'[100,10,18,"first --type=gpu"]
[100,20,28,"second --type=gpu"]'
	equal "$(rows t.etl '.[0].fields | [.ParentID, .UserSID, .CommandLine]' --event Process/DCStop)" '[4,"S-1-5-18","shop.exe --open \"all dæy\""]'
}

@test "managed frames have the method that was there at the time, or that the rundown names" {
	make_with etl managed t.etl
	equal "$(samples t.etl)" '3 0 till 1 Shop.Till.Open Shop.Till.Main [jit] shop.exe+0x100
6 0 till 1 Shop.Till.Close Shop.Till.Main [jit] shop.exe+0x100'
	equal "$(rows t.etl '.[].stack' --event GC/Triggered)" '["Shop.Till.Main"]'
	equal "$(fact t.etl '.modules[0].path')" C:/bin/Till.dll
}

@test "context switches are the same events in their plain and their compact forms" {
	make_with etl switches t.etl
	equal "$(rows t.etl '.[] | [.time_ns / 1e6, .fields[]]' --event Thread/CSwitch)" '[2,0,0,"Running","",104,9]
[4,104,9,"Waiting","UserRequest",108,7]
[5,108,7,"Waiting","WrQueue",0,0]
[5.5,0,0,"Running","",104,10]
[6.5,104,10,"Ready","",0,0]
[9,0,0,"Running","",108,6]
[11,108,6,"Terminated","",null,null]'
	equal "$(table_rows sched t.etl 'map(select(.tid == 108))[-1] | [.duration_ns / 1e6, .end_state]')" '[2,"Terminated"]'
	equal "$(rows t.etl '.[1] | [.tid, .stack]' --event Thread/CSwitch)" '[108,["ntoskrnl.exe+0x10","shop.exe+0x20"]]'
	equal "$(rows t.etl 'map([.pid, .tid, .fields.pid])' --event Dispatcher/ReadyThread)" '[[100,104,108]]'
}

@test "every kind of header gives a record, with its bytes where its fields are not known" {
	make_with etl headers t.etl
	equal "$(rows t.etl '.[:7][] | "\(.time_ns / 1e6) \(.pid) \(.tid) \(.event) \([.fields[]] + .stack | join(" "))"' --time-start 0.002)" \
		"2 100 104 $SHOP:Opcode(5) 48 6f
3 100 104 $SHOP:Opcode(6) 48 69
4 100 104 $SHOP:EventID(9) 01 ntoskrnl.exe+0x10 shop.exe+0x20
5 100 104 $SHOP:Message(12) 02
6 100 104 Thread/Opcode(240) 03
7 100 null TcpIp/Send 100 512 127.0.0.1 10.0.0.2 443 80
8 100 104 FileIO/FileCreate 0xf C:\\a"
}

@test "TraceLogging events, and those that merging has described, have their names and fields" {
	make_with etl headers t.etl
	equal "$(rows t.etl '.[].fields' --event Shop:Sale)" \
		'{"price":-5,"item":"tē😀","note":"ok","paid":true,"sizes":[3,258],"lines":[{"code":"0xbeef","tag":"a"},{"code":"0x7","tag":"b"}],"user":"S-1-5-18","title":"Mr"}'
	equal "$(rows t.etl '.[].fields' --event Shop-Till:Order/Start)" \
		'{"Count":2,"Lines":[{"Place":1,"Price":-1},{"Place":2,"Price":-2}],"Item":"tea","Code":"ab"}'
}

@test "compressed buffers may have matches of any length" {
	make_with etl long_match t.etl
	between "$(($(stat -c %s t.etl) - 262144))" 100 300
	equal "$(fact t.etl '[.records, .damaged_buffers]')" '[4002,0]'
}

@test "what is lost or damaged in a Windows trace is counted and told, and the rest is read" {
	make_with etl troubled t.etl
	fails 0 '40 records lost.*lost 3 buffers.*the rest of 2 damaged buffers .*first at byte 4,096.*kept 1 record that could not.*left out 1 part of stacks' \
		tracectl info t.etl --json
	equal "$(jq -c '[.lost, .lost_buffers, .damaged_buffers, .undecoded_records, .unknown_stack_keys]' <<<"$output")" '[40,3,2,1,1]'
	equal "$(samples t.etl)" '2 0 till 1 shop.exe+0x10
5 0 till 1 shop.exe+0x30'
}

@test "a Windows trace cut anywhere gives its whole records and the byte" {
	for kind in plain compressed; do
		make_with etl $kind t.etl
		last=0
		{ seq 90 397 "$(stat -c %s t.etl)" && echo 2048 && echo $(($(stat -c %s t.etl) - 1)); } | sort -n >sizes
		while read -r size; do
			head -c "$size" t.etl >cut.etl
			fails $((size < 420)) "at byte $(sed -E 's/(.)(...)$/\1,\2/' <<<"$size")" tracectl info cut.etl --json
			count=$("$PICK" .records <<<"${output:-{\"records\":0\}}")
			between "$count" "$last" 99
			last=$count
		done <sizes
		equal "$last" "$(fact t.etl .records)"
	done
}

@test "a Windows trace past a limit is refused, and a stack past one is cut" {
	make_with etl deep t.etl
	fails 0 'kept 1 record that could not be decoded in full' rows t.etl '.[0].stack | length' --event cpu-sample
	equal "$output" 1024
	make_with etl many_kinds t.etl
	fails 1 'more than 16384 kinds of event' tracectl info t.etl
	make_with etl bomb t.etl
	fails 1 'unpacks to more than' tracectl info t.etl
}

@test "procedure symbols name frames as llvm-symbolizer does" {
	for bits in 64 32; do
		link_shop $bits -g -gcodeview
		store "symbols/Shop.pdb/$id/Shop.pdb"
		equal "$(leaves --symbol-dir symbols | sort -u | grep -v '^shop.exe+' | xargs)" \
			'count_coins shop::till::open shop::till::operator() shop::till::till shop::till::~till start weigh'
		equal "$(unlike_llvm)" ''
	done
}

@test "public symbols name frames where there are no others, without their decoration" {
	for bits in 64 32; do
		link_shop $bits
		store "symbols/Shop.pdb/$id/Shop.pdb"
		equal "$(leaves --symbol-dir symbols | sort -u | xargs)" 'shop::till::open shop::till::operator() shop::till::till shop::till::~till start weigh'
		equal "$(unlike_llvm)" ''
	done
}

@test "code that was moved after linking, or apart from its procedure, has its function's name" {
	mkdir symbols
	make_with etl pdb symbols/Shop.pdb
	equal "$(llvm-pdbutil dump --symbols symbols/Shop.pdb | grep -o 'S_[A-Z0-9]* ' | xargs)" 'S_GPROC32 S_END S_SEPCODE S_END S_THUNK32 S_END'
	make_with etl program p.etl 64 $SHOP 1 0x1000 0x5000 0x5010 0x5100 0x5200 0x5300 0x5400 0x5500 0x6000
	equal "$(leaves --symbol-dir symbols)" "shop.exe+0x1000
open
shop.exe+0x5010
open
jump
shop::\`anonymous namespace'::shop::count
??\$add@H@shop@@YAHH@Z
operator new
shop.exe+0x6000"
}

@test "a PDB file is found in each layout of a store, and only if it is of the same build" {
	link_shop 64 -g -gcodeview
	for path in "shop.pdb/${id,,}/shop.pdb" "shop.pdb/$id/shop.pdb" "Sh/Shop.pdb/$id/Shop.pdb" Shop.pdb; do
		rm -rf symbols
		store "symbols/$path"
		matches "$(leaves --symbol-dir symbols)" count_coins
	done
	lacks "$(leaves --symbol-dir symbols --no-symbols)" count_coins
	fails 0 'C:/bin/shop.exe\); give --symbol-dir with their PDB files' tracectl top p.etl
	head -c 9000 Shop.pdb >symbols/Shop.pdb
	fails 0 'symbols/Shop.pdb gives shop.exe no names: it is cut short at byte 9,000' tracectl top p.etl --symbol-dir symbols
	make_with etl program p.etl 64 "$guid" 2 4096
	store symbols/Shop.pdb
	fails 0 "it is of the build $id, and not of ${id%1}2" leaves --symbol-dir symbols
	equal "$output" shop.exe+0x1000
}

# bats test_tags=corpus
@test "the corpus's Windows traces have the manifest's records" {
	equal "$(fact "$TRACECTL_CORPUS/etl/win10-nosamples.etl" '[.records, .other_records, .events["cpu-sample"]]')" '[71,{},null]'
	equal "$(fact "$X64" '[.events["cpu-sample"], (.other_records | .["StackWalk/" + ("Stack", "KeyDelete", "KeyRundown", "StackKeyKernel", "StackKeyUser")]), .unknown_stack_keys]')" \
		'[79528,252,1909,1012,2061,7046,0]'
	tracectl events "$X64" --event cpu-sample --json | jq -c '[.tid != 0, .fields.dpc or .fields.isr]' | sort | uniq -c >kinds
	# The baseline's 6,320 are the last three. EtwToPprof keeps the 6,185.
	equal "$(xargs <kinds)" '73208 [false,false] 105 [false,true] 6185 [true,false] 30 [true,true]'
	tracectl convert "$X64" --event cpu-sample -o p.pb.gz
	equal "$(pprof_records p.pb.gz)" 6185
}

# TraceLog drops the rundowns of threads, files and methods once it has read them, so the baseline lacks those. It has
# names that the trace does not, for the runtime's private events, and reads EventSource's manifests, which tracectl
# does not. It calls three others differently.
# bats test_tags=corpus
@test "the corpus's x64 trace has the events, the times and the threads of PerfView's baseline" {
	tr -d '\r' <"${X64%.etl}.baseline.txt" >baseline
	sed -En 's,^COUNT (Windows Kernel/|KernelTraceControl/|MSNT_SystemTrace/)?,,p' baseline | sort >theirs
	fact "$X64" '.events | to_entries[] | "\(.key | sub(":"; "/")):\(.value)"' | sort >ours
	equal "$(comm -13 ours theirs | grep -Ev '^(PerfView|System\.|Microsoft-Windows-DotNETRuntimePrivate)' | xargs)" \
		'EventTrace:1 Microsoft-Windows-DotNETRuntime/GarbageCollection/IncreaseMemoryPressure:2 PerfInfo/Sample:6320'
	# The 32 of its rundown, the two defunct ones, and the one that starts.
	equal "$(tracectl table processes "$X64" --json | jq -cs 'map(.process != null) | [length, all]')" '[35,true]'
	equal "$(tracectl table processes "$X64" --json | jq -c 'select(.pid == 3676) | [.parent_pid, .start_ns / 1e3, .end_ns / 1e3 | round]')" '[3508,2733176,8202285]'
	between "$(comm -12 ours theirs | wc -l)" 100 999
	sed -En 's,^EVENT ([0-9.,]+): Windows Kernel/PerfInfo/Sample PID=([0-9]+); TID=([0-9]+);.* ProceNum=([0-9]+);.*Pointer=(0x[0-9a-f]+);.*,\2 \3 \4 \5,p' baseline >theirs
	between "$(wc -l <theirs)" 5 99
	equal "$(rows "$X64" '.[] | "\(.pid) \(.tid) \(.cpu) \(.fields.ip)"' --event cpu-sample --where 'tid != 0' --limit "$(wc -l <theirs)")" "$(<theirs)"
}

# bats test_tags=corpus
@test "the corpus's x64 trace has whole stacks with managed names" {
	tracectl convert "$X64" --event cpu-sample --process Test.x64.exe --format folded -o stacks
	all=$(total <stacks)
	between "$(total ';ntdll.dll\+0x1c3f0;kernel32.dll[^;]*;mscoree.*;Test.Program.Main' <stacks)" $((all * 9 / 10)) "$all"
	between "$(total '^[^;]*;[^;]*;ntoskrnl' <stacks)" 0 $((all / 100))
	between "$(total 'Test.Program.Main.*;ntoskrnl' <stacks)" 1 "$all"
}

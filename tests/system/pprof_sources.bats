#!/usr/bin/env bats
# pprof files as sources, and the sample types that they keep.
# bats file_tags=importer
load imports

prepare_file() {
	cd "$BATS_FILE_TMPDIR" || return
	HOME=$BATS_FILE_TMPDIR go run "$WORKLOAD_SOURCES/profiles.go"
}

# Prints the period, the default type, and each type with its total, as pprof reads them.
types_of() {
	pprof -raw -symbolize=none "$1" | awk '
		/^Period/ { print }
		$0 == "Samples:" { getline; count = split($0, names); next }
		$0 == "Locations" { done = 1 }
		/^ *[0-9 ]+:( [0-9 ]*)?$/ && !done { sub(/:.*/, ""); for (place = 1; place <= NF; place++) totals[place] += $place }
		END {
			for (place = 1; place <= count; place++) {
				if (sub(/\[dflt\]/, "", names[place])) chosen = place
				printf "%s %.0f\n", names[place], totals[place]
			}
			print "default", names[chosen ? chosen : count]
			exit !count
		}'
}

# Usage: keeps_types FILE. Also checks that the views with one number add up the default type.
keeps_types() {
	local expected total
	types_of "$1" >before
	tracectl convert "$1" -o once.pb.gz -o out.folded -o out.json
	tracectl convert once.pb.gz -o twice.pb.gz
	for file in once.pb.gz twice.pb.gz; do
		types_of "$file" >after
		diff before after
	done
	expected=$(awk -v factor="${2:-1}" '{ totals[$1] = $2 } $1 == "default" { printf "%.0f", totals[$2] * factor }' before)
	for file in "$1" once.pb.gz; do
		total=$(tracectl top "$file" --json | jq -s 'map(.self) | add // 0')
		equal "$total" "$expected"
	done
	equal "$(total <out.folded)" "$expected"
	((expected == 0)) || equal "$(jq '.profiles[.activeProfileIndex].endValue' out.json)" "$expected"
}

@test "Go's profiles keep their types and totals, and the default type is what is added up" {
	for name in heap allocs block mutex goroutine cpu; do
		echo "$name"
		keeps_types "$BATS_FILE_TMPDIR/$name.pb.gz"
	done
}

@test "a heap profile shows the memory in use, and its other measure when asked" {
	heap=$BATS_FILE_TMPDIR/heap.pb.gz
	fails 0 '^tracectl: wrote h.folded' tracectl convert "$heap" -o h.folded -o h.pb.gz -o h.json
	kept=$(total ';main.keep ' <h.folded)
	between "$kept" $((10 << 20)) $(((10 << 20) + 10000))
	between "$(total ';main.churn ' <h.folded)" 0 10000
	equal "$(jq -c '.profiles[0] | [.name, .unit]' h.json)" '["inuse_space","bytes"]'
	matches "$(pprof -top -inuse_space -unit=B h.pb.gz)" " ${kept}B [ 0-9.%B]* main.keep"
	equal "$(tracectl top h.folded --json | jq -c 'select(.function == "main.keep") | [.self, .unit]')" "[$kept,\"bytes\"]"
	tracectl convert "$heap" --event alloc_space -o a.folded -o a.pb.gz
	between "$(total ';main.churn ' <a.folded)" $((50 << 20)) $(((50 << 20) + 10000))
	equal "$(types_of a.pb.gz | tail -n 1)" 'default alloc_space/bytes'
	between "$(tracectl convert "$heap" --counts --format folded -o - | total ';main.keep ')" 10 20
	tracectl convert "$BATS_FILE_TMPDIR/cpu.pb.gz" -o cpu.folded
	fails 1 'h.folded measures memory, and cpu.folded measures CPU time' tracectl diff h.folded cpu.folded
}

@test "any list of types is kept, whatever its units and its default" {
	while read -r factor default types; do
		echo "$default $types"
		# shellcheck disable=SC2086
		make_with pprof types in.pb "${default#-}" $types
		keeps_types in.pb "$factor"
	done <<-END
		1 - cycles/count=5,7 instructions/count=100,0
		1 samples samples/count=1,2 cpu/nanoseconds=10,20
		1000000 - samples/count=0,2 wall/milliseconds=3,4
		1 space space/bytes=8,16 delay/nanoseconds=1,2 wall/nanoseconds=3,4
		1 - objects/things=0,0 energy/joules=2,3 space/bytes=0,9
		1 - alloc_objects/count=1,2 alloc_space/bytes=8,16 inuse_objects/count=0,0 inuse_space/bytes=0,0
	END
}

@test "waits that were derived from a recording read back under their types" {
	tracectl convert "$MAKERS/script.txt" -o first.pb.gz
	tracectl convert first.pb.gz -o second.pb.gz
	types_of first.pb.gz >before
	types_of second.pb.gz >after
	grep -x 'wall/nanoseconds 250500000' before
	diff before after
}

@test "Go's text forms are refused by name" {
	files=("$BATS_FILE_TMPDIR"/*.txt)
	equal "${#files[@]}" 13
	for file in "${files[@]}"; do
		fails 1 "Go's text form.*leaving debug= out of the URL" tracectl top "$file"
	done
	printf 'panic: no\r\n\r\ngoroutine 1 gp=0xc000002380 m=0 mp=0x5a0 [chan receive, 2 minutes]:\r\nmain.main()\r\n' >crash.txt
	fails 1 "Go's text form" tracectl top crash.txt
}

@test "the file grows with the number of events, and not with its square" {
	for count in 3000 6000; do
		awk -v count="$count" 'BEGIN { for (n = 0; n < count; n++) printf "a 1 1.0: shop:e%d:\n\t1 same (/a)\n\n", n }' >"shared$count.txt"
		awk -v count="$count" 'BEGIN { for (n = 0; n < count; n++) printf "a 1 1.0: shop:e%d:\n\t1 f%d (/a)\n\n", n, n }' >"own$count.txt"
		tracectl convert "shared$count.txt" -o "shared$count.pb.gz"
		fails 0 "$((count / 1000 - 2)),976 of them share the type other-events" tracectl convert "own$count.txt" -o "own$count.pb.gz"
	done
	for kind in shared own; do
		between $((10 * $(zcat "${kind}6000.pb.gz" | wc -c) / $(zcat "${kind}3000.pb.gz" | wc -c))) 10 22
		equal "$(fact "${kind}3000.pb.gz" '.events | with_entries(select(.value > 0)) | [length, add, .["shop:e2999"]]')" '[3000,3000,1]'
	done
	equal "$(tracectl convert own3000.pb.gz --event shop:e2999 --format folded -o -)" 'a;a;f2999 1'
	matches "$(pprof -top -sample_index=other-events -tagfocus='tracectl::event=^shop:e2999$' -nodefraction=0 own3000.pb.gz)" ' 1 [^a-z]* f2999'
}

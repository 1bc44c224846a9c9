#!/usr/bin/env bats
# top, diff, and profiles as sources.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Usage: change FUNCTION JQ-FILTER DIFF-ARGUMENT...
change() {
	tracectl diff "${@:3}" --json | jq -c --arg name "$1" "select(.function == \$name) | $2"
}

# These print each function with its self and total nanoseconds.
our_top() {
	tracectl top "$1" --json | jq -r '"\(.function) \(.self) \(.total)"' | sort
}

pprof_top() {
	pprof -top -unit=ns -nodefraction=0 "$1" | awk '$2 ~ /[0-9]%$/ { printf "%s %.0f %.0f\n", $6, $1, $4 }' | sort
}

# bats test_tags=root,slow
@test "--fail-above names what grew, also when everything is slower, and passes equal runs" {
	for run in 1 2 3 4; do
		tracectl record --freq 1999 -o "$run.tracectl" -- cpu_split 1000 75
	done
	tracectl record --freq 1999 -o shifted.tracectl -- cpu_split 1000 50
	tracectl record --freq 1999 -o slower.pb.gz -- cpu_split 1500 75
	fails 3 "light grew by [23][0-9].[0-9]% of the base's whole" tracectl diff 1.tracectl shifted.tracectl --fail-above 10 -o d.pb.gz
	lacks "$stderr" heavy
	matches "$(pprof -top -cum d.pb.gz)" ' -[0-9.]+m?s +[0-9.]+%  heavy'
	between "$(pprof -top -cum d.pb.gz | awk '$NF == "light" { print $5 + 0 }')" 18 32
	fails 3 'heavy grew by' tracectl diff 1.tracectl slower.pb.gz --fail-above 10%
	between "$(change heavy .share_change 1.tracectl slower.pb.gz --by share)" -5 5
	tracectl diff 1.tracectl,2.tracectl slower.pb.gz --fail-above 10 --base-ops 1000 --new-ops 1500
	for base in 1 2 3 4; do
		for new in 1 2 3 4; do
			tracectl diff "$base.tracectl" "$new.tracectl" --fail-above 10 >/dev/null
		done
	done
}

# bats test_tags=root,timing
@test "one wait that grows fails the gate" {
	tracectl record --events off-cpu -o short.tracectl -- sleep 0.05
	tracectl record --events off-cpu -o long.tracectl -- sleep 1.5
	fails 3 'nanosleep.* grew by' tracectl diff short.tracectl long.tracectl --fail-above 10
}

# bats test_tags=root
@test "the exits of system calls add nothing to their enters in a profile, and get no warning" {
	tracectl record --events syscalls -o s.tracectl -o s.pb.gz -- futex_storm 100
	fails 0 '^$' tracectl diff s.tracectl s.tracectl
	fails 0 '^$' tracectl top s.pb.gz
	tracectl convert s.tracectl --counts -o counts.pb.gz
	equal "$(tracectl top counts.pb.gz --focus '_path$' --json | jq -s 'map(.self) | add')" 100
}

@test "several runs' spread is the noise" {
	for weight in 100 110 120 150 160 170 300; do
		printf 'main;work %d00\nmain;idle 10000\n' "$weight" >"$weight.folded"
	done
	# Each side has a standard deviation of 1,000, and twice the root of the two variances is 2,828.
	equal "$(change work '[.base, .new, .change, (.noise | round)]' 100.folded,110.folded,120.folded 150.folded,160.folded,170.folded)" '[11000,16000,5000,2828]'
	fails 3 'work grew by 23.8%' tracectl diff 100.folded,110.folded,120.folded 150.folded,160.folded,170.folded --fail-above 10
	tracectl diff 100.folded,110.folded,120.folded 100.folded,120.folded,300.folded --fail-above 10
	equal "$(change work '[.base, .new]' 100.folded,120.folded 300.folded --base-ops 10,12 --new-ops 20)" '[1000,1500]'
	fails 2 '--base-ops has 2 numbers for 1 run' tracectl diff 100.folded 300.folded --base-ops 1,000 --new-ops 20
	fails 2 'go together' tracectl diff 100.folded 300.folded --base-ops 5
}

@test "diff orders by change of weight or of share" {
	printf 'a 1000\nb 100\nc 900\n' >base.folded
	printf 'a 2000\nb 700\nc 1300\n' >new.folded
	equal "$(tracectl diff base.folded new.folded --json | jq -r .function | xargs)" 'a b c'
	equal "$(tracectl diff base.folded new.folded --by share --format csv | cut -d, -f9,11 | tail -n 1)" '0,a'
}

# bats test_tags=root
@test "unnamed frames match only within one build, and addresses never" {
	compile one futex_storm -s -fno-omit-frame-pointer
	compile two futex_storm -s -fno-omit-frame-pointer -O1
	for build in one two; do
		mkdir "$build.d"
		mv "$build" "$build.d/storm"
		tracectl record --events "$FUTEX" -o "$build.tracectl" -- "$build.d/storm" 8
	done
	run --separate-stderr tracectl diff one.tracectl one.tracectl
	matches "$output" 'storm\+0x'
	lacks "$stderr" 'different'
	fails 0 'unnamed frames from different or unknown builds of storm' tracectl diff one.tracectl two.tracectl --group-by uaddr
	lacks "$output" '0x'
	matches "$output" ' 8 +8 +0 .* uaddr=\[address\]'
}

# bats test_tags=root
@test "runs that measure different things are refused" {
	tracectl record --events "$FUTEX" -o calls.tracectl -- futex_storm 8
	tracectl record -o cpu.tracectl -o cpu.folded -- cpu_split 100
	fails 1 "calls.tracectl measures $FUTEX, and cpu.tracectl measures CPU time" tracectl diff calls.tracectl cpu.tracectl
	tracectl record --events off-cpu -o off.tracectl -- sleep 0.01
	tracectl record --events locks -o locks.tracectl -- futex_storm 8
	fails 1 'measures off-cpu, and locks.tracectl measures time in calls' tracectl diff off.tracectl locks.tracectl
	fails 0 'folded stacks have only counts' tracectl diff cpu.folded cpu.tracectl --fail-above 0
}

# bats test_tags=root
@test "top has pprof's self and total weights, and sums by module and thread" {
	tracectl record -o t.tracectl -o t.pb.gz -- sh -c 'cpu_split 300; futex_storm 100000 2'
	pprof_top t.pb.gz | grep -E '^(heavy|burn|mix|descend) ' >theirs
	equal "$(wc -l <theirs)" 4
	our_top t.tracectl | grep -E '^(heavy|burn|mix|descend) ' | diff - theirs
	for by in module thread process; do
		equal "$(tracectl top t.tracectl --by "$by" --json | jq -s 'map(.self) | add')" "$(rows t.tracectl 'map(.fields.period) | add')"
	done
	equal "$(tracectl top t.tracectl --by thread --process futex_storm --format csv | wc -l)" 3
	matches "$(tracectl top t.tracectl --limit 1)" '^ +SELF +SELF% +TOTAL +TOTAL% +MODULE +FUNCTION.[ 0-9.]+ms [^(]*$'
}

@test "a table's traced text is no escape and no formula" {
	printf '=SUM(A1);\033[2J 5\n' >odd.folded
	lacks "$(tracectl top odd.folded; tracectl diff odd.folded odd.folded)" $'\033'
	tracectl top odd.folded --format csv | grep -F ",'=SUM(A1)"
}

# bats test_tags=root
@test "tracectl's own profiles read back as they were" {
	tracectl record --events cpu-clock,off-cpu,syscalls -o a.pb.gz -o a.folded -o a.tracectl -- two_locks 10
	tracectl convert a.pb.gz -o b.pb.gz -o b.folded
	cmp a.folded b.folded
	equal "$(pprof -raw b.pb.gz | sed -n '/^Samples:/{n;p}')" "$(pprof -raw a.pb.gz | sed -n '/^Samples:/{n;p}')"
	equal "$(fact a.pb.gz .records)" "$(fact a.tracectl .records)"
	tracectl convert a.folded -o c.folded
	cmp a.folded c.folded
	fails 1 'only a session can become a bundle' tracectl convert a.pb.gz -o b.tracectl
	fails 1 'no times to select by' tracectl top a.pb.gz --time-start 1
}

# bats test_tags=root
@test "pprof labels are fields" {
	tracectl record --events "$FUTEX" --group-by uaddr -o g.pb.gz -- futex_storm 100
	equal "$(tracectl top g.pb.gz --where 'uaddr ~ "cold*"' --by thread --json | jq -c '[.thread, .total]')" '["futex_storm",25]'
}

# bats test_tags=corpus
@test "Go's own profile has the weights that pprof gives it" {
	profile=$TRACECTL_CORPUS/pprof/speedscope-simple.pb.gz
	equal "$(our_top "$profile" | wc -l)" 25
	diff <(our_top "$profile") <(pprof_top "$profile")
	equal "$(zcat "$profile" | tracectl info - --json | jq -c '[.format, .events]')" '["pprof",{"cpu-sample":150}]'
	head -c 500 "$profile" >cut.pb.gz
	fails 1 'cut.pb.gz: its compressed data is cut short' tracectl top cut.pb.gz
}

@test "folded stacks read the same however they were saved, and a bad line is counted" {
	printf 'main;parse args 30\nmain;operator< (int) 12\n' >clean.folded
	printf '\xef\xbb\xbf# made elsewhere\r\n\r\n  main; parse args\t30  \r\nmain;operator< (int)   12' >untidy.txt
	gzip -k clean.folded
	for file in untidy.txt clean.folded.gz; do
		equal "$(tracectl convert "$file" --format folded -o -)" "$(sort clean.folded)"
	done
	printf 'main;half one\n' | cat clean.folded - >bad.folded
	fails 0 'skipped 1 line without a count at the end; the first is line 3' tracectl top bad.folded
}

#!/usr/bin/env bats
# Names, stacks and locks of Java programs. TRACECTL_JAVA_HOME chooses another JDK than the one on the path.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

YIELD=syscalls:sys_enter_sched_yield
JDK=${TRACECTL_JAVA_HOME:+$TRACECTL_JAVA_HOME/bin/}

prepare_file() {
	[[ $(uname -m) != x86_64 ]] || "${JDK}javac" -J-XX:TieredStopAtLevel=1 -d "$BATS_FILE_TMPDIR" "$WORKLOAD_SOURCES/Shop.java"
}

# Usage: hold_shop [JAVA-OPTION]... -- ARGUMENT...; $launcher goes in front of java.
hold_shop() {
	local options=()
	[[ $(uname -m) == x86_64 ]] || skip 'Java frames are read only on x86-64'
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	hold "${launcher[@]}" "${JDK}java" -XX:-UsePerfData -cp "${classes:-$BATS_FILE_TMPDIR}" "${options[@]}" shop.Shop "${@:2}"
}

# Captures the held program's work into the session "s", and lets it exit. Usage: capture_work [OPTION]...
capture_work() {
	tracectl start --name s --pid "$held" "$@"
	echo >gate
	eventually grep -q '^done' held.out
	tracectl stop s
	release
}

# Prints each stack of a session as its Java frames, "METHOD:LINE ..." from the leaf on. Usage: java_stacks SESSION VIEW...
java_stacks() {
	tracectl fetch "$1" -o stacks.pb.gz "${@:2}"
	pprof -symbolize=none -traces -lines stacks.pb.gz | awk '
		/^-+\+/ { if (line) print line; line = ""; next }
		match($0, /[^ ]+ [^ ]+\.java(:[0-9]+)?/) {
			split(substr($0, RSTART, RLENGTH), part, /[ :]/)
			line = line (line ? " " : "") part[1] ":" (part[3] + 0)
		}' | sort -u
}

# Usage: check_marks [JAVA-OPTION]...; $stacks is the kind of stacks.
check_marks() {
	hold_shop -Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,shop.Shop::visit "$@" -- marks
	capture_work --events "$YIELD" --stacks "${stacks:-auto}"
	sed -n 's/^mark //p' held.out | sort -u >expected
	equal "$(wc -l <expected)" 5
	diff <(java_stacks s | sed -n 's/.*shop.Shop.mark:[0-9]* //p' | sort -u) expected
	equal "$(folded s --counts --focus shop.Shop.mark$ | total ';start_thread;.*;JavaMain;.*;shop.Shop.main;.*sched_yield')" 5
	tracectl rm s
}

line_of() {
	grep -nF "$1" "$WORKLOAD_SOURCES/Shop.java" | cut -d: -f1
}

@test "interpreted frames have the methods and lines that the JVM gives, also across JNI" {
	start_daemon
	check_marks -Xint
	stacks=dwarf check_marks -Xint
}

@test "so have frames that either compiler has made, inlined, replaced on the stack or deoptimized" {
	start_daemon
	check_marks -XX:TieredStopAtLevel=1
	check_marks -XX:-TieredCompilation
	matches "$(pprof -symbolize=none -traces stacks.pb.gz)" 'shop.Shop.inner \(inline\)'
}

@test "a JVM in other namespaces, whose files are not the host's, is read too" {
	start_daemon
	local home jvm
	home=$(dirname "$(dirname "$(realpath "$(command -v "${JDK}java")")")")
	mkdir inside
	launcher=(unshare --pid --fork --kill-child --mount-proc sh -c "mount --bind '$home' inside && exec \"\$@\"" sh)
	JDK=$PWD/inside/bin/ hold_shop -- marks
	jvm=$(pgrep -P "$held")
	# unshare ignores the signal with which a failed test ends its processes.
	started=("$jvm" "${started[@]}")
	tracectl start --name s --pid "$jvm" --events "$YIELD"
	echo >gate
	eventually grep -q '^done' held.out
	tracectl stop s
	diff <(java_stacks s | sed -n 's/.*shop.Shop.mark:[0-9]* //p' | sort -u) <(sed -n 's/^mark //p' held.out | sort -u)
	release
	started=("$daemon")
}

# bats test_tags=timing,slow
@test "samples give each method its share, in whole stacks, from a bundle after the JVM is gone" {
	start_daemon
	hold_shop -XX:+UseSerialGC -Xmn256m -- shares 2000
	capture_work --events cpu-clock
	tracectl fetch s -o shop.tracectl
	tracectl rm s
	run --separate-stderr tracectl convert shop.tracectl --format folded --counts -o shop.folded
	lacks "$stderr" warning
	local all method percents
	read -r _ _ percents < <(grep '^done' held.out)
	all=$(total ';shop.Shop.shares;' <shop.folded)
	between "$all" 1000 4000
	for method in calculate allocate copy; do
		between $((100 * $(total ";shop.Shop.shares;shop.Shop.${method}[; ]" <shop.folded) / all)) \
			$((${percents%% *} - 3)) $((${percents%% *} + 3))
		percents=${percents#* }
	done
	between $((100 * $(total '^java;java;.*;start_thread;.*;JavaMain;.*;shop.Shop.main;' <shop.folded) / $(total '^java;java;' <shop.folded))) 95 100
	# Nothing else calls it, so any other caller would be a frame that was skipped or made up.
	equal "$(total ';shop.Shop.fibonacci' <shop.folded)" \
		"$(total '(;shop.Shop.main;shop.Shop.shares;shop.Shop.calculate|\[truncated\](;\[jit\])?);shop.Shop.fibonacci' <shop.folded)"
}

# Prints the stacks of the workload's threads as java_stacks does, without the classes of lambdas.
stacks_by_jstack() {
	"${JDK}jstack" -J-XX:TieredStopAtLevel=1 "$held" | awk '
		/^"/ { is_ours = /^"shop-/ }
		/^$/ { if (line) print line; line = "" }
		is_ours && $1 == "at" && !/\$\$Lambda/ {
			split($2, part, "(")
			line = line (line ? " " : "") part[1] ":" (match($0, /:[0-9]+\)/) ? substr($0, RSTART + 1) + 0 : 0)
		}' | sort -u
}

@test "threads that were blocked before the capture have the frames that jstack gives" {
	start_daemon
	hold_shop -XX:+UnlockDiagnosticVMOptions -XX:+ShowHiddenFrames -- blocked
	stacks_by_jstack >expected
	equal "$(wc -l <expected)" 6
	tracectl start --name s --pid "$held" --events off-cpu
	tracectl stop s
	diff <(java_stacks s --where 'comm ~ "shop-*"') expected
}

@test "waits that only the JVM's exit ends have their frames too" {
	start_daemon
	hold_shop -- blocked
	tracectl start --name s --pid "$held" --events off-cpu
	release
	tracectl stop s
	folded s >waits
	matches "$(<waits)" ';shop-payer;[^ ]*start_thread;.*;shop.Shop.pay;'
	matches "$(<waits)" ';shop.Shop.enter;java.util.concurrent.locks.ReentrantLock.lock;'
	matches "$(<waits)" ';shop.Shop.awaitDelivery;java.lang.Object.wait;'
}

check_locks() {
	tracectl table locks s --format jsonl "$@" >rows
	equal "$(jq -rs '.[:2] | map("\(.lock) \(.kind)" | sub(":[0-9]+"; "")) | sort | join(",")' rows)" \
		'shop.Shop.enter (Shop.java) mutex,shop.Shop.pay (Shop.java) mutex'
	# A sleep's time may be over before its thread has left the CPU, where a host takes that CPU away.
	between "$(jq -rs 'map(select(.kind == "sleep" and (.lock | startswith("shop.Shop.enter"))).waits) | add' rows)" 57 60
	matches "$(<rows)" "shop.Shop.enter \\(Shop.java:$(($(line_of 'static void enter') + 1))\\)"
}

# bats test_tags=timing
@test "monitors and locks come first among the locks, by their call sites, and apart from sleeps" {
	start_daemon
	for events in locks waits; do
		hold_shop -- locks
		capture_work --events $events
		check_locks
		check_locks --by site
		[[ $events == waits ]] || tracectl rm s
	done
	tracectl why s --format jsonl | jq -c 'select(.cause != "running" and (.chain[1] or .cause != "runnable"))' >reasons
	equal "$(jq -cs 'map(select(.chain[0].stack | any(test("ThreadPoolExecutor.getTask|Shop.awaitDelivery|CompileQueue::get")))
		| select(.chain[0].stack | any(test("pthread_cond_.*wait"))) | .idle) | unique' reasons)" '[true]'
	equal "$(jq -cs 'map(select(.chain[0].stack | index("java.util.concurrent.locks.ReentrantLock.lock")) | .idle) | unique' reasons)" '[false]'
}

has_expired() {
	(($(tracectl list --json | jq '.[0].expired') > 0))
}

# bats test_tags=timing,slow
@test "each segment has its own names, so they outlast those that roll off" {
	start_daemon
	hold_shop -- tick
	tracectl start --name s --pid "$held" --events "$YIELD" --max-age 2s
	eventually has_expired
	tracectl stop s
	folded s --counts --focus 'JVM_Yield|os::naked_yield|Thread.yield' --where 'comm == "java"' >ticks
	between "$(total <ticks)" 1 100000
	equal "$(total ';JavaMain;.*;shop.Shop.main;shop.Shop.tick;java.lang.Thread.yield' <ticks)" "$(total <ticks)"
}

@test "a JVM that is first asked about before it has started has its frames later" {
	start_daemon
	compile early.so early_code -shared -fPIC
	library=$(dirname "$(realpath "$(command -v "${JDK}java")")")/../lib/server/libjvm.so
	launcher=(tracectl record --name s --events "$YIELD" -- env LD_PRELOAD="$library $PWD/early.so")
	hold_shop -- marks
	echo >gate
	eventually grep -q '^done' held.out
	tracectl info s
	release
	run -0 --separate-stderr folded s --counts
	lacks "$stderr" 'were not read'
	equal "$(total ';shop.Shop.main;.*shop.Shop.mark;.*sched_yield' <<<"$output")" 5
}

# The JVM has the number only for those who ask, so changing it does the program no harm.
@test "a release that is not known gives a warning, and no Java frames" {
	start_daemon
	hold_shop -- marks
	gdb -q -batch -p "$held" -ex "set {int}&'Abstract_VM_Version::_vm_major_version' = 99" ||
		skip 'libjvm.so is stripped'
	capture_work --events "$YIELD"
	fails 0 'the Java frames of process [0-9]+ were not read: it is Java 99, and only' folded s
	lacks "$output" 'shop\.Shop'
	matches "$output" 'sched_yield'
}

@test "a user outside the daemon's group gets the frames of their own JVM" {
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	classes=$(mktemp -d /tmp/tracectl-test.XXXXXX)
	remove_at_end "$classes"
	cp -r "$TRACECTL_BUILD"/tracectl{,-convert} "$BATS_FILE_TMPDIR/shop" "$classes"
	chmod -R a+rwX "$classes"
	cd "$classes"
	export TRACECTL_SOCKET=$classes/socket TMPDIR=$classes
	"${nobody[@]}" "${JDK}java" -version || skip 'the user cannot run this JDK'
	start_daemon
	launcher=("${nobody[@]}")
	hold_shop -- tick
	ASAN_OPTIONS='' "${nobody[@]}" ./tracectl start --name s --pid "$held" --events "$YIELD"
	eventually sh -c 'tracectl fetch s --format folded -o - | grep -F ";shop.Shop.main;shop.Shop.tick;"'
}

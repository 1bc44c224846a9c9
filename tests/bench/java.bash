# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# How much sampling slows Java, and what following ten JVMs takes. TRACECTL_JAVA_HOME chooses the JDK.

jdk=${TRACECTL_JAVA_HOME:+$TRACECTL_JAVA_HOME/bin/}

# Takes a tracer's command line, and prints the milliseconds that a fixed amount of work has taken.
run_java() {
	"$@" "${jdk}java" -cp "$scratch" shop.Shop work
}

bench_java() {
	needs "${jdk}javac" || return 0
	"${jdk}javac" -d "$scratch" "$(dirname "$0")/../workloads/Shop.java"
	start_daemon
	for ((round = 0; round < rounds; round++)); do
		run_java env >>"$scratch/java.plain"
		quietly run_java tracectl record --name java --freq 99 -- >>"$scratch/java.sampled"
		tracectl rm java >/dev/null
		quietly run_java tracectl record --name java --freq 9900 -- >>"$scratch/java.often"
		tracectl rm java >/dev/null
	done
	compare "Java: time at 99 Hz / untraced" "$(median java.sampled)" "$(median java.plain)" ms 1.01
	limit "Java: a hundredth of the cost at 9,900 Hz" "$(jq -n "$(median java.often) / $(median java.plain) - 1")" % 1
	clear_up
	follow_ten Java "${jdk}java" -Xmx64m -cp "$scratch" shop.Shop serve
}

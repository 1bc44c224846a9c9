# shellcheck shell=bash disable=SC2034,SC2154 # It shares variables with the tests and with harness.bash.
# For the tests of serve and push. All their traffic stays on loopback.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=ticking.bash
source "$BATS_TEST_DIRNAME/ticking.bash"

export PATH=$BATS_TEST_DIRNAME/../../build/prometheus/usr/bin:$PATH no_proxy='*' NO_PROXY='*'

# Starts a daemon, and in it a session of a ticker. Usage: start_ticks [OPTION]...
start_ticks() {
	start_daemon
	start_ticker 2000
	tracectl start --name ticks --pid "$ticker" --events "$FUTEX" "$@"
}

# Sets $agent, and $site to its URL. Usage: start_agent COMMAND...
start_agent() {
	rm -f agent.json
	background "$@" --json >agent.json 2>>agent.log
	agent=$last
	eventually sh -c "test -s agent.json || ! kill -0 $agent"
	site=$(jq -ern input.url agent.json) || { cat agent.log && false; }
}

stop_agent() {
	kill "$agent"
	finish "$agent"
	equal "$status" 0
}

# Prints the value of a series, which is given without "tracectl_".
metric() {
	curl -sS "$site/metrics" | awk -v series="tracectl_$1" '$1 == series { print $2 }'
}

# Usage: metric_reaches SERIES LEAST
metric_reaches() {
	between "$(metric "$1")" "$2" 1e18
}

# Writes NAME.crt and NAME.key. Usage: make_certificate NAME SUBJECT
make_certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test \
		-addext "subjectAltName=$2" -out "$1.crt" -keyout "$1.key" 2>/dev/null
}

# Usage: pprof_total TYPE SOURCE...
pprof_total() {
	pprof -top -sample_index "$1" -unit ns "${@:2}" 2>/dev/null | sed -n 's/.* of \([0-9]*\)\(ns\)\? total$/\1/p'
}

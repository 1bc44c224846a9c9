# shellcheck shell=bash disable=SC2034,SC2154 # It shares variables with the tests and with harness.bash.
# For the tests that push to a stand-in: see tests/oracles/stand_in.py.
# shellcheck source=agent.bash
source "$BATS_TEST_DIRNAME/agent.bash"

# Sets $store to its process, and $url. Usage: start_stand_in PYTHON SCRIPT [OPTION]...
start_stand_in() {
	rm -f store/port
	background "$1" -B "$BATS_TEST_DIRNAME/../oracles/$2" store "${@:3}"
	store=$last
	eventually test -e store/port
	url=http://127.0.0.1:$(<store/port)
}

stop_store() {
	kill "$store"
	finish "$store"
}

# The filter gets all profiles that the store took as an array, with any repeats.
stored() {
	jq -crs "$1" store/profiles
}

# A request whose answer was lost is sent again. This removes what is the same in every respect.
remove_repeats() {
	sort -u -o store/profiles store/profiles
}

answered() {
	(($(jq -s "map(select(.status == $1)) | length" store/answers) >= ${2:-1}))
}

# Gives the stand-in its orders, and waits until it has begun the last.
order() {
	printf '%s\n' "$@" >store/script.new
	mv store/script.new store/script
	eventually test ! -s store/script
}

is_caught_up() {
	equal "$(metric "push_backlog_seconds{push=\"$1\"}")" 0
}

# Starts an agent that pushes the session "ticks" each second. The arguments are more lines of that section.
start_pushing() {
	printf '%s\n' '[serve]' 'listen = 0' '[push ticks]' "url = $url" "interval = ${interval:-1s}" "$@" >agent.conf
	start_agent "$TRACECTL_BUILD/tracectl-agent" --config agent.conf --state-dir queue
}

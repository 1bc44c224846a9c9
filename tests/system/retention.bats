#!/usr/bin/env bats
# What rolls off, what gives way, and what stays.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=ticking.bash
source "$BATS_TEST_DIRNAME/ticking.bash"

size_of() {
	find "$@" -type f -printf '%i %s\n' | sort -u | awk '{ sum += $2 } END { print sum + 0 }'
}

# bats test_tags=timing
@test "--max-size drops the oldest records, and the rest keep their names after the program is gone" {
	start_daemon
	cp "$(command -v ticker)" mine
	hold bash -c "echo ready; read -r; exec ./mine 20 $EPOCH_MS"
	tracectl start --name rolling --events "$FUTEX" --stacks dwarf --buffer-size 64M --max-size 128K --pid "$held"
	echo >gate
	eventually listed rolling '.expired > 0'
	rm mine
	expired=$(listed rolling .expired)
	eventually listed rolling ".expired > $expired"
	tracectl stop
	between "$(size_of "$STATE"/sessions/rolling/*.segment)" 1 131072
	equal "$(listed rolling .bytes)" "$(size_of "$STATE"/sessions/rolling/*.segment)"
	read -r count missing _ _ unnamed <<<"$(ticks rolling)"
	equal "$count $missing $unnamed" "$(listed rolling .records) 0 0"
	equal "$(rows rolling '.[0].fields.val' --limit 1)" "$(listed rolling .expired)"
	equal "$(fact rolling '[.lost, .expired, .start_time]')" "$(listed rolling '[0, .expired, .start_time]')"
}

# bats test_tags=timing
@test "--max-age keeps that much, and a binary goes with the last segment that needs it" {
	start_daemon
	new_cgroup
	start_ticker 5000 exec_in_cgroup "$cgroup"
	tracectl start --name rolling --events "$FUTEX" --stacks dwarf --max-age 2s --cgroup "$cgroup"
	(exec_in_cgroup "$cgroup" sh -c 'sleep 0.1; futex_storm 10')
	stored=$STATE/store/$(sha256sum <"$(command -v futex_storm)" | cut -c1-64)
	eventually test -e "$stored"
	eventually test ! -e "$stored"
	tracectl stop
	read -r _ missing oldest newest unnamed <<<"$(ticks rolling)"
	equal "$missing $unnamed" '0 0'
	between $((newest - oldest)) 1800 4000
}

@test "at the spool's limit a rolling session gives way, and a finished one stays" {
	start_configured_daemon <<<$'[daemon]\nmax-spool-size = 6M'
	tracectl record --name kept --events "$FUTEX" -- futex_storm 1000
	hold frames noise
	tracectl start --name rolling --events "$FUTEX" --stacks dwarf --max-size 1G --pid "$held"
	echo >gate
	eventually listed rolling '.expired > 0'
	expired=$(listed rolling .expired)
	eventually listed rolling ".expired > $expired"
	tracectl stop
	between "$(size_of "$STATE")" 1 $((6 * 1024 * 1024 + 65536))
	equal "$(folded kept | total ';hot_path;')" 750
	equal "$(folded rolling | total ';main;make_noise;')" "$(listed rolling .records)"
	matches "$(daemon_log)" 'session rolling: max-spool-size makes it drop its oldest records early'
}

@test "a rolling session that fills the spool gives way to its snapshot" {
	start_configured_daemon <<<$'[daemon]\nmax-spool-size = 8M'
	hold frames noise
	tracectl start --name rolling --events "$FUTEX" --stacks dwarf --max-size 1G --pid "$held"
	echo >gate
	eventually listed rolling '.expired > 0'
	tracectl pause
	tracectl snapshot rolling --name incident
	between "$(listed incident .bytes)" 3000000 8388608
	is_within_limit() {
		(($(size_of "$STATE") <= 8 * 1024 * 1024))
	}
	eventually is_within_limit
	equal "$(folded incident | total ';main;make_noise;')" "$(listed incident .records)"
}

@test "at the spool's limit a session that does not roll counts its losses, and no new one starts until there is room" {
	start_configured_daemon <<<$'[daemon]\nmax-spool-size = 4M'
	hold frames noise
	tracectl start --name growing --events "$FUTEX" --stacks dwarf --pid "$held"
	echo >gate
	eventually listed growing '.problem | test("max-spool-size")'
	tracectl stop
	between "$(listed growing .lost)" 1 1e9
	equal "$(listed growing .expired)" 0
	between "$(size_of "$STATE")" 1 $((4 * 1024 * 1024 + 65536))
	echo $'[daemon]\nmax-spool-size = 2M' >tracectld.conf
	tracectl reload
	fails 125 "reached max-spool-size; make room with 'tracectl rm'" tracectl record -- true
	tracectl rm growing
	tracectl record --events "$FUTEX" -- true
}

@test "min-free of the disk stays free" {
	use_small_disk 16M
	start_configured_daemon <<<$'[daemon]\nmin-free = 10M'
	hold frames noise
	tracectl start --name growing --events "$FUTEX" --stacks dwarf --pid "$held"
	echo >gate
	eventually listed growing '.problem | test("min-free")'
	tracectl stop
	between "$(df --output=avail -k "$STATE" | tail -n 1)" 10100 12000
}

# bats test_tags=timing
@test "keep-finished removes sessions that ended that long ago, and none that runs" {
	start_configured_daemon </dev/null
	hold lifecycle wait
	tracectl start --name running --pid "$held"
	tracectl record --name old -- true
	echo $'[daemon]\nkeep-finished = 1h' >tracectld.conf
	tracectl reload
	sleep 1.2
	equal "$(tracectl list --json | jq -c 'map(.name)')" '["running","old"]'
	echo $'[daemon]\nkeep-finished = 1s' >tracectld.conf
	tracectl reload
	eventually test ! -e "$STATE/sessions/old"
	equal "$(tracectl list --json | jq -c 'map(.name)')" '["running"]'
}

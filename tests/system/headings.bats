#!/usr/bin/env bats
# Headings of sessions in the configuration that look misspelt.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=ticking.bash
source "$BATS_TEST_DIRNAME/ticking.bash"

DATABASE='[session database]\nunit = postgresql\nevents = cpu-clock\nmax-age = 1h\n'

# Checks the shipped always-on session together with these. Sets $said. Usage: check MAIN-FILE DROP-IN [DROP-IN'S NAME]
check() {
	rm -rf conf.d
	mkdir conf.d
	cp "$BATS_TEST_DIRNAME/../../conf/conf.d/always-on.conf" conf.d
	printf '%b' "$1" >tracectld.conf
	printf '%b' "$2" >"conf.d/${3:-local}.conf"
	said=$(tracectld --check-config tracectld.conf 2>&1 >settings.json)
}

@test "a heading that is nearly another's gets one warning, in whichever order the files are read" {
	for file in 10-local local; do
		for name in always_on alwayson always-no allways-on always always-on2; do
			for line in 'enabled = no' 'freq = 99'; do
				check '' "[session $name]\n$line\n" "$file"
				matches "$said" "^tracectld: warning: [^ ]*/$file.conf:1: \[session $name\] .*did you mean \[session always-on\], of [^ ]*always-on.conf:5\?$"
			done
		done
	done
	for line in 'max-age = 2h' 'events = off-cpu' 'unit = mariadb' 'unit = postgresql\nevents = cpu-clock\nmax-age = 2h'; do
		check "$DATABASE" "[session databse]\n$line\n"
		matches "$said" '\[session databse\] .*did you mean \[session database\]'
		equal "$(jq -c '.sessions | keys' settings.json)" '["always-on","database","databse"]'
	done
	check '[session web]\nunit = nginx\n[session wbe]\nfreq = 9\n' ''
	matches "$said" 'tracectld.conf:3: \[session wbe\] .*did you mean \[session web\]'
}

@test "names that are alike on purpose get no warning" {
	for pair in 'web1 web2' 'web web2' 'shard-a shard-b' 'api app' 'pg15-main pg16-main' 'reader leader'; do
		read -r first second <<<"$pair"
		check "[session $first]\nunit = $first\n[session $second]\nunit = $second\n" ''
		equal "$said" ''
		check "[session $first]\nunit = $first\nmax-age = 1h\n" "[session $second]\nunit = $second\nmax-age = 2h\n"
		equal "$said" ''
	done
	check '[session rate1]\nfreq = 9\n[session rate2]\nfreq = 99\n[session a]\n[session b]\n' ''
	equal "$said" ''
	check "$DATABASE" '[session database-io]\nunit = postgresql\nevents = off-cpu\n[session Always-On]\nfreq = 9\n'
	equal "$said" ''
}

@test "the daemon logs the warning when it starts and at each reload, and reload prints it" {
	start_configured_daemon <<<$'[session nightly]\nenabled = no\nfreq = 9\n[session nigthly]\nenabled = no'
	equal "$(daemon_log | grep -c 'did you mean \[session nightly\]')" 1
	fails 0 'warning: .*tracectld.conf:4: \[session nigthly\]' tracectl reload
	equal "$(daemon_log | grep -c 'did you mean \[session nightly\]')" 2
	: >tracectld.conf
	equal "$(tracectl reload --json | jq -c .warnings)" '[]'
}

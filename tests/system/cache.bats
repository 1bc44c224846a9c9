#!/usr/bin/env bats
# The cache of unpacked files and indexes. Whatever it holds, a result is the same as without it.
# bats file_tags=root
# shellcheck source=imports.bash
source "$BATS_TEST_DIRNAME/imports.bash"

NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# Its program has compressed debug sections, and its stacks reach into the C library and the kernel.
prepare_file() {
	(cd "$BATS_FILE_TMPDIR" && compile storm futex_storm -gz &&
		TRACECTL_CACHE_SIZE=0 tracectl record --events "$FUTEX,sched:sched_process_exit" -o b.tracectl -- ./storm 40)
}

use_own_cache() {
	export XDG_CACHE_HOME=$PWD/home/cache
	CACHE=$XDG_CACHE_HOME/tracectl
}

# Prints the kinds of the entries.
kinds() {
	find "$CACHE" -type f -printf '%f\n' | cut -d - -f 2 | sort -u | xargs
}

converts_as_expected() {
	tracectl convert "$BATS_FILE_TMPDIR/b.tracectl" -o got.pb.gz
	[[ -e expected.pb.gz ]] || TRACECTL_CACHE_SIZE=0 tracectl convert "$BATS_FILE_TMPDIR/b.tracectl" -o expected.pb.gz
	cmp got.pb.gz expected.pb.gz
}

# Prints each entry with its inode's time of birth, which changes when the entry is made anew.
list_entries() {
	stat -c '%n %s %w' "$CACHE"/*
}

@test "a conversion fills the cache, which is private, and the next ones use it and give the same" {
	use_own_cache
	converts_as_expected
	matches "$(kinds)" '^(elf )?kernel member names seed seen$'
	equal "$(stat -c %a "$CACHE") $(stat -c %a "$CACHE"/* | sort -u)" '700 600'
	converts_as_expected
	list_entries >before
	touch -d 2020-01-01 "$CACHE"/*
	converts_as_expected
	diff before <(list_entries)
	equal "$(find "$CACHE" -name '*-names-*' ! -newermt 2021-01-01)" ''
	matches "$(pprof -top -lines got.pb.gz)" 'hot_path [^ ]*futex_storm.c:[0-9]+'
}

@test "entries that are damaged, cut short, exchanged or no files are made anew" {
	use_own_cache
	converts_as_expected
	for entry in "$CACHE"/*-{kernel,member,names}-*; do
		printf 'damage' | dd of="$entry" bs=1 seek=$(($(stat -c %s "$entry") / 2)) conv=notrunc status=none
	done
	converts_as_expected
	truncate -s 9 "$CACHE"/*-{kernel,member}-*
	entries=("$CACHE"/*-names-*)
	cp "${entries[0]}" "${entries[1]}"
	rm "${entries[0]}"
	mkfifo "${entries[0]}"
	converts_as_expected
	equal "$(find "$CACHE" -type p -o -size 9c)" ''
	rm -r "$XDG_CACHE_HOME"
	converts_as_expected
}

@test "names from the cache do not outlive the debug file that they came from, or hide a new one" {
	use_own_cache
	mkdir symbols
	compile program futex_storm
	objcopy --only-keep-debug --compress-debug-sections program symbols/program.debug
	strip program
	tracectl record --events "$FUTEX" -o s.tracectl -- ./program 4
	for _ in 1 2; do
		equal "$(tracectl convert s.tracectl --format folded -o - | total ';hot_path;')" 0
		equal "$(tracectl convert s.tracectl --format folded -o - --symbol-dir symbols | total ';hot_path;')" 3
	done
}

@test "debug sections that could not be unpacked are warned of, and leave nothing in the cache" {
	use_own_cache
	compile program futex_storm
	head -c 3M /dev/zero >padding
	objcopy --add-section .debug_pubnames=padding program
	objcopy --compress-debug-sections program
	TRACECTL_CACHE_SIZE=0 tracectl record --events "$FUTEX" -o s.tracectl -- ./program 4
	fails 0 'program may lack lines.*no room to unpack it' prlimit --fsize=2000000 tracectl top s.tracectl --by line
	matches "$(tracectl top s.tracectl --by line --sort total 2>said)" 'futex_storm.c'
	lacks "$(<said)" 'may lack lines'
	tracectl convert s.tracectl -o warm.pb.gz
	TRACECTL_CACHE_SIZE=0 tracectl convert s.tracectl -o plain.pb.gz
	cmp warm.pb.gz plain.pb.gz
}

@test "the index of a program grows with the addresses that later conversions ask about" {
	use_own_cache
	tracectl events "$BATS_FILE_TMPDIR/b.tracectl" --show-stacks --limit 1
	small=$(cat "$CACHE"/*-names-* | wc -c)
	converts_as_expected
	between "$(cat "$CACHE"/*-names-* | wc -c)" $((small + 1)) 1e6
	converts_as_expected
}

@test "the cache stays within its limit, by removing what was used longest ago and nothing that is not its own" {
	use_own_cache
	install -d -m 700 "$CACHE"
	truncate -s 5M "$CACHE"/{0-member-aa,0-member-bb,notes}
	touch -d 2020-01-01 "$CACHE"/{0-member-aa,notes}
	touch -d tomorrow "$CACHE/0-member-bb"
	TRACECTL_CACHE_SIZE=12M converts_as_expected
	equal "$(cd "$CACHE" && echo 0-member-?? notes*)" '0-member-bb notes'
	between "$(cat "$CACHE"/0-* | wc -c)" $((6 << 20)) $((12 << 20))
	rm -r "$CACHE"
	TRACECTL_CACHE_SIZE=0 converts_as_expected
	[[ ! -e $CACHE ]]
	fails 2 "TRACECTL_CACHE_SIZE: .*lots" env TRACECTL_CACHE_SIZE=lots tracectl top "$BATS_FILE_TMPDIR/b.tracectl"
}

@test "a folder that is another user's, or that others can write to, is not used" {
	use_own_cache
	install -d -o 65534 home
	converts_as_expected
	equal "$(find home -mindepth 1)" ''
	install -d -o 65534 "$CACHE"
	converts_as_expected
	install -d -o 0 -m 777 "$CACHE"
	converts_as_expected
	equal "$(kinds)" ''
	# As the XDG Base Directory Specification says, a relative path is ignored.
	mkdir mine
	HOME=$PWD/mine XDG_CACHE_HOME=relative converts_as_expected
	[[ ! -e relative && -d mine/.cache/tracectl ]]
}

@test "the running kernel's symbols are read once for a perf.data file" {
	use_own_cache
	perf_record -g -e sched:sched_process_exit -o p.data -- true
	equal "$(tracectl convert p.data --format folded -o - | total ';do_exit( |;)')" 1
	entry=$(echo "$CACHE"/*-kallsyms-*)
	born=$(stat -c %w "$entry")
	touch -d 2020-01-01 "$entry"
	equal "$(tracectl convert p.data --format folded -o - | total ';do_exit( |;)')" 1
	tracectl top - < <(cat p.data)
	equal "$(echo "$CACHE"/*-kallsyms-*)" "$entry"
	equal "$(stat -c %w "$entry") $(find "$entry" -newermt 2021-01-01)" "$born $entry"
}

@test "sessions use the daemon's cache, in which each user has entries of their own" {
	use_own_cache
	public=$(mktemp -d /tmp/tracectl-test.XXXXXX)
	remove_at_end "$public"
	chmod 1777 "$public"
	cp "$TRACECTL_BUILD"/tracectl "$TRACECTL_BUILD/tests/bin/futex_storm" "$public"
	export TRACECTL_SOCKET=$public/socket
	start_daemon
	export XDG_CACHE_HOME=$public/client
	hold "${NOBODY[@]}" sh -c "echo ready; read -r _; $public/futex_storm 4"
	ASAN_OPTIONS='' "${NOBODY[@]}" "$public/tracectl" start --name s --events "$FUTEX" --pid "$held"
	release
	tracectl stop s
	equal "$(ASAN_OPTIONS='' "${NOBODY[@]}" "$public/tracectl" fetch s --format folded -o - | total ';hot_path;')" 3
	eventually compgen -G "$CACHE/65534-names-*"
	equal "$(find "$CACHE" -type f ! -name '65534-*')" ''
	equal "$(folded s | total ';hot_path;')" 3
	eventually compgen -G "$CACHE/0-names-*"
	[[ ! -e $public/client ]]
}

@test "cache-size = 0 gives the daemon no cache" {
	use_own_cache
	printf '[daemon]\ncache-size = 0\n' >tracectld.conf
	background tracectld --state-dir "$STATE" --config tracectld.conf >/dev/null 2>>"$BATS_TEST_TMPDIR/daemon.log"
	eventually tracectl list
	tracectl record --name s --events "$FUTEX" -- futex_storm 4
	equal "$(folded s | total ';hot_path;')" 3
	[[ ! -e $CACHE ]]
}

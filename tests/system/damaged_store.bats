#!/usr/bin/env bats
# Stored files whose content no longer has the hash that names them.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=ticking.bash
source "$BATS_TEST_DIRNAME/ticking.bash"

digest_of() {
	sha256sum <"$1" | cut -c1-64
}

# Changes a name in place, so that the file still reads well and all its links have the change. Usage: damage FILE OLD NEW
damage() {
	/usr/bin/python3 - "$@" <<-'END'
		import sys
		with open(sys.argv[1], "r+b") as file:
		    content = file.read()
		    assert sys.argv[2].encode() in content
		    file.seek(0)
		    file.write(content.replace(sys.argv[2].encode(), sys.argv[3].encode()))
	END
}

record_storm() {
	tracectl record --name "$1" --events "$FUTEX" --stacks fp -- futex_storm 1000
}

# bats test_tags=root
@test "a damaged binary names nothing in a session, its snapshot or its bundle, and a later session replaces it" {
	start_daemon
	record_storm first
	digest=$(digest_of "$(command -v futex_storm)")
	damage "$STATE/store/$digest" hot_path not_path
	tracectl snapshot first --name copy
	fails 0 'lacks a file of the source: the stored copy is damaged' tracectl fetch first -o first.tracectl
	for source in first copy first.tracectl; do
		rows "$source" '.[].stack[]' >names 2>said
		lacks "$(<names)" _path
		matches "$(cat said)" 'functions of [^ ]*futex_storm have no names'
	done
	fails 0 'futex_storm have no names: the stored copy is damaged' tracectl top first

	record_storm second
	equal "$(folded second | total ';hot_path;')" 750
	equal "$(digest_of "$STATE/store/$digest")" "$digest"
	equal "$(daemon_log | grep -c "session second: the stored file $digest is damaged")" 1
	truncate -s 1000 "$STATE/store/$digest"
	record_storm third
	equal "$(folded third | total ';hot_path;')" 750
}

# bats test_tags=root,timing
@test "a running session replaces a damaged binary at its next segment" {
	start_daemon
	start_ticker 2000
	tracectl start --name rolling --events "$FUTEX" --stacks dwarf --max-age 2s --pid "$ticker"
	tracectl info rolling
	digest=$(digest_of "$(command -v ticker)")
	damage "$STATE/store/$digest" tick tock
	is_replaced() {
		[[ $(digest_of "$STATE/sessions/rolling/files/$digest") == "$digest" ]]
	}
	eventually is_replaced
	tracectl stop
	read -r count _ _ _ unnamed <<<"$(ticks rolling)"
	between "$count" 1 1e9
	equal "$unnamed" 0
}

@test "damage is noticed in a session and a bundle that list no checksums" {
	cp -r --no-preserve=mode "$BATS_TEST_DIRNAME/../stored/1/session" session
	damage "$(grep -l heavy session/files/*)" heavy hefty
	# A bundle of plain members, as docs/internals/spool-format.md has it.
	/usr/bin/python3 - <<-'END'
		import pathlib, struct
		with open("plain.tracectl", "wb") as bundle:
		    bundle.write(b"tracectl-bun" + struct.pack("<I", 1))
		    for path in sorted(path for path in pathlib.Path("session").rglob("*") if path.is_file()):
		        name, content = bytes(path.relative_to("session")), path.read_bytes()
		        bundle.write(struct.pack("<IIQQ", len(name), 0, len(content), len(content)) + name + content)
		    bundle.write(bytes(24))
	END
	for source in ./session plain.tracectl; do
		tracectl convert "$source" --format folded -o stacks --event cpu-clock --counts 2>said
		equal "$(total <stacks) $(total 'hefty|heavy' <stacks)" '40 0'
		matches "$(cat said)" 'have no names: the stored copy is damaged'
	done
}

#!/usr/bin/env bats
# Each record has the names and mappings of its own time.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Each marker as its number, its thread and its innermost function of the workload.
brief() {
	markers "$@" | sed -E 's/ [^ ]*;([a-z_]+);marker;syscall$/ \1/' | paste -sd,
}

@test "a child that does not exec has its parent's mappings" {
	record_markers -- lifecycle fork
	equal "$(brief)" '1 lifecycle in_parent,101 lifecycle in_child,2 lifecycle in_parent'
	equal "$(rows m.tracectl 'map(.pid) | unique | length')" 2
}

@test "an exec changes name and mappings, at the same addresses, for the child alone" {
	compile before lifecycle -no-pie
	compile after frames -no-pie
	record_markers -- ./before fork ./after deep 1
	equal "$(brief)" '1 before in_parent,101 before in_child,1 after recurse,2 before in_parent'
}

@test "a thread's records have the name that it had then" {
	record_markers -- lifecycle rename
	equal "$(brief)" '1 lifecycle in_parent,2 renamed in_parent'
}

@test "libraries that are loaded at one address in turn each name their own records" {
	compile one.so plugin -shared -fPIC -DNAME=in_one
	compile two.so plugin -shared -fPIC -DNAME=in_two
	equal "$(record_markers -- lifecycle load ./one.so ./two.so ./one.so | sort -u | wc -l)" 1
	equal "$(brief)" '1 lifecycle in_one,2 lifecycle in_two,3 lifecycle in_one'
}

@test "a pid that is used twice is two processes" {
	unshare --pid --fork --mount-proc sh -c "tracectl record --events $FUTEX --stacks dwarf -o m.tracectl -o m.json -- lifecycle reuse $(command -v frames) deep 1; true"
	equal "$(rows m.tracectl 'map(.pid) | unique')" '[500]'
	equal "$(brief)" '101 first in_child,1 frames recurse,101 second in_child'
	equal "$(jq '.profiles | length' m.json)" 2
}

@test "a process whose main thread has ended keeps its name and mappings" {
	record_markers -o m.folded -- lifecycle main-exits
	equal "$(brief)" '201 survivor in_thread'
	equal "$(total '^lifecycle;survivor;.*;in_thread;' <m.folded)" 1
}

@test "a process whose main thread had ended before the start is captured and named" {
	start_daemon
	hold lifecycle main-exits wait
	tracectl start --events "$FUTEX" --stacks dwarf --pid "$held"
	release
	tracectl stop
	equal "$(brief last)" '201 survivor in_thread'
}

@test "any bytes in a thread's name reach every format, with the sample" {
	record_markers -o m.pb.gz -o m.json -o m.folded -- lifecycle threads $'a;b\n\xff\033[2J' '' '=cmd|"x"' 'añño日本語名前'
	equal "$(rows m.tracectl 'map(select(.fields.val == 201) | .comm)')" '["a;b\n\\xff\u001b[2J",null,"=cmd|\"x\"","añño日本語"]'
	equal "$(total ';in_thread;' <m.folded)" 4
	grep -F 'lifecycle;a:b\x0a\xff\x1b[2J;' m.folded
	tracectl events m.tracectl --format csv | grep -F ",\"'=cmd|\"\"x\"\"\","
	lacks "$(tracectl events m.tracectl)" $'\033'
	matches "$(pprof -top -focus in_thread m.pb.gz)" 'accounting for 4,'
	pprof -raw m.pb.gz | iconv -f UTF-8 -t UTF-8 >/dev/null
	jq -e '[.shared.frames[].name] | index("a;b\n\\xff\u001b[2J")' m.json
}

@test "a process's name is whole where the kernel cuts it" {
	cp "$(command -v futex_storm)" a-very-long-program-name
	record_markers -o m.folded -- ./a-very-long-program-name 1
	matches "$(cat m.folded)" '^a-very-long-program-name;a-very-long-pro;'
}

#!/usr/bin/env bats
# top by line and by stack, tree, and annotate.
load imports

# Writes s.txt, in which `work` has 5 samples on line 4 and 2 on line 20 of work.c, and 3 in what line 20 calls.
write_samples() {
	sample() {
		printf 'w 1/1 1.0: %s cycles:\n' "$1"
		printf '\t4001%02d %s (%s/w)\n  %s/work.c:%d\n' "${@:2}"
		echo
	}
	{
		sample 5 1 work "$PWD" "$PWD" 4 9 main "$PWD" "$PWD" 30
		sample 2 2 work "$PWD" "$PWD" 20 9 main "$PWD" "$PWD" 30
		sample 3 3 'shop::add(int)' "$PWD" "$PWD" 25 2 work "$PWD" "$PWD" 20 9 main "$PWD" "$PWD" 30
	} >s.txt
	seq -f $'\tstep(%g);' 40 >work.c
	touch -d '1 hour ago' work.c
	touch w
}

# Usage: ask JQ-FILTER ARGUMENT...
ask() {
	tracectl "${@:2}" --json | jq -cs "$1"
}

@test "top sorts by total, and has rows for lines and for stacks" {
	write_samples
	equal "$(ask 'map(.function)' top s.txt --sort total)" '["work","main","shop::add(int)"]'
	equal "$(ask 'map([.function, .line, .self, .total])' top s.txt --by line)" \
		'[["work",4,5,5],["shop::add(int)",25,3,3],["work",20,2,5],["main",30,0,10]]'
	equal "$(ask 'map([.self, .stack])' top s.txt --by stack)" '[[7,["work","main"]],[3,["shop::add(int)","work","main"]]]'
	matches "$(tracectl top s.txt --by stack)" '30.0% +shop::add\(int\) < work < main$'
	matches "$(tracectl top s.txt --by line)" '50.0% +w +work.c +4 +work'
	fails 2 "--sort: 'name' is not one of self, total" tracectl top s.txt --sort name
}

@test "top by line agrees with pprof" {
	make_with pprof_stacks p.pb 3
	pprof -top -lines -symbolize=none -nodefraction=0 p.pb | sed -nE 's/ \((partial-)?inline\)$//; s/^ *([1-9][0-9]*) .*% +/\1 /p' | sort >theirs
	between "$(wc -l <theirs)" 20 100
	diff theirs <(tracectl top p.pb --by line --json | jq -rs 'group_by([.function, .file, .line])[] |
		"\(map(.self) | add) \(.[0] | "\(.function) \(.file):\(.line)")" | select(startswith("0 ") | not)' | sort)
}

@test "a field that is called line or stack keeps its meaning" {
	printf 'w 1/1 1.0: app:log: line=%s stack=x\n\t400100 main (/w)\n  m.c:3\n\n' 7 7 8 >s.txt
	equal "$(ask 'map([.line, .self])' top s.txt --by line)" '[["7",2],["8",1]]'
	equal "$(ask 'map([.stack, .self])' top s.txt --by stack)" '[["x",3]]'
	equal "$(ask 'map([.line, .self])' top s.txt --by source-line)" '[[3,3]]'
	equal "$(ask 'map([.stack, .self])' top s.txt --by call-stack)" '[[["main"],3]]'
}

@test "text charges calls to the program's own code, and samples and other formats stay as they are" {
	frames='\tffffffff81000010 vfs_write ([kernel.kallsyms])\n\t7f0000001000 write (/lib/libc.so.6)\n\t400100 %s (/w)\n\n'
	# shellcheck disable=SC2059
	printf "w 1/1 1.0: 1 %s:\n$frames" ext4:ext4_write save ext4:ext4_write '[unknown]' ext4:ext4_write save cycles:u save >s.txt
	matches "$(tracectl top s.txt --event ext4_write -o t.csv -o - | sed -n 2,3p)" '^ *2 .* save. *1 .* w\+0x400100 \(in write\)$'
	matches "$(sed -n 2p t.csv)" '^3,.*,vfs_write$'
	matches "$(tracectl top s.txt --event ext4_write --all-frames | sed -n 2p)" ' vfs_write$'
	matches "$(tracectl top s.txt --event cycles | sed -n 2p)" ' vfs_write$'
	matches "$(tracectl tree s.txt --event ext4_write --callers | sed -n 2p)" ' - save$'
}

@test "tree has a row for each path, towards callees or callers" {
	printf 'main;a;leaf 50\nmain;b;leaf 30\nmain;b 15\nmain;a;a 5\n' >s.folded
	paths='map([.id, .parent_id, .depth, .function, .total, .self])'
	equal "$(ask "$paths" tree s.folded)" \
		'[[1,null,0,"main",100,0],[2,1,1,"a",55,0],[3,2,2,"leaf",50,50],[4,2,2,"a",5,5],[5,1,1,"b",45,15],[6,5,2,"leaf",30,30]]'
	equal "$(ask "$paths" tree s.folded --callers --focus leaf)" \
		'[[1,null,0,"leaf",80,80],[2,1,1,"a",50,0],[3,2,2,"main",50,0],[4,1,1,"b",30,0],[5,4,2,"main",30,0]]'
	equal "$(tracectl tree s.folded --limit 4 --format csv | cut -d , -f 10 | xargs)" 'function main a leaf b'
	equal "$(tracectl tree s.folded | cut -c 30-)" $'FUNCTION\n- main\n  - a\n    - leaf\n    - a\n  - b\n    leaf'
}

@test "text leaves out a tree's light paths and says how many, and names stay text" {
	{ printf 'main;\033[2Jheavy 9000\n' && seq -f 'main;light%g 1' 1000; } >s.folded
	tracectl tree s.folded >shown
	equal "$(wc -l <shown)" 4
	equal "$(tail -n 1 shown)" 'and 1,000 more rows below 1%, which --limit 0 shows'
	lacks "$(<shown)" $'\033'
	equal "$(tracectl tree s.folded --limit 0 | wc -l) $(ask length tree s.folded)" '1003 1002'
}

@test "annotate shows the lines that have weight among their neighbours" {
	write_samples
	run -0 --separate-stderr tracectl annotate s.txt work
	# shellcheck disable=SC2154 # Set by run.
	equal "$stderr" ''
	matches "$output" $'\n +5 +50.0% +5 +50.0% +4 {10}step\\(4\\);\n.*step\\(7\\);\n +\\.\\.\\.\n +17 '
	equal "$(ask 'map(select(.total > 0) | [.line, .self, .total, .source])' annotate s.txt work)" \
		'[[4,5,5,"\tstep(4);"],[20,2,5,"\tstep(20);"]]'
	equal "$(ask 'map([.function, .line])' annotate s.txt add --limit 1)" '[["shop::add(int)",25]]'
	fails 1 "no function 'wrok' .*did you mean work" tracectl annotate s.txt wrok
	printf '\n\n\n\033[2J\n' >work.c
	lacks "$(tracectl annotate s.txt work; tracectl annotate s.txt work --format csv)" $'\033'
}

@test "annotate says when the source code is newer, shorter, missing or no text" {
	write_samples
	touch -d '2 hours ago' w
	fails 0 'work.c is newer than the binary w' tracectl annotate s.txt work
	seq 10 >work.c
	touch w
	fails 0 'work.c has no line 20' tracectl annotate s.txt work
	mkdir moved
	mv work.c moved
	fails 0 'work.c is missing .*--source-dir' tracectl annotate s.txt work --json
	equal "$(jq -cs 'map([.line, .total, .source])' <<<"$output")" '[[4,5,null],[20,5,null]]'
	equal "$(ask '.[0].source' annotate s.txt work --source-dir moved)" '"1"'
	mkfifo work.c
	fails 0 'work.c is missing' tracectl annotate s.txt work
	echo 'a;b 1' >s.folded
	fails 0 'there are no line numbers for b' tracectl annotate s.folded b
}

# bats test_tags=root
@test "a session's sleep is charged to the function and the line that slept" {
	cp "$WORKLOAD_SOURCES"/{allocator.c,marker.h} .
	cc -O2 -g allocator.c -o allocator
	line=$(grep -n usleep allocator.c | cut -d : -f 1)
	start_daemon
	tracectl record --events off-cpu --filter 'state == 1' -- ./allocator
	matches "$(tracectl top last | sed -n 2p)" ' allocator +nap$'
	matches "$(tracectl top last --by line | sed -n 2p)" " allocator.c +$line +nap$"
	matches "$(ask '.[0].function' top last)" schedule
	equal "$(ask 'map(select(.total > 0) | [.line, .source])' annotate last nap)" "[[$line,\"\\tusleep(20000);\"]]"
	touch -d '1 minute' allocator.c allocator
	fails 0 'allocator.c is newer than the capture' tracectl annotate last nap
}

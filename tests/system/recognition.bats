#!/usr/bin/env bats
# How a file's format is told from its content. The random files come from fixed seeds.
# bats file_tags=importer
load imports

@test "a pprof file is recognised in any order of its fields, and at any size" {
	for seed in {1..20}; do
		records=$(make_with pprof random p "$seed")
		equal "$seed $(fact ./p '[.format, .records]')" "$seed [\"pprof\",$records]"
	done
}

# bats test_tags=slow
@test "a pprof file is recognised when its first MiB is all one field" {
	for field in 2 3 4 5 6 13; do
		records=$(make_with pprof random p "$field" "$field")
		zcat -f p >plain
		gzip -1 <plain >packed
		for file in ./plain ./packed; do
			equal "$field $(fact "$file" '[.format, .records]')" "$field [\"pprof\",$records]"
		done
	done
}

@test "tracectl's own profiles are recognised, also after another tool has reordered them" {
	tracectl convert "$MAKERS/script.txt" -o own.pb.gz -o own.folded
	equal "$(fact own.folded .format)" folded
	for seed in {1..5}; do
		make_with pprof shuffle p "$seed" own.pb.gz
		equal "$seed $(fact ./p '[.format, .events["cpu-clock:u"]]')" "$seed [\"pprof\",2]"
	done
}

@test "a Perfetto trace is recognised in any order of its packets' fields" {
	for kind in sched compact deflated atrace tracks samples system; do
		make_with perfetto "$kind" original
		records=$(fact ./original .records)
		for seed in 1 2; do
			make_with pprof shuffle_packets p "$seed" original
			equal "$kind $(fact ./p '[.format, .records]')" "$kind [\"perfetto\",$records]"
		done
	done
}

@test "every file that the makers write goes to its own importer" {
	/usr/bin/python3 -B - "$MAKERS" <<-'END'
		import importlib, pathlib, sys
		sys.path.insert(0, sys.argv[1])
		for maker, name in {'perf_data': 'perf', 'perfetto': 'perfetto', 'etl': 'etl', 'nettrace': 'nettrace', 'logs': 'log'}.items():
		    for kind, make in vars(importlib.import_module(maker)).items():
		        if kind.startswith('make_') and make.__code__.co_argcount == len(make.__defaults__ or ()):
		            pathlib.Path(f'{name}.{kind}').write_bytes(make())
	END
	make_with eventheader dat eventheader.make_dat
	files=(*.make_*)
	between "${#files[@]}" 60 1000
	for file in "${files[@]}"; do
		run --separate-stderr tracectl info "$file" --json
		# Some are made to be refused, which their own importer must do.
		if ((status)); then
			# shellcheck disable=SC2154 # Set by run.
			lacks "$stderr" 'not known|pprof|folded|text form'
		else
			equal "$file $("$PICK" -r .format <<<"$output")" "$file ${file%%.*}"
		fi
	done
}

@test "folded stacks are recognised whatever their names look like" {
	/usr/bin/python3 -B - <<-'END'
		import random
		names = ['main', 'add', 'face 12', 'thread (0x7F): Main', 'process 12:"python a.py"', 'f (a.py:3)', 'sched:sched_switch',
		         'a 1 b:', '[unknown]', 'Worker 2', 'std::map<int, int>::at(int const&)', '日本語', 'P@H', '1.5:', '|1']
		for seed in range(40):
		    chance = random.Random(seed)
		    stacks = [['root', *chance.choices(names, k=chance.randint(0, 6)), 'leaf']]
		    stacks += [chance.choices(names, k=chance.randint(0, 6)) for _ in range(chance.choice([0, 1, 3, 50]))]
		    chance.shuffle(stacks)
		    blank = chance.choice([' ', '\t', ' ' * 20])
		    with open(f'{seed}.{7 * len(stacks)}', 'w') as file:
		        file.write(chance.choice(['', '\n']) + ''.join(f'{";".join(stack)}{blank}7\n' for stack in stacks))
	END
	for file in *; do
		equal "$file $(fact "$file" '[.format, .records]')" "$file [\"folded\",${file#*.}]"
	done
}

@test "logs and the other forms of text are not taken for each other" {
	printf '[    1.000000] cpu0;cpu1 %d\n' 1 2 3 >dmesg.txt
	printf '    12.%03d   226   249 I cycles: 1\n' 1 2 3 >logcat.txt
	equal "$(fact dmesg.txt .format) $(fact logcat.txt .format)" 'log log'
	for line in '[    1.000000] started' '2024/03/01 10:00:01.000000 INFO Daemon started'; do
		{ echo "$line" && printf 'main;work%d 5\n' {1..30}; } >stacks.txt
		equal "$(fact stacks.txt .format)" folded
		{ echo "$line" && printf 'shop 7/7 1.%06d: cycles:\n\t1010 main (/shop)\n\n' {1..30}; } >script.txt
		equal "$(fact script.txt .format)" perf-script
	done
	for line in '2024-03-01T10:00:00.000000Z INFO shop: open' '2024/03/01 10:00:00 open' 'Mar  1 10:00:00 host cron[7]: open'; do
		printf '%s\n' "$line" "$line" >other.txt
		fails 1 'its format is not known' tracectl info other.txt
	done
}

@test "random bytes and other text are refused" {
	/usr/bin/python3 -B - <<-'END'
		import random
		for seed in range(20):
		    chance = random.Random(seed)
		    letters = chance.choice([range(256), range(1, 256), range(1, 40), b'\0\1\2\n\t 0123abc():'])
		    open(f'bytes{seed}', 'wb').write(bytes(chance.choices(letters, k=chance.choice([300, 5000, 100000]))))
	END
	printf 'Chapter 1\nIt was late.\nChapter 2\nIt was later.\n' >prose
	printf 'all:\n\tcc -o a a.c\n\nclean:\n\trm a\n' >makefile
	seq 10 >numbers
	printf '%16s %5d \n' shop 10 shop 11 >threads
	printf 'main;work 5\n' | iconv -t UTF-16 >wide
	for file in ./*; do
		fails 1 "$file: its format is not known" tracectl info "$file"
	done
}

@test "a pprof file that is damaged is called that" {
	make_with pprof types whole '' samples/count=1,2,3,4
	head -c -20 whole >cut.pb
	fails 1 'starts as a pprof file does, but is damaged or cut short' tracectl top cut.pb
}

#!/usr/bin/env bats
# What becomes of the outputs when a reader, the client or its daemon goes away.
# bats file_tags=importer
# shellcheck source=imports.bash
source "$BATS_TEST_DIRNAME/imports.bash"

# Far more than a pipe holds, in every format.
make_stacks() {
	seq 30000 | awk '{ print "main;work" $1 * 7919 " " $1 }' >many.folded
}

# Prints the private daemon of a `record` that was started in the background.
private_daemon_of() {
	pgrep --parent "$1" --exact tracectld
}

@test "a reader that goes away ends its own output, and the files are finished" {
	make_stacks
	for format in folded pprof speedscope csv jsonl html; do
		tracectl convert many.folded --format "$format" -o alone
		echo earlier >good
		tracectl convert many.folded --format "$format" -o - -o good | head -c 1 >/dev/null
		cmp alone good
	done
	tracectl convert many.folded --format folded -o good -o >(true)
	equal "$(total <good)" $((30000 * 30001 / 2))
	tracectl top many.folded --format csv --limit 0 -o - -o table | head -n 1
	equal "$(wc -l <table)" 30002
}

# bats test_tags=root
@test "record finishes its files when nobody reads its output or its messages" {
	mkfifo gone
	# shellcheck disable=SC2094 # A pipe needs a reader for the moment in which its writer opens it.
	exec {reader}<>gone {writer}>gone {reader}<&-
	tracectl record --events "$FUTEX" --format csv -o - -o good.csv -- sh -c 'futex_storm 5000 >/dev/null' 1>&"$writer" 2>&1
	equal "$(wc -l <good.csv)" 5001
	tracectl record --events "$FUTEX" --format bundle -o - -o good.tracectl -- sh -c 'futex_storm 5000 >/dev/null' 1>&"$writer"
	equal "$(fact good.tracectl .records)" 5000
	equal "$(tracectl record -o signals.folded -- grep SigIgn /proc/self/status)" "$(grep SigIgn /proc/self/status)"
}

@test "a client that is killed leaves no file, and the earlier ones as they were" {
	make_stacks
	mkdir out
	echo earlier >out/kept
	mkfifo slow
	exec {slow}<>slow
	background tracectl convert many.folded --format csv -o slow -o out/kept -o out/new
	read -r <&"$slow"
	kill -KILL "$last"
	finish "$last"
	equal "$(find out "$TMPDIR" -type f)" out/kept
	equal "$(cat out/kept)" earlier
}

@test "a new file follows the umask, and a replaced one keeps its mode, also where files cannot be linked" {
	echo 'main;work 3' >in.folded
	umask 027
	for tracer in env 'strace -o /dev/null -e trace=linkat -e inject=linkat:error=EPERM'; do
		rm -rf out
		install -D -m 604 /dev/null out/old.folded
		# shellcheck disable=SC2086
		ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 $tracer tracectl convert in.folded -o out/old.folded -o out/new.folded
		equal "$(find out -type f -printf '%P %m\n' | sort | xargs)" 'new.folded 640 old.folded 604'
		equal "$(cat out/*)" $'main;work 3\nmain;work 3'
	done
}

# bats test_tags=root
@test "when record's own daemon ends early, what it wrote is saved as a bundle" {
	has_written() {
		[[ $(fact "$TMPDIR"/tracectl-*/sessions/"$1" .records) == 500 ]]
	}
	for signal in KILL TERM; do
		hold tracectl record --name "$signal" --events "$FUTEX" -o run.folded -- sh -c 'futex_storm 500; echo ready; read -r _' 2>messages
		eventually has_written "$signal"
		kill "-$signal" "$(private_daemon_of "$held")"
		[[ $signal == KILL ]] || eventually grep -q '^State:.Z' "/proc/$(private_daemon_of "$held")/status"
		echo >gate
		finish "$held"
		equal "$status" 125
		matches "$(cat messages)" "the capture ended early: .*saved as $signal.tracectl"
		lacks "$(cat messages)" fetch
		equal "$(ls -A "$TMPDIR")" ''
		tracectl convert "$signal.tracectl" -o saved.folded
		equal "$(total ';main;storm;' <saved.folded)" 500
	done
}

# bats test_tags=root
@test "a capture that cannot be saved at all stays in its folder, which the message names" {
	echo mine >taken.tracectl
	fails 125 'taken.tracectl exists; it is left in /' tracectl record --name taken --events "$FUTEX" --process other -o x.json -- futex_storm 5
	# shellcheck disable=SC2154 # Set by run.
	equal "$(fact "$(sed -n 's/.*left in \(.*\), for .*/\1/p' <<<"$stderr")" .records)" 5
}

#!/usr/bin/env bats
# Completion in bash and zsh, against what --help says.
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

SOURCE=$BATS_TEST_DIRNAME/../..

prepare_file() {
	local file
	for file in tracectl _tracectl; do
		sed "s|@pkglibexecdir@|$SOURCE/completions|" "$SOURCE/completions/$file.in" >"$BATS_FILE_TMPDIR/$file"
	done
}

commands() {
	tracectl --help | awk '/^Commands:/ { inside = 1; next } !NF { inside = 0 } inside { print $1 }' | sort
}

# Usage: options PROGRAM [COMMAND]
options() {
	"$@" --help | grep -oE '^  (-., )?--[-a-z]+' | grep -oE -- '-[-a-z]+' | sort
}

offered() {
	"$SOURCE/completions/tracectl-complete" tracectl "$@" | tail -n +3 | cut -f 1 | sort
}

# Types each line and a tab into an interactive shell, and prints what the lines have become.
# Usage: typed bash|zsh LINE...
typed() {
	cat >bashrc <<-EOF
		source /usr/share/bash-completion/bash_completion
		source '$BATS_FILE_TMPDIR/tracectl'
		bind -x '"\C-t": echo "\$READLINE_LINE" >>lines; READLINE_LINE='
		PS1=ready
	EOF
	cat >.zshrc <<-EOF
		fpath=('$BATS_FILE_TMPDIR' \$fpath)
		autoload -U compinit && compinit -u -D
		show() { print -r -- "\$BUFFER" >>lines; BUFFER= }
		zle -N show && bindkey -e && bindkey '^T' show
		PS1=ready
	EOF
	: >lines
	HOME=$PWD ZDOTDIR=$PWD TERM=vt100 timeout 60 /usr/bin/python3 - "$@" <<-'EOF'
		import os, pty, select, sys
		pid, terminal = pty.fork()
		if not pid:
		    os.execvp(sys.argv[1], {"bash": ["bash", "--rcfile", "bashrc"], "zsh": ["zsh", "-d"]}[sys.argv[1]])
		seen = b""
		while b"ready" not in seen:
		    seen += os.read(terminal, 4096)
		for count, line in enumerate(sys.argv[2:], 1):
		    os.write(terminal, line.encode() + b"\t\x14")
		    while open("lines").read().count("\n") < count:
		        if select.select([terminal], [], [], 0.02)[0]:
		            os.read(terminal, 4096)
		os.kill(pid, 9)
		os.waitpid(pid, 0)
	EOF
	sed 's/ *$//' lines
}

# Each line of standard input is "TYPED|REST": a tab adds the rest, in both shells.
completes() {
	local cases shell
	mapfile -t cases
	for shell in bash zsh; do
		equal "$shell: $(typed "$shell" "${cases[@]%|*}")" "$shell: $(printf '%s\n' "${cases[@]/|/}")"
	done
}

@test "completion offers every command and option of --help" {
	equal "$(offered '')" "$(commands)"
	for command in $(commands); do
		equal "$command: $(offered "$command" -)" "$command: $(options tracectl "$command")"
	done
}

@test "completion offers an option's choices" {
	equal "$(offered start --stacks '' | xargs)" 'auto dwarf fp none'
	equal "$(offered fetch last --format '' | xargs)" 'bundle csv folded html jsonl otlp perf pprof speedscope sqlite text trace-event'
	equal "$(offered fetch last --ids '' | xargs)" 'none process thread'
	equal "$(offered top last --by '' | xargs)" 'function line module process stack thread'
	equal "$(offered table locks last --by '' | xargs)" 'lock site'
	equal "$(offered table syscalls last --by '' | xargs)" 'call thread'
	equal "$(offered diff a b --by '' | xargs)" 'share weight'
}

@test "bash and zsh complete commands, options, choices and files without a daemon" {
	touch profile.pb.gz
	completes <<-'EOF'
		tracectl snap|shot
		tracectl start --max-a|ge
		tracectl start --stacks dw|arf
		tracectl start --stacks=dw|arf
		tracectl table loc|ks
		tracectl convert prof|ile.pb.gz
		tracectl top last --si|nce
		tracectl record --freq 99 -- futex_storm.no|fp
	EOF
}

# bats test_tags=root
@test "bash and zsh complete the daemon's sessions and events" {
	start_daemon
	tracectl record --name morning -- true
	completes <<-'EOF'
		tracectl fetch mor|ning
		tracectl snapshot mor|ning
		tracectl diff last,mor|ning
		tracectl pause --session mor|ning
		tracectl start --events sched:sched_process_exe|c
		tracectl start --events=cpu-clock,sched:sched_process_exe|c
		tracectl start --snapshot-on sched:sched_process_exe|c
	EOF
}

#!/usr/bin/env bats
# CPython's frames. ./bootstrap platforms runs these for other versions too, through TRACECTL_PYTHON.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

PYTHON=${TRACECTL_PYTHON:-/usr/bin/python3}
SERVICE=$(realpath "$WORKLOAD_SOURCES/python_service.py")
MARK=syscalls:sys_enter_getpriority

# Prints the different stacks of a pprof file, as the Python frames that Go's pprof sees in them, from the leaf on.
python_stacks() {
	pprof -traces -lines "$1" 2>/dev/null | awk '
		/^-----/ { if (stack) print stack; stack = ""; is_first = 1; next }
		/^ *[a-z_]+: / { next }
		is_first { $1 = ""; is_first = 0 }
		/(\.py|>):[0-9]+$/ { $1 = $1; stack = stack (stack ? ";" : "") $0 }' | sort -u
}

# Usage: capture_shapes [COMMAND]...; the command runs Python.
capture_shapes() {
	start_daemon
	hold "${@:-$PYTHON}" "${SERVICE%/*}/python_shapes.py"
	tracectl start --name shapes --events $MARK --pid "$held" --children
	release
	tracectl stop shapes
	tracectl fetch shapes -o shapes.pb.gz
	diff <(python_stacks shapes.pb.gz) <(sed 1d held.out | sort -u) | head
	between "$(python_stacks shapes.pb.gz | wc -l)" 210 220
}

# Leaves the session s, and its stacks in s.folded. Usage: capture 'MODE [NUMBER]...' [OPTION]...
capture() {
	start_daemon
	# shellcheck disable=SC2086 # They are several words.
	hold "$PYTHON" "$SERVICE" $1
	tracectl start --name s --pid "$held" "${@:2}"
	release
	tracectl stop s
	folded s >s.folded
}

percent_of() {
	echo $((100 * $(total "$1" <"$3") / $(total "$2" <"$3")))
}

@test "every frame has the name, file and line that Python gives it, after the process has ended" {
	capture_shapes
	equal "$(folded shapes | total 'truncated')" 0
}

@test "native frames stand between Python's, and the interpreter's own are there when asked for" {
	capture_shapes
	matches "$(folded shapes --focus '^compare$')" ';main;sort_in_c;[^ ]*ffi_call[^ ]*qsort[^ ]*;compare;mark;(__GI_)?_*getpriority 1$'
	lacks "$(folded shapes)" '_PyEval_|PyObject_Call'
	matches "$(folded shapes --focus '^compare$' --interpreter-frames)" 'Py_RunMain;.*;_PyEval_EvalFrameDefault;[^ ]*compare;'
}

@test "a Python in a container of its own has its frames" {
	local program
	program=$(realpath "$PYTHON")
	mkdir private
	# shellcheck disable=SC2016 # The inner shell expands it.
	capture_shapes unshare --mount --pid --fork --mount-proc sh -ec \
		'mount -t tmpfs tmpfs private; cp "$0" private/python3; PYTHONHOME=${0%/bin/*} exec private/python3 "$1"' "$program"
}

@test "a program that embeds the shared library has its frames" {
	local program library
	program=$(realpath "$PYTHON")
	library=$(find "${program%/bin/*}/lib" -maxdepth 2 -name "lib${program##*/}*.so.1.0" -print -quit)
	[[ $library ]] || skip "it has no shared library"
	cc -x c - -x none "$library" -Wl,-rpath,"${library%/*}" -o host <<<'int Py_BytesMain(int, char **);
		int main(int count, char **words) { return Py_BytesMain(count, words); }'
	capture_shapes env PYTHONHOME="${program%/bin/*}" ./host
}

# bats test_tags=timing
@test "samples give the known shares, whole, with no warning" {
	capture shares
	lacks "$(folded s 2>&1 >/dev/null)" warning
	between "$(percent_of ';shares;heavy;spin' ';shares;' s.folded)" 72 78
	between "$(percent_of ';_start;.*;<module>;shares;(heavy|light);spin' 'EvalFrame|;spin[ ;.]' s.folded)" 99 100
}

@test "a command that starts Python later has its frames" {
	echo "exec '$PYTHON' '$SERVICE' shares </dev/null" >job
	tracectl record --format folded -o s.folded -- sh job
	matches "$(<s.folded)" ';<module>;shares;heavy;spin'
}

@test "a forked child has its frames" {
	capture forks
	between "$(percent_of ';<module>;forks;heavy;spin' ';forks' s.folded)" 60 85
}

@test "a running process is sampled by its cgroup, and its bundle keeps the names" {
	start_daemon
	new_cgroup
	hold exec_in_cgroup "$cgroup" "$PYTHON" "$SERVICE" heavy
	tracectl start --name group --cgroup "$cgroup"
	release
	tracectl stop group
	tracectl fetch group -o g.tracectl
	tracectl convert g.tracectl --format folded -o g.folded
	between "$(percent_of ';<module>;heavy;spin' . g.folded)" 60 100
}

@test "the names are there after the oldest records have been dropped" {
	capture 'deep 3 200000' --events syscalls:sys_enter_getppid --max-size 128K --buffer-size 64M
	between "$(total <s.folded)" 1 199999
	equal "$(percent_of ';<module>;deep;dive;dive;dive;dive;' . s.folded)" 100
}

@test "a stack that is too deep keeps its inner frames, and is marked as cut" {
	capture 'deep 500 1' --events syscalls:sys_enter_getppid
	matches "$(grep dive s.folded)" ';\[truncated\](;dive){50,};[^;]*getppid 1$'
}

@test "a probe has Python's frames" {
	capture 'deep 1 7' --events "uprobe:$(cc -print-file-name=libc.so.6):getppid"
	equal "$(total ';<module>;deep;dive;dive;[^;]*getppid ' <s.folded)" 7
}

@test "threads that slept before the capture began have their frames, which are those that py-spy sees" {
	start_daemon
	hold "$PYTHON" "$SERVICE" sleepers
	tracectl start --name asleep --events waits --pid "$held"
	tracectl stop asleep
	equal "$(folded asleep | grep -cE 'run(;park){1,3};(Event\.)?wait;(Condition\.)?wait;')" 3
	tracectl fetch asleep -o asleep.pb.gz
	[[ ! ${TRACECTL_PY_SPY:-} ]] || equal "$(python_stacks asleep.pb.gz | sed -E 's/(^|;)[^; ]*\.([^;. ]+ )/\1\2/g' | sort -u)" \
		"$("$TRACECTL_PY_SPY" dump --json --pid "$held" |
			jq -r '.[].frames | map("\(.name) \(.filename):\(.line)") | join(";")' | sort -u)"
}

# bats test_tags=timing
@test "the GIL is one lock that tops the table, with its holder's stack" {
	[[ $("$PYTHON" -c 'import sys; print(getattr(sys, "_is_gil_enabled", lambda: True)())') == True ]] || skip "it has no GIL"
	capture contend --events waits
	tracectl table locks s --json >locks.json
	equal "$(jq -sc '[.[0].lock, .[0].kind, (map(select(.lock == "GIL")) | length)]' locks.json)" '["GIL","mutex",1]'
	matches "$(jq -sc '.[0].waiting_stack' locks.json)" '"spin","hog"'
	matches "$(jq -sc '.[0].releasing_stack' locks.json)" '"spin","hog"'
	between "$(total ';call_backend;[^ ]*poll' <s.folded)" 200000000 5000000000
}

@test "a lock of the program is named by its line, and why leads to its holder" {
	capture queue_up --events waits
	local line
	line=$(grep -n 'with lock' "$SERVICE" | cut -d: -f1)
	matches "$(tracectl table locks s)" "hold_account \(python_service.py:$line\)"
	matches "$(tracectl why s)" "hold_account \(python_service.py:$line\).*hold_account \(python_service.py:$((line + 1))\)"
}

@test "a version that is not known gives native frames and a warning" {
	local program
	program=$(realpath "$PYTHON")
	[[ $(readelf --wide --dyn-syms "$program") == *' Py_Version'* ]] || skip "its version is elsewhere"
	"$PYTHON" - "$program" <<-'EOF'
		import struct, sys
		with open(sys.argv[1], "rb") as source, open("python3", "wb") as copy:
		    copy.write(source.read().replace(struct.pack("Q", sys.hexversion), struct.pack("Q", 0x036300f0)))
	EOF
	chmod +x python3
	PYTHONHOME=${program%/bin/*} ./python3 -c '' || skip "it checks its own version"
	PYTHONHOME=${program%/bin/*} fails 0 'lack the names of its functions: .*3\.99' \
		tracectl record --format folded -o s.folded -- ./python3 "$SERVICE" forks </dev/null
	matches "$(<s.folded)" _PyEval_EvalFrameDefault
	lacks "$(<s.folded)" ';heavy'
}

#!/usr/bin/env bats
# What the user is told of runtimes whose functions only a perf map or a jitdump can name.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

@test "node is told its option even where most frames are its own, and have names" {
	cat >hot.js <<-'EOF'
		function hot(n) { let sum = 1; for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003; return sum; }
		const end = process.cpuUsage().user + 500000;
		(function loop() { hot(300000); if (process.cpuUsage().user < end) setImmediate(loop); })();
	EOF
	fails 0 'run node with --perf-basic-prof' tracectl record -o hot.folded -- node hot.js
}

# A runtime is recognised by the name of its file.
@test "Ruby and PHP are told that no option names interpreted code, and which one names compiled code" {
	for name in ruby3.1 php-fpm8.2 phpunit; do
		cp "$(command -v futex_storm)" $name
	done
	fails 0 'run in Ruby; no option .* --yjit-perf=iseq' tracectl record --events "$FUTEX" -o s.folded -- ./ruby3.1 10
	fails 0 'run in PHP; no option .* opcache.jit_debug=16' tracectl record --events "$FUTEX" -o s.folded -- ./php-fpm8.2 10
	run --separate-stderr tracectl record --events "$FUTEX" -o s.folded -- ./phpunit 10
	equal "$status" 0
	lacks "$stderr" warning
}

@test "a jitdump that ends inside a record gets a warning, and a whole one does not" {
	cat >dump.py <<-'EOF'
		import mmap, os, struct, sys, time
		header = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, os.getpid(), 0, 0)
		record = struct.pack("<2IQ2I4Q", 0, 64, 0, os.getpid(), os.getpid(), 4096, 4096, 0, 0) + b"method\0\0"
		with open(f"jit-{os.getpid()}.dump", "w+b", buffering=0) as dump:
		    dump.write(header + record + record[:int(sys.argv[1])])
		    with mmap.mmap(dump.fileno(), len(header), mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC):
		        print("ready", flush=True)
		        sys.stdin.readline()
	EOF
	start_daemon
	for size in 64 30; do
		hold python3 dump.py $size
		tracectl start --name "s$size" --pid "$held" --events off-cpu
		tracectl stop "s$size"
		release
	done
	fails 0 'the jitdump of process [0-9]+ ends inside a record' folded s30
	run --separate-stderr folded s64
	equal "$status" 0
	lacks "$stderr" jitdump
}

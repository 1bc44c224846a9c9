#!/usr/bin/env bats
# Samples at a low rate keep only the addresses of their stacks.
# bats file_tags=root
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

@test "at a low rate, code without frame pointers is still unwound to its start" {
	tracectl record --freq 50 -o l.folded -- cpu_split.nofp 1000
	between "$(total ';burn' <l.folded)" 20 200
	equal "$(total ';_start;.*;main;(heavy|light);burn' <l.folded)" "$(total ';burn' <l.folded)"
}

@test "at a low rate, data on the stack stays out of the spool unless --stacks dwarf asks for it" {
	start_daemon
	cc -O2 -x c -o keeps_secret - <<-'END'
		#include <string.h>
		#include <time.h>
		int main(void)
		{
			char secret[64];

			strcpy(secret, "a secret that lies on the stack");
			while (clock() < CLOCKS_PER_SEC / 3)
				__asm__ volatile("" : : "r"(secret) : "memory");
		}
	END
	for stacks in auto dwarf; do
		new_cgroup
		tracectl start --name $stacks --freq 50 --stacks $stacks --cgroup "$cgroup"
		(exec_in_cgroup "$cgroup" ./keeps_secret)
		tracectl stop
		between "$(folded $stacks | total ';main')" 5 100
		/usr/bin/python3 - "$STATE/sessions/$stacks/00000001.segment" <<-'END' >$stacks.raw
			import ctypes, struct, sys
			zstd = ctypes.CDLL("libzstd.so.1")
			segment, offset = open(sys.argv[1], "rb").read(), 16
			while offset < len(segment):
			    size, raw_size, counters, times_size = struct.unpack_from("<IIII", segment, offset + 24)
			    raw_size += times_size
			    offset += 72 + 16 * counters + size
			    raw = ctypes.create_string_buffer(raw_size)
			    zstd.ZSTD_decompress(raw, ctypes.c_size_t(raw_size), segment[offset - size:offset], ctypes.c_size_t(size))
			    sys.stdout.buffer.write(raw.raw)
		END
	done
	equal "$(grep -la 'that lies on the' ./*.raw)" ./dwarf.raw
}

#!/usr/bin/env bats
# Unwinding of arm64 samples, whose registers and stacks come from a program that runs in an emulator.
# shellcheck source=imports.bash
source "$BATS_TEST_DIRNAME/imports.bash"

WHOLE='snapshot;snapshot;_start;main;outer;middle;gap;inner;leaf 1'

# Usage: take_snapshot [FLAG]...
take_snapshot() {
	aarch64-linux-gnu-gcc -O2 -g -static -nostdlib "$@" "$WORKLOAD_SOURCES/arm64_snapshot.c" -o snapshot
	qemu-aarch64 -cpu max ./snapshot >words
}

# Usage: unwound [ADDRESS-BITS]
unwound() {
	make_with arm64_sample snapshot words sample.data "$@"
	tracectl convert sample.data --symbol-dir . --format folded -o -
}

@test "unwinding goes on past a function without call-frame information" {
	take_snapshot
	equal "$(unwound)" "$WHOLE"
}

@test "it does so by the callers' frame records where that function's prologue is not understood" {
	take_snapshot -DUNUSUAL_PROLOGUE
	equal "$(unwound)" "$WHOLE"
}

@test "it does so by that function's prologue where the callers keep no frame records" {
	take_snapshot -fomit-frame-pointer
	equal "$(unwound)" "$WHOLE"
}

@test "signed return addresses are unwound, whatever the size of the machine's addresses" {
	take_snapshot -mbranch-protection=pac-ret
	for bits in 39 42 48; do
		equal "$(unwound "$bits")" "$WHOLE"
	done
}

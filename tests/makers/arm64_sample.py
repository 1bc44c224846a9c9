"""Turns the output of tests/workloads/arm64_snapshot.c into a perf.data file with one sample.

Usage: arm64_sample.py PROGRAM SNAPSHOT OUTPUT [ADDRESS-BITS]

With ADDRESS-BITS, the signatures of return addresses reach down to that bit, as on a kernel with smaller addresses.
"""
import os
import struct
import sys
from pathlib import Path

from perf_data import IP, REGS_USER, STACK_USER, TID, TIME, Recording

REGISTER_COUNT, PROGRAM_COUNTER = 33, 32
EMULATED_ADDRESS_BITS = 48
RECORD_MMAP, RECORD_COMM, RECORD_SAMPLE, FEATURE_ARCH, REGISTERS_ABI_64 = 1, 3, 9, 6, 2


def code_segment(program):
    """Returns its address, size and offset."""
    table, = struct.unpack_from("<Q", program, 32)
    count, = struct.unpack_from("<H", program, 56)
    for kind, flags, offset, address, _, size, _, _ in struct.iter_unpack("<II6Q", program[table:table + 56 * count]):
        if kind == 1 and flags & 1:
            return address, size, offset
    raise ValueError("the program has no code")


def main(path, snapshot, output, address_bits=EMULATED_ADDRESS_BITS):
    address, size, offset = code_segment(Path(path).read_bytes())
    words = [word for word, in struct.iter_unpack("<Q", Path(snapshot).read_bytes())]
    limit = 1 << EMULATED_ADDRESS_BITS
    saved_links = [index for index in range(REGISTER_COUNT, len(words)) if 0 <= words[index] % limit - address < size]
    for index in saved_links:
        words[index] |= limit - (1 << int(address_bits))
    registers, stack = words[:REGISTER_COUNT], words[REGISTER_COUNT:]

    recording = Recording()
    recording.features[FEATURE_ARCH] = recording.pack("I", 8) + b"aarch64\0"
    recording.add_event(IP | TID | TIME | REGS_USER | STACK_USER, registers=(1 << REGISTER_COUNT) - 1)
    recording.add_other(RECORD_COMM, recording.pack("ii", 10, 10) + b"snapshot\0")
    recording.add_other(RECORD_MMAP,
                        recording.pack("iiQQQ", 10, 10, address, size, offset) + os.path.abspath(path).encode() + b"\0")
    rest = [REGISTERS_ABI_64, *registers, 8 * len(stack), *stack, 8 * len(stack)]
    recording.records.append(
        recording.record(RECORD_SAMPLE, recording.pack(f"QiiQ{len(rest)}Q", registers[PROGRAM_COUNTER], 10, 10, 1, *rest)))
    Path(output).write_bytes(recording.as_file())


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Writes a stored session as the pieces that the fuzzer changes: without checksums, and not compressed.

Usage: spool.py SESSION-FOLDER FILE
"""
import pathlib
import struct
import subprocess
import sys

HEADER_SIZE, COUNTER_SIZE, RECORDS_SIZE_MAX = 72, 16, 3000


def first_records(raw):
    end = 0
    while end < min(len(raw), RECORDS_SIZE_MAX):
        end += struct.unpack_from("<I", raw, end)[0]
    return raw[:end]


def chunks(segment):
    place = 16
    while place < len(segment):
        stored_size, raw_size, counter_count = struct.unpack_from("<III", segment, place + 24)
        body = place + HEADER_SIZE + counter_count * COUNTER_SIZE
        raw = subprocess.run(["zstd", "-d"], input=segment[body:body + stored_size], capture_output=True, check=True).stdout
        yield segment[place:body] + (first_records(raw[:raw_size]) + raw[raw_size:] if 2 <= segment[place + 4] <= 5 else raw)
        place = body + stored_size


folder = pathlib.Path(sys.argv[1])
pieces = [(folder / name).read_bytes() for name in ("manifest.json", "00000001.files")]
pathlib.Path(sys.argv[2]).write_bytes(b"\n--\n".join([*pieces, *chunks((folder / "00000001.segment").read_bytes())]))

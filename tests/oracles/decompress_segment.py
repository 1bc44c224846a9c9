#!/usr/bin/python3 -B
"""Writes the bodies of all chunks of the given segments, decompressed, as docs/internals/spool-format.md has them."""
import struct
import subprocess
import sys
from pathlib import Path

SEGMENT_HEADER_SIZE, CHUNK_HEADER_SIZE, COUNTER_SIZE = 16, 72, 16

frames = b""
for path in sys.argv[1:]:
    segment, offset = Path(path).read_bytes(), SEGMENT_HEADER_SIZE
    while offset < len(segment):
        size, _, counters = struct.unpack_from("<III", segment, offset + 24)
        offset += CHUNK_HEADER_SIZE + COUNTER_SIZE * counters + size
        frames += segment[offset - size:offset]
subprocess.run(["zstd", "--decompress"], input=frames, check=True)

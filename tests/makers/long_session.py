"""Makes a long session out of the first segment of a short one, for measuring. Each copy of that segment becomes a run of
its own that begins where the last has ended, so its records need no change. The last copy has the segment's own time of day.

Usage: long_session.py SESSION-FOLDER NEW-FOLDER SECONDS
"""
import ctypes
import json
import pathlib
import shutil
import struct
import subprocess
import sys

SIGNATURE_SIZE, HEADER_SIZE, COUNTER_SIZE, OPENING, CLOSING = 16, 72, 16, 1, 7
xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64


def zstd(data, *options):
    return subprocess.run(["zstd", *options], input=data, capture_output=True, check=True).stdout


def read_chunks(segment):
    """Gives each chunk's kind, its header with its counters, and its body."""
    place = SIGNATURE_SIZE
    while place < len(segment):
        stored_size, _, counter_count = struct.unpack_from("<III", segment, place + 24)
        body = place + HEADER_SIZE + counter_count * COUNTER_SIZE
        yield segment[place + 4], segment[place:body], segment[body:body + stored_size]
        place = body + stored_size


def encode_json(kind, head, value):
    raw = json.dumps(value).encode()
    body = zstd(raw)
    checked = struct.pack("<QII", xxh3(body, len(body), 0), len(body), len(raw)) + head[32:]
    return head[:8] + struct.pack("<Q", xxh3(checked, len(checked), kind)) + checked + body


def shift(value, number, later_ns, earlier_ns):
    """The opening or the closing of a copy that is so much later in a session that began so much earlier."""
    moved = dict(value, run=number, origin_ns=value["origin_ns"] - later_ns)
    if "clocks" in value:
        moved.update({key: value[key] + later_ns for key in ("start_ns", "end_ns", "oldest_ns")})
        moved["clocks"] = [[time + later_ns, offset - earlier_ns] for time, offset in value["clocks"]]
    return moved


def main(source, target, seconds):
    segment = (source / "00000001.segment").read_bytes()
    chunks = [(kind, head, json.loads(zstd(body, "-d")) if kind in (OPENING, CLOSING) else body)
              for kind, head, body in read_chunks(segment)]
    span_ns = chunks[-1][2]["end_ns"]
    count = max(round(seconds * 10**9 / span_ns), 1)
    earlier_ns = (count - 1) * span_ns
    shutil.copytree(source / "files", target / "files")
    for index in range(count):
        shutil.copy(source / "00000001.files", target / f"{index + 1:08}.files")
        (target / f"{index + 1:08}.segment").write_bytes(segment[:SIGNATURE_SIZE] + b"".join(
            encode_json(kind, head, shift(body, index + 1, index * span_ns, earlier_ns)) if kind in (OPENING, CLOSING)
            else head + body for kind, head, body in chunks))
    manifest = json.loads((source / "manifest.json").read_text())
    manifest.update(start_unix_us=manifest["start_unix_us"] - earlier_ns // 1000, duration_ns=count * span_ns)
    (target / "manifest.json").write_text(json.dumps(manifest))


main(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), int(sys.argv[3]))

"""Writes EventHeader payloads, by the format's documentation.

Usage: eventheader.py dat|perf FILE
"""
import struct
import sys

import perf_data

TRACEPOINT = "Shop_L4Ka1Gsales"
FORMAT = perf_data.FORMAT.split("\n\n")[0].replace("sold", TRACEPOINT) + """

\tfield:u8 eventheader_flags;\toffset:8;\tsize:1;\tsigned:0;
\tfield:u8 version;\toffset:9;\tsize:1;\tsigned:0;
\tfield:u16 id;\toffset:10;\tsize:2;\tsigned:0;
\tfield:u16 tag;\toffset:12;\tsize:2;\tsigned:0;
\tfield:u8 opcode;\toffset:14;\tsize:1;\tsigned:0;
\tfield:u8 level;\toffset:15;\tsize:1;\tsigned:0;

print fmt: "level=%u", REC->level
"""


def field(name, encoding, form=0):
    return name.encode() + bytes([0, encoding | 0x80, form])


def payload(order, description, data, activity=b""):
    header = struct.pack(order + "BBHHBB", 7 if order == "<" else 5, 2, 300, 0x1234, 1, 4)
    if activity:
        header += struct.pack(order + "HH", len(activity), 0x8002) + activity
    return header + struct.pack(order + "HH", len(description), 1) + description + data


def sale(order):
    description = (b"Sale\0" + field("price", 4, 2) + field("item", 8) + field("paid", 2, 7) + field("weight", 5, 8) +
                   field("error", 4, 4) + field("from", 4, 17) + field("note", 13, 2) +
                   field("lines", 0x41, 2) + field("code", 3, 3) + field("tags", 0x4a) + field("price", 5))
    data = (struct.pack(order + "i", -5) + "tē😀\0".encode("utf-16-le" if order == "<" else "utf-16-be") +
            struct.pack(order + "?di4BH", True, 0.1, 2, 127, 0, 0, 1, 0) +
            struct.pack(order + "HHHH2sHHQ", 2, 0xbeef, 1, 2, b"ok", 7, 0, 2**64 - 1))
    return payload(order, description, data, bytes(range(32)))


def nested(depth):
    return payload("<", b"Deep\0" + field("in", 1, 1) * depth + field("x", 2), b"\x09")


PAYLOADS = [sale("<"), sale(">"), nested(8), nested(9), sale("<")[:-24]]


def as_dat():
    return b"".join(struct.pack("<I", 5 + len(TRACEPOINT) + len(data)) + TRACEPOINT.encode() + b"\0" + data for data in PAYLOADS)


def as_perf():
    recording = perf_data.Recording()
    recording.add_event(perf_data.USUAL | perf_data.RAW, kind=2, config=7, period=1)
    recording.add_format(b"user_events", FORMAT)
    recording.add_process()
    for index, data in enumerate(PAYLOADS):
        recording.add_sample(perf_data.SECOND + index, raw=perf_data.padded(bytes(12) + data)[4:])
    return recording.as_file()


if __name__ == "__main__":
    with open(sys.argv[2], "wb") as file:
        file.write(as_dat() if sys.argv[1] == "dat" else as_perf())

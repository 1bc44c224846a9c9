"""Writes traces whose fields hold random numbers and awkward names, and prints what they hold.

Usage: seeded_values.py sales|levels|names FILE SEED

Each line that it prints is one record: the event, and then its values as the sqlite3 program lists them, with "|"
between them. Texts are in hexadecimal.
"""
import random
import struct
import sys

import perf_data
import perfetto

COMMON_FIELDS = perf_data.FORMAT.split("\n\n")[0].split("format:\n")[1]
TYPES = {"s64": "q", "u64": "Q", "void *": "Q", "__data_loc char[]": "I"}
ITEMS = [b"tea", b"caf\xc3\xa9", b"caf\xe9", b"\x1b[2J", b"=1+1", b"it's \"x\"; --"]
EDGES = [0, 1, 2**53 + 1, 2**63 - 1, 2**63, 10**19 - 1, 10**19, 2**64 - 1]


class Tracepoints(perf_data.Recording):
    """Takes each event's full name, and its fields as pairs of a type and a name."""

    def __init__(self, events):
        super().__init__()
        self.fields = events
        systems = b""
        for number, (name, fields) in enumerate(events.items(), 1):
            system, short_name = name.split(":", 1)
            text, offset = f"name: {short_name}\nID: {number}\nformat:\n{COMMON_FIELDS}\n\n", 8
            for kind, field in fields:
                size = struct.calcsize(TYPES[kind])
                text += f"\tfield:{kind} {field};\toffset:{offset};\tsize:{size};\tsigned:{int(kind == 's64')};\n"
                offset += size
            described = (text + '\nprint fmt: ""\n').encode()
            systems += system.encode() + b"\0" + self.pack("IQ", 1, len(described)) + described
            self.add_event(perf_data.USUAL | perf_data.RAW, kind=2, config=number, period=1)
        self.features[1] = (b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", 0, 4, 4096) + b"header_page\0" +
                            self.pack("Q", len(perf_data.PAGE)) + perf_data.PAGE + b"header_event\0" +
                            self.pack("QII", 0, 0, len(events)) + systems + bytes(16))
        self.add_names(*events)
        self.add_process()

    def add(self, name, time, values, tid=10, **more):
        number = list(self.fields).index(name) + 1
        layout = "HHi" + "".join(TYPES[kind] for kind, _ in self.fields[name])
        numbers, texts = [], b""
        for value in values:
            if isinstance(value, bytes):
                numbers.append(len(value) + 1 << 16 | struct.calcsize("<" + layout) + len(texts))
                texts += value + b"\0"
            else:
                numbers.append(value)
        raw = self.pack(layout, number, 0, tid, *numbers) + texts
        self.add_sample(perf_data.SECOND + time, number, ids=(10, tid), period=1, raw=raw + bytes(-(len(raw) + 4) % 8), **more)


def tell(*values):
    print(*("" if value is None else value.hex().upper() if isinstance(value, bytes) else value for value in values), sep="|")


def make_sales():
    """1,000 sales, and after each a write() whose exit is missing one time in fifty."""
    trace = Tracepoints({
        "shop:sold": [("s64", "price"), ("u64", "serial"), ("u64", "grams"), ("void *", "till"), ("__data_loc char[]", "item")],
        "syscalls:sys_enter_write": [("u64", "fd"), ("u64", "count")],
        "syscalls:sys_exit_write": [("s64", "ret")]})
    time = 0
    for index in range(1000):
        tid = random.choice([10, 10, 10, 11, 11, 12, 13])
        price = [-2**63, 2**63 - 1][index] if index < 2 else random.randint(-2**40, 2**40) >> random.randrange(41)
        serial = EDGES[index] if index < len(EDGES) else random.getrandbits(random.choice([10, 63, 64, 64]))
        sale = [price, serial, random.randint(950, 1080), random.choice([0x1000, 2**64 - 4096]), random.choice(ITEMS)]
        trace.add("shop:sold", time, sale, tid, chain=(perf_data.USER, 0x400100 + 16 * (tid - 10), 0x400201))
        tell("sold", time, tid, *sale)
        count, duration = random.randrange(5000), random.randint(1, 2**random.randrange(1, 22))
        result = random.choice([count, count, count, -11, -32])
        trace.add("syscalls:sys_enter_write", time + 5, [tid - 7, count], tid)
        if index % 50 == 20:
            tell("write", time + 5, tid, count, None, None)
        else:
            trace.add("syscalls:sys_exit_write", time + 5 + duration, [result], tid)
            tell("write", time + 5, tid, count, result, duration)
        time += duration + random.randrange(10, 1000) + (index == 500) * perf_data.SECOND
    return trace.as_file()


def make_levels():
    """Two counters of real numbers. These have few bits, so that every way to print and add them is exact."""
    packets = [perfetto.packet(60, (1, track, 2, name, 8, b"")) for track, name in ((1, "wide"), (2, "narrow"))]
    for index in range(400):
        track = 1 + index % 2
        level = random.randint(-4000, 4000) / 2**random.randrange(8) if track == 1 else random.randint(130, 250) / 128
        packets.append(perfetto.packet(11, (9, perfetto.COUNTER, 11, track, 44, level), at=index * perfetto.MS))
        tell("counter", index * perfetto.MS, level)
    return perfetto.clocks() + b"".join(packets)


def make_names():
    """Each event has one record, whose fields count up from ten times its place."""
    fields = {"shop:order": ["group", "Group", "pid", "fields_pid", "stack"], "shop:sold": ["n"], "bank:Sold": ["n"],
              "shop:processes": ["n"], "shop:sqlite_master": ["n"], "call:/opt/a:b/shop:refund": ["n"],
              'shop:x"); DROP TABLE stacks; --': ["n"], "shop:\x1b[2J": ["n"], "shop:wide": [f"f{n}" for n in range(80)]}
    trace = Tracepoints({event: [("s64", name) for name in names] for event, names in fields.items()})
    for place, (event, names) in enumerate(fields.items(), 1):
        trace.add(event, place, range(10 * place, 10 * place + len(names)))
    return trace.as_file()


if __name__ == "__main__":
    random.seed(int(sys.argv[3]))
    with open(sys.argv[2], "wb") as file:
        file.write(globals()["make_" + sys.argv[1]]())

"""Writes Windows traces, by the layouts of ntwmi.h, evntrace.h, tdh.h and the kernel's MOF classes.

Usage: etl.py KIND FILE [ARGUMENT]..., where KIND is a function of this module whose name starts with make_; or
       etl.py large FILE COUNT, for COUNT samples over a fixed set of stacks; or
       etl.py program FILE BITS GUID AGE OFFSET..., for a sample at each offset of shop.exe, whose PDB file that is; or
       etl.py pdb FILE, for a small PDB file.
"""
import struct
import sys
import uuid

COUNTER, TIME_OF_DAY, CYCLES = 1, 2, 3
SECOND = 10**7
BOOT = 132223104000000000  # 2020-01-01
START = 100 * SECOND
IMAGE_ID = "b3e675d7-2554-4f18-830b-2762732560de"
CONFIGURATION = "9b79ee91-b5fd-41c0-a243-4248e266e9d0"
METADATA = "bbccf6c1-6cd1-48c4-80ff-839482e37671"
RUNTIME = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"
RUNDOWN = "a669021c-c450-4609-a035-5af59af4df18"
SHOP = "00112233-4455-6677-8899-aabbccddeeff"
SYSTEM_SID = bytes([1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0])
EXE = 0x400000


def pack(form, *values):
    return struct.pack("<" + form, *values)


def wide(text):
    return (text + "\0").encode("utf-16le")


def guid(text):
    return uuid.UUID(text).bytes_le


def padded(data):
    return data + bytes(-len(data) % 8)


def xpress(data):
    """The plain LZ77 of MS-XCA."""
    out, seen, flags, flags_at, spare_at, place = bytearray(4), {}, [], 0, None, 0
    while place < len(data):
        earlier, size = seen.get(data[place:place + 3], -9999), 0
        seen[data[place:place + 3]] = place
        while place - earlier <= 8192 and place + size < len(data) and data[earlier + size] == data[place + size]:
            size += 1
        flags.append(size >= 3)
        out += pack("H", (place - earlier - 1) << 3 | min(size - 3, 7)) if size >= 3 else data[place:place + 1]
        if size >= 10 and spare_at is None:
            spare_at = len(out)
            out.append(min(size - 10, 15))
        elif size >= 10:
            out[spare_at] |= min(size - 10, 15) << 4
            spare_at = None
        if size >= 25:
            out.append(min(size - 25, 255))
        if size >= 280:
            out += pack("H", size - 3) if size - 3 < 2**16 else pack("HI", 0, size - 3)
        place += size if size >= 3 else 1
        if len(flags) == 32:
            out[flags_at:flags_at + 4] = pack("I", sum(flag << 31 - bit for bit, flag in enumerate(flags)))
            flags, flags_at = [], len(out)
            out += bytes(4)
    out[flags_at:flags_at + 4] = pack("I", sum(flag << 31 - bit for bit, flag in enumerate((flags + [1] * 32)[:32])))
    return bytes(out)


class Trace:
    """Times are milliseconds from the start. Records go to the processor `cpu`."""

    def __init__(self, bits=64, clock=COUNTER, compressed=False, build=19045, buffer_size=2048):
        self.is_wide, self.clock, self.compressed = bits == 64, clock, compressed
        self.build, self.buffer_size = build, buffer_size
        self.kernel = 0xfffff80000000000 if self.is_wide else 0x82000000
        self.cpu, self.filling, self.buffers, self.lost = 0, {}, [], (0, 0)

    def ticks(self, time):
        return round((START + time * 10**4) * {COUNTER: 2, TIME_OF_DAY: 1, CYCLES: 300}[self.clock]) + (
            BOOT if self.clock == TIME_OF_DAY else 0)

    def pointers(self, *values):
        return pack(f"{len(values)}{'Q' if self.is_wide else 'I'}", *values)

    def buffer(self, records, cpu=0, compressed=False):
        used, stored = 72 + len(records), xpress(bytes(records)) if compressed else records.ljust(self.buffer_size - 72, b"\xff")
        flags = (0x20 if self.build >= 9200 else 0) | (0x40 if compressed else 0)
        cpu |= 0 if flags & 0x20 else 0x800  # An alignment was there before.
        return pack("II32xHHIIHH16x", 72 + len(stored), used, cpu, 0, 3, used, flags, 0) + stored

    def flush(self, *cpus):
        for cpu in cpus or list(self.filling):
            self.buffers.append(self.buffer(self.filling.pop(cpu), cpu, self.compressed))

    def add(self, record):
        if 72 + len(self.filling.get(self.cpu, b"")) + len(padded(record)) > self.buffer_size:
            self.flush(self.cpu)
        self.filling.setdefault(self.cpu, bytearray()).extend(padded(record))

    def brief(self, time, hook, payload, version=2, counters=0):
        payload = bytes(8 * counters) + payload
        self.add(pack("HBBHHQ", version | counters << 8, 16 + self.is_wide, 0xc0, 16 + len(payload), hook,
                      self.ticks(time)) + payload)

    def system_record(self, time, hook, payload, version=2, pid=4, tid=8, compact=False):
        payload = bytes(0 if compact else 8) + payload
        return pack("HBBHHIIQ", version, 1 + 2 * compact + self.is_wide, 0xc0, 24 + len(payload), hook, tid, pid,
                    self.ticks(time)) + payload

    def system(self, *arguments, **named):
        self.add(self.system_record(*arguments, **named))

    def classic(self, time, provider, opcode, payload, version=2, instance=False):
        payload = bytes(32 if instance else 8) + payload
        self.add(pack("HBBBBHIIQ", 40 + len(payload), 10 + instance + 10 * self.is_wide, 0xc0, opcode, 0, version, 104, 100,
                      self.ticks(time)) + guid(provider) + payload)

    def event(self, time, provider, number, payload, version=0, items=(), pid=100, tid=104):
        payload = b"".join(padded(pack("4H", 8 + len(padded(data)), kind, place + 1 < len(items), len(data)) + data)
                           for place, (kind, data) in enumerate(items)) + payload
        self.add(pack("HBBHHIIQ", 80 + len(payload), 18 + self.is_wide, 0xc0, bool(items), 0, tid, pid, self.ticks(time)) +
                 guid(provider) + pack("HB37x", number, version) + payload)

    def process(self, time, opcode, pid, name, command="", parent=4):
        is_new = self.build >= 9200
        self.system(time, 0x300 + opcode, self.pointers(1) + pack("IIII", pid, parent, 1, 0) + self.pointers(2) +
                    bytes(4 * is_new) + self.pointers(3, 0) + SYSTEM_SID + name.encode() + b"\0" + wide(command) +
                    bytes(4 * is_new), 3 + is_new)

    def thread(self, time, opcode, pid, tid, name=None):
        self.system(time, 0x500 + opcode, pack("II", pid, tid) + self.pointers(*range(7)) + bytes(8) +
                    (wide(name) if name else b""), 3)

    def image(self, time, hook, pid, base, path, pdb=None, age=1, identity=SHOP):
        if pdb:
            self.classic(time, IMAGE_ID, 36, self.pointers(base) + pack("I", pid) + guid(identity) + pack("I", age) +
                         pdb.encode() + b"\0")
        self.system(time, hook, self.pointers(base, 0x100000) + pack("I12x", pid) + self.pointers(base) + bytes(16) +
                    wide(path))

    def interval(self, time, hook, new, old=0, source=0):
        self.system(time, hook, pack("III", source, new * 10**4, old * 10**4))

    def sample(self, time, address, tid=104, flags=0, **named):
        self.brief(time, 0xf2e, self.pointers(address) + pack("IHBx", tid, 1, flags | 8 << 3), **named)

    def stack(self, time, event_time, *addresses, hook=0x1820, pid=100, tid=104):
        self.brief(time, hook, pack("QII", self.ticks(event_time), pid, tid) + self.pointers(*addresses))

    def key(self, time, hook, key, *addresses):
        self.brief(time, hook, self.pointers(key, *addresses))

    def rundown(self, time, opcode, **pdb):
        self.classic(time, CONFIGURATION, 35, wide("\\Device\\HarddiskVolume2\\") + wide("C:\\"), 0)
        self.process(time, opcode, 100, "shop.exe", 'shop.exe --open "all dæy"')
        self.thread(time, opcode, 100, 104, "till")
        self.thread(time, opcode, 100, 108)
        self.image(time, 0x1400 + opcode, 100, EXE, "\\Device\\HarddiskVolume2\\bin\\shop.exe", "D:\\out\\Shop.pdb", **pdb)
        self.image(time, 0x1400 + opcode, 0, self.kernel, "\\SystemRoot\\ntoskrnl.exe", "ntkrnlmp.pdb", 26)

    def as_file(self):
        self.flush()
        header = (pack("IIIIQ8I", self.buffer_size, 10, self.build, 4, 0, 156250, 0, 0x4000001 if self.compressed else 1,
                       len(self.buffers) + 1, 1, 8 if self.is_wide else 4, self.lost[0], 3000) + self.pointers(0, 0) +
                  bytes(176) + pack("QQQII", BOOT, 2 * SECOND, BOOT + START, self.clock, self.lost[1]) + wide("session") +
                  wide("shop.etl"))
        return self.buffer(padded(self.system_record(0, 0, header))) + b"".join(self.buffers)


def shop(**options):
    """Each sample's stack comes in another way. The rundown is after the first."""
    trace = Trace(**options)
    kernel = trace.kernel
    trace.sample(1, EXE + 0x10)
    trace.stack(1.1, 1, EXE + 0x10, EXE + 0x101)
    trace.rundown(1.5, 3)
    trace.interval(1.5, 0xf49, 2)
    trace.interval(1.6, 0xf49, 7, source=19)
    trace.flush()
    # The user's part is logged later, on another processor, and once for both samples.
    trace.cpu = 1
    trace.sample(2, kernel + 0x20)
    trace.stack(2.1, 2, kernel + 0x20, kernel + 0x201)
    trace.sample(3, kernel + 0x30, counters=2)
    trace.stack(3.1, 3, 0x77, hook=0x1825)
    trace.cpu = 2
    trace.stack(3.5, 2, 0x88, hook=0x1826)
    trace.key(3.6, 0x1823, 0x88, EXE + 0x40, EXE + 0x401)
    # The same key, for another stack.
    trace.sample(4, EXE + 0x50, tid=108)
    trace.stack(4.1, 4, 0x88, hook=0x1826, tid=108)
    trace.sample(5, kernel + 0x60)
    trace.stack(5.1, 5, kernel + 0x60, EXE + 0x70, EXE + 0x701)
    # The thread has left the kernel since, so no user's part is this one's.
    trace.sample(6, kernel + 0x80)
    trace.stack(6.1, 6, kernel + 0x80, kernel + 0x801)
    trace.interval(6.5, 0xf48, 5, 2)
    trace.sample(7, EXE + 0x90)
    trace.sample(8, kernel + 0xa0, tid=0)
    trace.sample(9, kernel + 0xb0, flags=1)
    trace.sample(10, kernel + 0xc0, flags=2)
    trace.flush(2, 1)
    trace.key(11, 0x1824, 0x77, kernel + 0x30, kernel + 0x301)
    trace.key(11, 0x1824, 0x88, EXE + 0x50, EXE + 0x501)
    return trace


def make_plain():
    return shop().as_file()


def make_compressed():
    return shop(compressed=True).as_file()


def make_windows_7_32():
    return shop(bits=32, build=7601).as_file()


def make_compressed_32():
    return shop(bits=32, compressed=True).as_file()


def make_time_of_day():
    return shop(clock=TIME_OF_DAY).as_file()


def make_cycles():
    return shop(clock=CYCLES).as_file()


def make_circular():
    trace = shop()
    trace.flush()
    trace.buffers = trace.buffers[::-1] + [bytes(trace.buffer_size)]
    return trace.as_file()[:136] + pack("I", 2) + trace.as_file()[140:]


def make_eight_buffers(mode=1, size_max=0, written=8, first_sequence=1):
    """Seven buffers of 2 KiB, with one sample each, follow the header's. The arguments are the header's values."""
    trace = Trace()
    for index in range(7):
        trace.sample(index + 1, EXE + 0x10)
        trace.flush()
        trace.buffers[-1] = trace.buffers[-1][:24] + pack("Q", int(first_sequence) + index) + trace.buffers[-1][32:]
    return trace.as_file()[:132] + pack("III", int(size_max), int(str(mode), 0), int(written)) + trace.as_file()[144:]


def make_same_time():
    """A coarse clock gives all these one time."""
    trace = Trace(clock=TIME_OF_DAY)
    trace.rundown(1, 3)
    trace.system(16, 0x10c, trace.pointers(1) + pack("I", 104), 3, 100, 104)
    trace.sample(16, EXE + 0x10)
    trace.stack(16, 16, EXE + 0x10, EXE + 0x101)
    for address in 0x20, 0x30:
        trace.sample(16, trace.kernel + address)
        trace.stack(16, 16, trace.kernel + address)
    trace.stack(16, 16, EXE + 0x40)
    trace.sample(16, EXE + 0x50)
    trace.stack(16, 16, EXE + 0x50, EXE + 0x501)
    return trace.as_file()


def make_lives():
    """Only the end's rundown lists the first process. The ids of the others, and an image's place, are used twice."""
    trace = Trace()
    trace.sample(1, EXE + 0x10)
    for time, name in (10, "first"), (20, "second"):
        trace.process(time, 1, 200, name + ".exe", name + " --type=gpu", 100)
        trace.thread(time + 1, 1, 200, 204)
        trace.image(time + 1, 0x30a, 200, EXE, f"\\bin\\{name}.exe", name + ".pdb", time)
        trace.sample(time + 2, EXE + 0x20, 204)
        trace.system(time + 3, 0x548, pack("II", 200, 204) + wide("wörker"), compact=True)
        trace.sample(time + 4, EXE + 0x30, 204)
        trace.image(time + 5, 0x1402, 200, EXE, f"\\bin\\{name}.exe")
        trace.sample(time + 6, EXE + 0x30, 204)
        trace.thread(time + 7, 2, 200, 204)
        trace.process(time + 8, 2, 200, name + ".exe")
    trace.rundown(30, 4)
    return trace.as_file()


def make_managed():
    """One address has two methods in turn, and another's is told only by the rundown."""
    trace = Trace()

    def method(time, provider, number, start, name):
        trace.event(time, provider, number, pack("QQQIII", 1, 9, start, 0x40, 0, 8) + wide("Shop.Till") +
                    wide(name) + wide("") + bytes(2), 1)

    trace.rundown(1, 3)
    method(2, RUNTIME, 143, 0x900000, "Open")
    for time in 3, 6:
        trace.sample(time, 0x900010)
        trace.stack(time, time, 0x900010, 0x910040, 0x920000, EXE + 0x101)
    method(4, RUNTIME, 144, 0x900000, "Open")
    method(5, RUNTIME, 143, 0x900000, "Close")
    trace.event(7, RUNTIME, 35, pack("IH", 1, 0))
    trace.event(7.1, RUNTIME, 82, pack("HHI", 0, 0, 1) + trace.pointers(0x910010))
    method(8, RUNDOWN, 144, 0x910000, "Main")
    trace.event(9, RUNDOWN, 154, pack("QQII", 9, 0, 0, 0) + wide("C:\\bin\\Till.dll") + wide("") + bytes(2), 1)
    return trace.as_file()


def make_switches():
    """Two plain ones, and then batches with each of the compact forms."""
    trace = Trace()
    millisecond = trace.ticks(1) - trace.ticks(0)

    def batch(time, first, entries):
        trace.brief(time, 0x525, pack("Q16I16B", trace.ticks(first), 104, 108, *[0] * 14, 8, 6, *[0] * 14) + entries)

    trace.rundown(1, 3)
    trace.brief(2, 0x524, pack("II8BII", 104, 0, 9, 0, 0, 0, 0, 0, 2, 0, 0, 0))
    trace.brief(3, 0x532, pack("I4B", 108, 1, 2, 0, 0))
    trace.brief(4, 0x524, pack("II8BII", 108, 104, 7, 9, 0, 0, 6, 1, 5, 0, 0, 0), 5)
    trace.stack(4.1, 4, trace.kernel + 0x10, EXE + 0x20, tid=108)
    batch(9, 5, pack("IIHI", 3, 1 | 15 << 4 | 7 << 10, millisecond // 2 << 2, 2 | 0 << 2 | 2 << 6 | 41 << 9 | millisecond << 15))
    batch(12, 9, pack("III", 1, 3 | 2 * millisecond << 2, 1 | 44 << 4 | 6 << 10))
    return trace.as_file()


def make_readied():
    """Thread 104 waits for 108, which waits until a DPC readies it while the idle thread runs."""
    trace = Trace()

    def switch(time, old, new, state):
        trace.brief(time, 0x524, pack("II8BII", new, old, 9, 9, 0, 0, 6, 0, state, 0, 0, 0))

    trace.rundown(1, 3)
    switch(2, 0, 104, 2)
    switch(10, 104, 108, 5)
    switch(20, 108, 0, 5)
    trace.brief(50, 0x532, pack("I4B", 108, 1, 2, 1, 0))
    switch(52, 0, 108, 2)
    trace.brief(60, 0x532, pack("I4B", 104, 1, 2, 0, 0))
    switch(61, 108, 104, 5)
    switch(70, 104, 0, 5)
    return trace.as_file()


def describe(provider, names, properties, outermost):
    """A TRACE_EVENT_INFO of the event 7. A property is (flags, name, encoding, format, count, length)."""
    texts, start = bytearray(), 112 + 24 * len(properties)

    def text(name):
        texts.extend(wide(name))
        return start + len(texts) - len(wide(name))

    return (guid(provider) + bytes(16) +
            pack("HBBBBH8xII12xII24xIII", 7, 0, 0, 4, 1, 1, 0, *map(text, names), len(properties), outermost, 0) +
            b"".join(pack("IIHHIHHI", flags, text(name), encoding, form, 0, count, length, 0)
                     for flags, name, encoding, form, count, length in properties) + texts)


def make_headers():
    """Every kind of header, and both ways in which a trace describes an event."""
    trace = Trace()
    trace.rundown(1, 3)
    trace.classic(2, SHOP, 5, b"Ho")
    trace.classic(3, SHOP, 6, b"Hi", instance=True)
    trace.event(4, SHOP, 9, b"\1", items=[(1, bytes(16)), (2, SYSTEM_SID), (6, pack("3Q", 0, trace.kernel + 0x10, EXE + 0x20))])
    trace.add(pack("HBBHHI", 45, 0, 0x90, 12, 0x2b, 1) + guid(SHOP) + pack("QIIB", trace.ticks(5), 104, 100, 2))
    trace.system(6, 0x5f0, b"\3", pid=100, tid=104, compact=True)
    trace.brief(7, 0x60a, pack("II", 100, 512) + bytes([127, 0, 0, 1, 10, 0, 0, 2, 1, 187, 0, 80]))
    trace.classic(8, "90cbdc39-4a3e-11d1-84f4-0000f80464e3", 32, trace.pointers(0xf) + wide("C:\\a"))
    fields = (b"\x80\0Sale\0price\0\x07item\0\x01note\0\x17paid\0\x84\x03sizes\0\x46lines\0\xb8\x02\2\0code\0\x14tag\0\x02"
              b"user\0\x13title\0\x96\x81\0")
    values = (pack("i", -5) + wide("tē😀") + b"\2\0ok\1" + pack("3H", 2, 3, 258) + pack("I2sI2s", 0xbeef, b"a", 7, b"b") +
              SYSTEM_SID + b"\4\0M\0r\0")
    trace.event(9, SHOP, 0, values, items=[(12, b"\7\0Shop\0"), (11, pack("H", 2 + len(fields)) + fields)])
    trace.event(10, SHOP, 7, pack("H", 2) + pack("BiBi", 1, -1, 2, -2) + wide("tea") + b"ab")
    trace.classic(11, METADATA, 32, describe(SHOP, ["Shop-Till", "Order ", "win:Start"], [
        (0, "Count", 6, 0, 1, 2), (5, "Lines", 4, 2, 0, 0), (0, "Item", 1, 0, 1, 0), (0, "Code", 2, 0, 1, 2),
        (0, "Place", 4, 0, 1, 1), (0, "Price", 7, 0, 1, 4)], 4), 0)
    return trace.as_file()


def make_long_match():
    trace = Trace(compressed=True, buffer_size=1 << 18)
    trace.event(1, SHOP, 1, bytes(50000))
    for _ in range(4000):
        trace.sample(2, EXE)
    return trace.as_file()


def make_troubled():
    trace = Trace()
    trace.lost = 40, 3
    trace.rundown(1, 3)
    trace.flush()
    trace.sample(2, EXE + 0x10)
    trace.stack(2, 2, 0x99, hook=0x1826)
    trace.brief(3, 0x301, b"\1")
    trace.add(pack("HBB", 16, 77, 0xc0) + bytes(12))
    trace.sample(4, EXE + 0x20)
    trace.flush()
    trace.buffers.append(b"\1\0\0\0".ljust(trace.buffer_size, b"?"))
    trace.sample(5, EXE + 0x30)
    return trace.as_file()


def many_kinds():
    trace = Trace(buffer_size=65536)
    for number in range(20000):
        trace.event(1, SHOP, number, b"")
    return trace.as_file()


def deep():
    trace = Trace(buffer_size=65536)
    trace.sample(1, EXE)
    trace.stack(1, 1, *[EXE] * 2000)
    return trace.as_file()


def bomb():
    """Each buffer is one record, repeated for 16 MiB."""
    trace = Trace(compressed=True, buffer_size=65536)
    record = pack("HBBHHQ", 2, 17, 0xc0, 4096, 0x5f0, trace.ticks(1)).ljust(4096, b"\0")
    stored = b"".join(bytes(4) + record[place:place + 32] for place in range(0, 4096, 32))
    stored += pack("IHBBHI", 2**32 - 1, 4095 << 3 | 7, 15, 255, 0, 2**24 - 4096 - 3)
    trace.buffers = [pack("II32xHHIIHH16x", 72 + len(stored), 72 + 2**24, 0, 0, 3, 72 + 2**24, 0x60, 0) + stored] * 1000
    return trace.as_file()


def program(bits, identity, age, *offsets):
    trace = Trace(int(bits))
    trace.rundown(1, 3, identity=identity, age=int(age))
    trace.interval(1, 0xf49, 1)
    for time, offset in enumerate(offsets, 2):
        trace.sample(time, EXE + int(offset, 0))
    return trace.as_file()


def pdb():
    """What lld-link does not write. The code that was linked at 0x1000 has been moved to 0x5000."""
    def symbol(kind, body):
        return pack("HH", 2 + len(body) + -len(body) % 4, kind) + body + bytes(-len(body) % 4)

    def section(offset):
        return pack("8sII20xI", b".text", 0x1000, offset, 0x60000020)

    symbols = (pack("I", 4) + symbol(0x1110, pack("8IHB", 0, 0, 0, 0x10, 0, 0, 0, 0, 1, 0) + b"open\0") + symbol(6, b"") +
               symbol(0x1132, pack("6IHH", 0, 0, 0x10, 0, 0x100, 0, 1, 1)) + symbol(6, b"") +
               symbol(0x1102, pack("4IHHB", 0, 0, 0, 0x200, 1, 6, 0) + b"jump\0") + symbol(6, b""))
    names = b"?count@shop@?A0x1f@1@YAHXZ", b"??$add@H@shop@@YAHH@Z", b"??2@YAPEAX_K@Z"
    publics = b"".join(symbol(0x110e, pack("IIH", 2, 0x300 + 0x100 * place, 1) + name + b"\0")
                       for place, name in enumerate(names))
    module = pack("32xHHI24x", 0, 5, len(symbols)) + b"a.o\0a.o\0"
    files, optional = pack("4H", 1, 0, 0, 0), pack("11h", -1, -1, -1, 7, -1, 8, -1, -1, -1, -1, 9)
    debug = pack("iII6h8IHHI", -1, 19990903, 1, -1, 0, -1, 0, 6, 0, len(module), 0, 0, len(files), 0, 0, len(optional), 0,
                 0, 0x8664, 0) + module + files + optional
    identity = pack("III", 20000404, 0, 5) + guid(SHOP) + pack("6I", 0, 0, 1, 0, 0, 0)
    types = pack("5IhhII6I", 20040203, 56, 4096, 4096, 0, -1, -1, 4, 4096, *[0] * 6)
    streams = [b"", identity, types, debug, b"", symbols + bytes(4), publics, pack("4I", 0x5000, 0x1000, 0x6000, 0),
               section(0x5000), section(0x1000)]
    used = [stream for stream in streams if stream]
    directory = pack(f"{1 + len(streams) + len(used)}I", len(streams), *map(len, streams), *range(5, 5 + len(used)))
    start = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0" + pack("6I", 512, 1, 5 + len(used), len(directory), 0, 3)
    return b"".join(block.ljust(512, b"\0") for block in [start, b"", b"", pack("I", 4), directory] + used)


def large(count):
    """On 4 processors. Half of the 512 stacks come by key, and a quarter start in the kernel."""
    trace = Trace(buffer_size=65536)
    stacks = [[EXE + 16 * (number >> depth % 10) + 0x2000 * depth for depth in range(12 + number % 16)] for number in range(512)]
    trace.rundown(0, 3)
    trace.interval(0, 0xf49, 1)
    for cpu in range(4):
        trace.thread(0, 3, 100, 200 + 4 * cpu)
    trace.flush()
    for place in range(int(count)):
        trace.cpu, time, number, tid = place % 4, 1 + place / 4, place * 37 // 4 % 512, 200 + place % 4 * 4
        trace.sample(time, stacks[number][0] if number % 4 else trace.kernel + number, tid)
        if number % 4 == 0:
            trace.stack(time + 0.01, time, trace.kernel + number, trace.kernel + 0x1000, tid=tid)
        if number < 256:
            trace.stack(time + 0.02, time, *stacks[number], tid=tid)
        else:
            trace.stack(time + 0.02, time, number, hook=0x1826, tid=tid)
    for number in range(256, 512):
        trace.key(2 + int(count) / 4, 0x1824, number, *stacks[number])
    return trace.as_file()


if __name__ == "__main__":
    with open(sys.argv[2], "wb") as file:
        file.write((globals().get("make_" + sys.argv[1]) or globals()[sys.argv[1]])(*sys.argv[3:]))

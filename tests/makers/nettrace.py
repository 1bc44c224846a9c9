"""Writes .nettrace files by the format's documentation. Usage: nettrace.py KIND OUTPUT, or large OUTPUT COUNT"""
import struct
import sys
import uuid

RUNTIME, RUNDOWN = "Microsoft-Windows-DotNETRuntime", "Microsoft-Windows-DotNETRuntimeRundown"
OBJECT, BOOLEAN, CHAR, I8, U8, I16, U16, I32, U32, I64, U64, FLOAT, DOUBLE, DECIMAL, DATE, GUID, TEXT, ARRAY = 1, *range(3, 20)
VARINT, VARUINT, FIXED_ARRAY, CHAR8, RELATIVE, ABSOLUTE, BOOLEAN8 = range(20, 27)
BLOCKS = {"EventBlock": 2, "MetadataBlock": 3, "SPBlock": 4, "StackBlock": 5, "Threads": 6, "EndedThreads": 7, "Labels": 8}
EXTERNAL, MANAGED = struct.pack("<I", 1), struct.pack("<I", 2)
MILLISECOND = 10_000  # in ticks
START = 5000 * MILLISECOND  # which is 2024-02-29T12:30:15.250Z
PID, SAMPLER = 70, 99
ACTIVITY = uuid.UUID("01020304-0506-0708-090a-0b0c0d0e0f10").bytes_le


def pack(layout, *values):
    return struct.pack("<" + layout, *values)


def varuint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varuint(number >> 7)


def wide(text):
    return text.encode("utf-16-le", "surrogatepass") + b"\0\0"


def string(text):
    return varuint(len(text.encode())) + text.encode()


def sized(data):
    return pack("H", len(data)) + data


# A field is (name, code), followed by an object's fields, or by an array's element type and any fixed length.
def first_fields(fields):
    return pack("I", len(fields)) + b"".join(
        pack("I", code) + (first_fields(rest[0]) if code == OBJECT else b"") + wide(name) for name, code, *rest in fields)


def tagged_type(code, inner=None):
    return pack("I", code) + (tagged_fields(inner) if code == OBJECT else tagged_type(*inner) if inner else b"")


def tagged_fields(fields):
    bodies = [wide(name) + tagged_type(*rest) + bytes(2) for name, *rest in fields]
    return pack("I", len(fields)) + b"".join(pack("I", len(body) + 4) + body for body in bodies)


def plain_type(code, inner=None, length=None):
    members = plain_fields(inner) if code == OBJECT else plain_type(*inner) if inner else b""
    return bytes([code]) + members + (b"" if length is None else pack("H", length))


def plain_fields(fields):
    return pack("H", len(fields)) + b"".join(sized(string(name) + plain_type(*rest)) for name, *rest in fields)


def object_start(name, version, oldest_reader, tag=5):
    return bytes([tag, tag, 1]) + pack("III", version, oldest_reader, len(name)) + name.encode() + b"\6"


class Trace:
    def __init__(self, version=4, pointer="Q", compressed=True):
        self.version, self.pointer, self.compressed = version, pointer, compressed
        self.rows, self.sequences, self.kind_count, self.stack_count = [], {}, 0, 0
        clock = pack("8HQQI", 2024, 2, 4, 29, 12, 30, 15, 250, START, 1000 * MILLISECOND, struct.calcsize(pointer))
        if version >= 6:
            self.data = bytearray(b"Nettrace" + pack("III", 0, version, 3))
            settings = map(string, ("ProcessId", str(PID), "Machine", "till", "ExpectedCPUSamplingRate", "2000000"))
            self.add_block(1, clock + pack("I", 3) + b"".join(settings))
        else:
            self.data = bytearray(b"Nettrace" + pack("I", 20) + b"!FastSerialization.1" + object_start("Trace", version, 4))
            self.data += clock + pack("III", PID, 4, 2_000_000) + b"\6"

    def add_block(self, name, body, version=2):
        if self.version >= 6:
            self.data += pack("I", len(body) | BLOCKS.get(name, name) << 24) + body
        else:
            self.data += object_start(str(name), version, version) + pack("I", len(body))
            self.data += bytes(-len(self.data) % 4) + body + b"\6"

    def encode_plain(self, kind, sequence, thread, writer, cpu, stack, ticks, context, payload):
        row = pack("IIQQIIQ", kind | 1 << 31, sequence, thread, writer, cpu, stack, ticks)
        row += pack("I", context or 0) if self.version >= 6 else (context or bytes(16)) + bytes(16)
        row += pack("I", len(payload)) + payload
        row += bytes(-len(row) % 4 if self.version < 6 else 0)
        return pack("I", len(row)) + row

    def encode_compressed(self, row, last):
        kind, sequence, thread, writer, cpu, stack, ticks, context, payload = row
        parts = [(1, kind != last[0], varuint(kind)),
                 (2, kind and (sequence - 1, writer, cpu) != (last[1], last[3], last[4]),
                  varuint((sequence - 1 - last[1]) % 2**32) + varuint(writer) + varuint(cpu)),
                 (4, thread != last[2], varuint(thread)),
                 (8, stack != last[5], varuint(stack)),
                 (0, True, varuint((ticks - last[6]) % 2**64)),
                 (16, context != last[7], varuint(context or 0) if self.version >= 6 else context or bytes(16)),
                 (128, len(payload) != len(last[8]), varuint(len(payload)))]
        parts = [part for part in parts if part[1]]
        return bytes([sum(part[0] for part in parts)]) + b"".join(part[2] for part in parts) + payload

    def encode_rows(self, rows):
        times = [row[6] for row in rows]
        header = pack("HHQQI", 24, self.compressed, min(times), max(times), 0)
        if not self.compressed:
            return header + b"".join(self.encode_plain(*row) for row in rows)
        return header + b"".join(map(self.encode_compressed, rows, [(0, 0, 0, 0, 0, 0, 0, None, b"")] + rows))

    def flush(self):
        if self.rows:
            self.add_block("EventBlock", self.encode_rows(self.rows))
        self.rows = []

    def add_kind(self, provider, number, name="", fields=(), version=0, tagged=False):
        self.kind_count += 1
        if self.version >= 6:
            options = b"\1\0" + b"\3" + bytes(8) + b"\6" + string("a") + string("b") + (bytes([9, version]) if version else b"")
            row = varuint(self.kind_count) + string(provider) + varuint(number) + string(name) + plain_fields(fields)
            self.add_block("MetadataBlock", sized(b"new") + sized(row + sized(options)))
            return self.kind_count
        row = pack("I", self.kind_count) + wide(provider) + pack("I", number) + wide(name) + pack("QII", 0, version, 4)
        row += first_fields(() if tagged else fields)
        if tagged:
            row += pack("IBB", 1, 1, 0) + pack("IB", len(tagged_fields(fields)), 2) + tagged_fields(fields)
        self.add_block("MetadataBlock", self.encode_rows([(0, 0, 0, 0, 0, 0, 0, None, row)]))
        return self.kind_count

    def add_stack(self, *addresses):
        self.stack_count += 1
        frames = pack(f"{len(addresses)}{self.pointer}", *addresses)
        self.add_block("StackBlock", pack("III", self.stack_count, 1, len(frames)) + frames)
        return self.stack_count

    def add_thread(self, index, tid, pid=None, name=None):
        if self.version >= 6:
            row = varuint(index) + b"\4" + string("a") + string("b") + b"\3" + varuint(tid)
            row += (b"\2" + varuint(pid) if pid else b"") + (b"\1" + string(name) if name else b"")
            self.add_block("Threads", sized(row))

    def add_event(self, kind, time_ms, payload=b"", thread=71, writer=None, stack=0, context=None, lost=0):
        writer = thread if writer is None else writer
        self.sequences[writer] = (self.sequences.get(writer, 0) + 1 + lost) % 2**32
        ticks = START + round(time_ms * MILLISECOND)
        self.rows.append((kind, self.sequences[writer], thread, writer, 3, stack, ticks, context, payload))

    def add_one(self, description, time_ms, payload, **row):
        self.add_event(self.add_kind(*description), time_ms, payload, **row)

    def add_sequence_point(self, flags=0):
        self.flush()
        self.stack_count = 0
        entries = [varuint(thread) + varuint(last) if self.version >= 6 else pack("QI", thread, last)
                   for thread, last in self.sequences.items()]
        self.add_block("SPBlock", bytes(8) + pack("I", flags) * (self.version >= 6) + pack("I", len(entries)) + b"".join(entries))

    def add_sample_kind(self):
        return self.add_kind("Microsoft-DotNETCore-SampleProfiler", 0)

    def add_method(self, provider, number, time_ms, start, name, size=0x100):
        names = wide(name.rpartition(".")[0]) + wide(name.rpartition(".")[2]) + wide("void  ()")
        self.add_one((provider, number, "", (), 1), time_ms, pack("QQQIII", 1, 0xa0, start, size, 6, 8) + names + pack("H", 0))

    def add_rundown(self, time_ms, methods):
        for start, name in methods.items():
            self.add_method(RUNDOWN, 144, time_ms, start, name)
        module = pack("QQII", 0xa0, 0xb0, 8, 0) + wide("C:\\shop\\Shop.dll") + wide("") + pack("H", 0)
        self.add_one((RUNDOWN, 154, "", (), 1), time_ms, module)
        self.add_one((RUNDOWN, 146, "", (), 1), time_ms, pack("H", 0))

    def finish(self):
        self.flush()
        return bytes(self.data + (bytes(4) if self.version >= 6 else b"\1"))


def shop(has_rundown=True, **layout):
    """One thread's rows come after another's later ones, and a stack's id is used again after a sequence point."""
    trace = Trace(**layout)
    base = 0x7f00_0000_0000 if trace.pointer == "Q" else 0xf000_0000
    for thread in (71, 72, SAMPLER):
        trace.add_thread(thread, thread)
    sample = trace.add_sample_kind()
    selling = trace.add_stack(base + 0x110, base + 0x10)
    trace.add_event(sample, 1, MANAGED, writer=SAMPLER, stack=selling)
    trace.add_event(sample, 3, EXTERNAL, 72, SAMPLER, trace.add_stack(base + 0x300, base + 0x20))
    trace.flush()
    trace.add_one(("Shop", 1, "Sold", (("item", TEXT), ("price", I32))), 2, wide("tea") + pack("i", -250), stack=selling)
    allocation = pack(f"IIHQ{trace.pointer}", 24, 1, 9, 2**40, base + 8) + wide("Cup") + pack(f"I{trace.pointer}", 0, base + 16)
    trace.add_one((RUNTIME, 10, "", (), 3), 4, allocation)
    trace.add_sequence_point()
    trace.add_event(sample, 5, MANAGED, writer=SAMPLER, stack=trace.add_stack(base + 0x2ff, base + 0x10))
    trace.add_one(("Microsoft-DotNETCore-EventPipe", 1, "ProcessInfo", (("CommandLine", TEXT),)), 6,
                  wide('"C:\\my shop\\shop.exe" --open  "all day"'))
    if has_rundown:
        trace.add_rundown(7, {base: "Shop.Till.Main", base + 0x100: "Shop.Till.Sell", base + 0x200: "Shop.Till.Count"})
    return trace


def make_compressed():
    return shop().finish()


def make_plain():
    return shop(compressed=False).finish()


def make_narrow():
    return shop(pointer="I").finish()


def make_version_5():
    return shop(version=5).finish()


def make_version_6():
    return shop(version=6).finish()


def make_plain_6():
    return shop(version=6, compressed=False, pointer="I").finish()


def make_no_rundown():
    return shop(has_rundown=False).finish()


def make_types():
    trace = Trace()
    fields = tuple(zip("abcdefghijklmnop", (I8, U8, I16, U16, I32, U32, I64, U64, FLOAT, DOUBLE, DECIMAL, BOOLEAN, CHAR, DATE)))
    numbers = pack("bBhHiIqQfddIHQ", -1, 255, -2, 65535, -3, 2**32 - 1, -2**63, 2**64 - 1, 0.1, 2.5, -12.5, 1, 0xe9,
                   132224078450000000)
    trace.add_one(("Shop", 1, "Numbers", fields), 1, numbers)
    trace.add_one(("Shop", 2, "Texts", (("text", TEXT), ("text", TEXT), ("id", GUID))), 2,
                  wide("t\u00e9\U0001f600") + wide("\ud800x") + ACTIVITY, context=ACTIVITY)
    nested = (("", OBJECT, (("cup", OBJECT, (("size", U8), ("lid", OBJECT, (("on", BOOLEAN),)))), ("after", U8))),)
    trace.add_one(("Shop", 3, "Nested", nested), 3, bytes([2, 1, 9]))
    arrays = (("sizes", ARRAY, (U64,)), ("none", ARRAY, (U8,)), ("pairs", ARRAY, (OBJECT, (("key", TEXT), ("value", I16)))))
    trace.add_one(("Shop", 4, "Arrays", arrays, 0, True), 4, pack("HQQHH", 2, 3, 2**60, 0, 1) + wide("k") + pack("h", -1))
    trace.add_one(("Microsoft-Diagnostics-DiagnosticSource", 2, "Event"), 5,
                  wide("Http") + wide("Out") + pack("H", 1) + wide("Host") + wide("shop"), thread=2**40)
    return trace.finish()


def make_types_6():
    trace = Trace(6)
    trace.add_thread(1, 81, 80, "clerk")
    fields = (("low", VARINT), ("high", VARUINT), ("open", BOOLEAN8), ("pair", FIXED_ARRAY, (U16,), 2),
              ("name", ARRAY, (CHAR8,)), ("near", RELATIVE, (U8,)), ("far", ABSOLUTE, (CHAR8,)))
    payload = varuint(5) + varuint(2**64 - 1) + pack("BHH", 1, 7, 8) + sized(b"tea") + pack("4H", 4, 2, 31, 3) + b"\1\2cup"
    labels = b"\1" + ACTIVITY + b"\3" + bytes(range(16)) + b"\4" + pack("Q", 0xabc) + b"\5" + string("till") + string("two")
    trace.add_block("Labels", pack("II", 1, 2) + labels + b"\x86" + string("debt") + varuint(9) + b"\x8a\2")
    trace.add_one(("Shop", 1, "New", fields), 1, payload, thread=1, context=1)
    trace.add_one((RUNTIME, 1, "", (), 1), 2, pack("IIIIHQ", 1, 2, 1, 0, 9, 77), thread=1, context=2)
    trace.add_one((RUNTIME, 2), 3, pack("IIH", 1, 2, 9), thread=1)
    trace.flush()
    trace.add_block("EndedThreads", varuint(1) + varuint(5))
    trace.sequences, trace.kind_count = {}, 0
    trace.add_sequence_point(flags=3)
    trace.add_thread(1, 91, 90)
    trace.add_one(("Shop", 2, "Other"), 4, b"", thread=1)
    return trace.finish()


def make_universal():
    trace = Trace(6)
    trace.add_thread(1, 81, 80)
    numbers = [(name, VARUINT) for name in ("Id", "StartAddress", "EndAddress", "FileOffset")]
    row = {"thread": 1, "writer": 0}
    trace.add_one(("Universal.System", 0, "ExistingProcess", (("NamespaceId", VARUINT), ("Name", CHAR8))), 0,
                  varuint(80) + sized(b"shop"), **row)
    trace.add_one(("Universal.System", 3, "ProcessMapping", (*numbers, ("FileName", CHAR8))), 0,
                  b"".join(map(varuint, (4, 0x1000, 0x2000, 0))) + sized(b"/lib/libtill.so"), **row)
    trace.add_one(("Universal.System", 4, "ProcessSymbol", (numbers[0], ("MappingId", VARUINT), *numbers[1:3], ("Name", CHAR8))),
                  0, b"".join(map(varuint, (1, 4, 0x1100, 0x1200))) + sized(b"ring"), **row)
    trace.add_one(("Universal.Events", 1, "cpu", (("Value", VARUINT),)), 1, varuint(3), stack=trace.add_stack(0x1110), **row)
    return trace.finish()


class LinuxTrace(Trace):
    """What `dotnet-trace collect-linux` writes, by UniversalProviders.md of PerfView. An end is a range's last byte."""

    def __init__(self):
        super().__init__(6)
        self.add_thread(1, 81, 80)

    def add_universal(self, provider, name, time_ms, stack=(), **values):
        fields = [(field, CHAR8 if isinstance(value, str) else VARUINT) for field, value in values.items()]
        payload = b"".join(sized(value.encode()) if isinstance(value, str) else varuint(value) for value in values.values())
        self.add_one(("Universal." + provider, 9, name, fields), time_ms, payload, thread=1, writer=0,
                     stack=stack and self.add_stack(*stack) or 0)

    def add_mapping(self, time_ms, number, start, path, symbols=(), offset=0):
        self.add_universal("System", "ProcessMapping", time_ms, Id=number, StartAddress=start, EndAddress=start + 0xfff,
                           FileOffset=offset, FileName=path)
        for index, name in enumerate(symbols):
            self.add_universal("System", "ProcessSymbol", time_ms, Id=index, MappingId=number, StartAddress=start + 0x100 * index,
                               EndAddress=start + 0x100 * index + 0xff, Name=name)

    def add_sample(self, time_ms, *stack):
        self.add_universal("Events", "cpu", time_ms, stack, Value=1)


def make_linux_waits():
    """The thread leaves the CPU at 2 ms for 500 ms, and at 600 ms for 30 ms."""
    trace = LinuxTrace()
    trace.add_mapping(0, 1, 0x1000, "/lib/libtill.so", ("ring", "sleep", "lock"))
    trace.add_universal("Events", "cswitch", 2, (0x1110, 0x1010), Value=500 * MILLISECOND)
    trace.add_sample(550, 0x1010)
    trace.add_universal("Events", "cswitch", 600, (0x1210, 0x1010), Value=30 * MILLISECOND)
    return trace.finish()


def make_linux_libraries():
    """At 10 ms one library takes another's place. At 20 ms its upper half is unloaded."""
    trace = LinuxTrace()
    trace.add_mapping(0, 1, 0x1000, "/lib/libtill.so", ("ring", "void till::open(int)"), offset=0x3000)
    trace.add_mapping(0, 2, 0x2000, "/lib/libssl.so.3")
    trace.add_sample(1, 0x1500, 0x2501, 0x9001)
    trace.add_sample(2, 0x11ff, 0x1100)
    trace.add_sample(3, 0x1010)
    trace.add_mapping(10, 3, 0x1000, "/lib/libbank.so")
    trace.add_sample(11, 0x1010)
    trace.add_universal("System", "ProcessMappingUnload", 20, Id=3, StartAddress=0x1800, EndAddress=0x1fff)
    trace.add_sample(21, 0x1900, 0x1011)
    return trace.finish()


def make_linux_tiers():
    """Each symbol has one sample."""
    trace = LinuxTrace()
    compiled = ("instance void [shop] Shop.Cart::Add(int32)[QuickJitted]",
                "instance void [shop] Shop.Cart::Add(int32)[OptimizedTier1]",
                "instance void [shop] Shop.Cart::Add(int32)",
                "valuetype [System.Runtime]System.Guid[] [bank] Bank.Safe`2[System.__Canon,System.Int32]::<Open>b__0(!0)[Tier0]",
                "stub<1> AllocateTemporaryEntryPoints<PRECODE_STUB>")
    trace.add_mapping(0, 1, 0x1000, "/memfd:doublemapper", compiled)
    trace.add_mapping(0, 2, 0x2000, "/app/shop.dll", ("Shop.Cart::Add(System.Int32)",))
    for index, address in enumerate((*range(0x1010, 0x1510, 0x100), 0x2010)):
        trace.add_sample(1 + index, address)
    return trace.finish()


def make_reused():
    """Three methods lie at one address in turn, and only the rundown tells of the last."""
    trace = Trace()
    sample, stack = trace.add_sample_kind(), trace.add_stack(0x1080)
    trace.add_method(RUNTIME, 144, 2, 0x1000, "First")
    trace.add_method(RUNTIME, 143, 3, 0x1040, "Second")
    trace.add_method(RUNTIME, 144, 5, 0x1040, "Second")
    for time_ms in (1, 4, 6):
        trace.add_event(sample, time_ms, MANAGED, writer=SAMPLER, stack=stack)
    trace.add_rundown(7, {0x1000: "Third"})
    return trace.finish()


def make_lossy():
    """It loses 4, 30 and 500 records. One thread's id is used again."""
    trace = Trace()
    kind = trace.add_kind("Shop", 1, "Tick")
    trace.add_event(kind, 1, lost=4)
    trace.add_event(kind, 2, lost=30)
    trace.sequences = {72: 500}
    trace.add_event(kind, 3)
    trace.add_sequence_point()
    trace.add_event(kind, 4, thread=72)
    return trace.finish()


def make_troubled():
    trace = Trace()
    sold = trace.add_kind("Shop", 1, "Sold", (("price", I32), ("count", I32)))
    trace.add_event(sold, 1, pack("ih", 5, 6))
    trace.add_event(sold, 2, pack("iiB", 5, 6, 7), stack=9)
    trace.add_event(40, 3)
    trace.add_one(("Shop", 2, "", (("odd", 77),)), 4, b"Ho")
    trace.flush()
    trace.add_block("NewBlock", b"news")
    trace.add_event(sold, 5, pack("ii", 1, 2))
    trace.add_block("EventBlock", trace.encode_rows(trace.rows) + b"\x80\1\x7f")
    trace.rows = []
    trace.add_event(sold, 6, pack("ii", 3, 4))
    return trace.finish()


def make_endless():
    """Arrays of arrays of nothing, with 2^48 elements in no bytes."""
    trace = Trace(6)
    trace.add_one(("Shop", 1, "Void", (("all", FIXED_ARRAY, (FIXED_ARRAY, (FIXED_ARRAY, (OBJECT, ()), 65535), 65535), 65535),)),
                  1, b"")
    return trace.finish()


def make_netperf():
    return pack("I", 20) + b"!FastSerialization.1" + object_start("Trace", 3, 0, tag=4) + bytes(48) + b"\6\1"


def make_version_7():
    return Trace(7).finish()


def make_newer_block():
    trace = Trace()
    trace.add_block("EventBlock", bytes(20), version=3)
    return trace.finish()


def make_deep():
    fields = (("leaf", U8),)
    for _ in range(17):
        fields = (("in", OBJECT, fields),)
    trace = Trace()
    trace.add_kind("Shop", 1, "Deep", fields)
    return trace.finish()


def write_fields(file, count):
    trace = Trace()
    trace.add_one(("Shop", 1, "Wide", [(f"f{index}", U8) for index in range(count)]), 1, bytes(count))
    file.write(trace.finish())


def write_kinds(file, count):
    trace = Trace()
    for index in range(count):
        trace.add_one(("Shop", index), 1, b"")
    file.write(trace.finish())


def write_large(file, count):
    """Samples of 8 threads over 500 stacks of 20 frames, which are written again after each sequence point."""
    trace = Trace()
    sample, per_block = trace.add_sample_kind(), 8000
    stacks = [[0x10010 + 0x100 * ((stack * 7 + depth * depth) % 1000) for depth in range(20)] for stack in range(500)]
    rows = [b"\x0c" + varuint(1000 + index % 8) + varuint(1 + index * 31 % 500) + varuint(2500) + MANAGED
            for index in range(1, per_block)]
    for block, done in enumerate(range(0, count, per_block)):
        if block % 10 == 0:
            trace.add_sequence_point()
            for stack in stacks:
                trace.add_stack(*stack)
        trace.add_event(sample, done / 4, MANAGED, 1000, SAMPLER, 1)
        rest = rows[:count - done - 1]
        trace.add_block("EventBlock", trace.encode_rows([trace.rows.pop()]) + b"".join(rest))
        trace.sequences[SAMPLER] += len(rest)
    trace.add_rundown(count / 4, {0x10000 + 0x100 * index: f"Shop.Till.Step{index}" for index in range(1000)})
    file.write(trace.finish())


def write_long_blocks(file, version):
    """400 stacks in one block and 4,000 samples in another, each over several pages."""
    trace = Trace(version)
    trace.add_thread(71, 71)
    sample = trace.add_sample_kind()
    stacks = (pack("I5Q", 40, *range(0x1000 + number, 0x1005 + number)) for number in range(400))
    trace.add_block("StackBlock", pack("II", 1, 400) + b"".join(stacks))
    for index in range(4000):
        trace.add_event(sample, 1 + index, MANAGED, stack=1 + index % 400)
    trace.add_rundown(5000, {0x1000: "Shop.Till.Main"})
    file.write(trace.finish())


if __name__ == "__main__":
    with open(sys.argv[2], "wb") as output:
        if len(sys.argv) > 3:
            globals()["write_" + sys.argv[1]](output, int(sys.argv[3]))
        else:
            output.write(globals()["make_" + sys.argv[1]]())

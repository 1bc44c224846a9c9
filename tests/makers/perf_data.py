"""Writes perf.data files in layouts that this machine's perf does not record, by the format's documentation.

Usage: perf_data.py KIND FILE, where KIND is a function of this module whose name starts with make_.
"""
import struct
import subprocess
import sys

(IP, TID, TIME, ADDR, READ, CHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGS_USER, STACK_USER, WEIGHT, DATA_SRC,
 IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP, DATA_PAGE, CODE_PAGE) = (1 << bit for bit in range(24))
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CHAIN
KERNEL, USER, DEFERRED = (2**64 - number for number in (128, 512, 640))
SECOND = 10**9

PAGE = (b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\tfield: local_t commit;\toffset:8;\tsize:4;\tsigned:1;\n"
        b"\tfield: char data;\toffset:12;\tsize:4084;\tsigned:0;\n")
FORMAT = """name: sold
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:int price;\toffset:8;\tsize:4;\tsigned:1;
\tfield:u16 sizes[2];\toffset:12;\tsize:4;\tsigned:0;
\tfield:__data_loc char[] item;\toffset:16;\tsize:4;\tsigned:0;
\tfield:__rel_loc char[] buyer;\toffset:20;\tsize:4;\tsigned:0;
\tfield:void * till;\toffset:24;\tsize:4;\tsigned:0;

print fmt: "price=%d item=%s", REC->price, __get_str(item)
"""


def padded(data):
    return data + bytes(-len(data) % 8)


class Recording:
    """An event's id is its place, from 1."""

    def __init__(self, order="<", attributes_size=112):
        self.order, self.attributes_size = order, attributes_size
        self.events, self.records, self.features = [], [], {}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def add_event(self, sample_type, kind=1, config=0, period=1000, read_format=0, branch_type=0, registers=0, flags=()):
        flags = sum(1 << (63 - bit if self.order == ">" else bit) for bit in (18, 24, *flags))
        data = self.pack("IIQQQQQIIQQQQIiQ", kind, self.attributes_size, config, period, sample_type, read_format, flags,
                         0, 0, 0, 0, branch_type, registers, 0, 0, registers)
        self.events.append((sample_type, (data + bytes(256))[:self.attributes_size]))

    def record(self, kind, body, misc=2):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add_other(self, kind, body, time=0, misc=2, tid=10, event=1):
        parts = {TID: self.pack("ii", 10, tid), TIME: self.pack("Q", time), ID: self.pack("Q", event),
                 STREAM_ID: self.pack("Q", event), CPU: self.pack("II", 3, 0), IDENTIFIER: self.pack("Q", event)}
        ending = b"".join(data for bit, data in parts.items() if self.events[0][0] & bit)
        self.records.append(self.record(kind, padded(body) + ending, misc))

    def add_process(self):
        self.add_other(3, self.pack("ii", 10, 10) + b"shop\0")
        self.add_other(1, self.pack("iiQQQ", 10, 10, 0x400000, 0x10000, 0) + b"/nowhere/shop\0")

    def add_sample(self, time, event=1, chain=(USER, 0x400100, 0x400201), identity=None, **given):
        def words(*values):
            return self.pack(f"{len(values)}Q", *values)
        identity = identity or event
        parts = [(IDENTIFIER, words(identity)), (IP, words(0x400100)), (TID, self.pack("ii", *given.get("ids", (10, 10)))),
                 (TIME, words(time)),
                 (ADDR, words(0xadd)), (ID, words(identity)), (STREAM_ID, words(identity)), (CPU, self.pack("II", 3, 0)),
                 (PERIOD, words(given.get("period", 1000))), (READ, words(*given.get("counters", ()))),
                 (CHAIN, words(len(chain), *chain)),
                 (RAW, self.pack("I", len(given.get("raw", b"abcd"))) + given.get("raw", b"abcd")),
                 (BRANCHES, words(*given.get("branches", (0,)))), (REGS_USER, words(2, 11, 12)), (STACK_USER, words(0)),
                 (WEIGHT, words(77)), (DATA_SRC, words(0x42)), (TRANSACTION, words(6)), (REGS_INTR, words(2, 13, 14)),
                 (PHYS_ADDR, words(0xf00)), (CGROUP, words(99)), (DATA_PAGE, words(4096)), (CODE_PAGE, words(2**21)),
                 (AUX, words(8, 0))]
        self.records.append(self.record(9, b"".join(data for bit, data in parts if self.events[event - 1][0] & bit)))

    def add_format(self, system, text):
        def sized(data):
            return self.pack("Q", len(data)) + data
        self.features[1] = (b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.order == ">", 4, 4096) + b"header_page\0" +
                            sized(PAGE) + b"header_event\0" + sized(b"") + self.pack("II", 0, 1) + system + b"\0" +
                            self.pack("I", 1) + sized(text.encode()) + bytes(16))

    def add_names(self, *names):
        self.features[12] = self.pack("II", len(names), self.attributes_size) + b"".join(
            attributes + self.pack("II", 1, 64) + name.encode().ljust(64, b"\0") + self.pack("Q", index + 1)
            for index, ((_, attributes), name) in enumerate(zip(self.events, names)))

    def compress(self, kind):
        """Cuts one zstd stream into records wherever that falls."""
        packed = subprocess.run(["zstd", "-c"], input=b"".join(self.records), stdout=subprocess.PIPE, check=True).stdout
        pieces = (packed[start:start + 100] for start in range(0, len(packed), 100))
        self.records = [self.record(kind, piece if kind == 81 else padded(self.pack("Q", len(piece)) + piece))
                        for piece in pieces]

    def as_file(self, long_layout="Q"):
        self.features[3] = self.pack("I", 8) + b"shop\0\0\0\0"
        count, data = len(self.events), b"".join(self.records)
        entries = b"".join(attributes + self.pack("QQ", 104 + 8 * index, 8)
                           for index, (_, attributes) in enumerate(self.events))
        start = 104 + 8 * count + len(entries)
        table, sections = b"", b""
        for _, content in sorted(self.features.items()):
            table += self.pack("QQ", start + len(data) + 16 * len(self.features) + len(sections), len(content))
            sections += content
        bitmap = self.pack(long_layout, sum(1 << feature for feature in self.features)).ljust(32, b"\0")
        header = self.pack("9Q", 0x32454c4946524550, 104, self.attributes_size + 16, 104 + 8 * count, len(entries), start,
                           len(data), 0, 0) + bitmap
        return header + self.pack(f"{count}Q", *range(1, count + 1)) + entries + data + table + sections

    def as_pipe(self):
        start = [self.record(64, attributes + self.pack("Q", index + 1)) for index, (_, attributes) in enumerate(self.events)]
        if 1 in self.features:
            start.append(self.record(66, self.pack("II", len(padded(self.features[1])), 0)) + padded(self.features[1]))
        if 12 in self.features:
            start.append(self.record(80, self.pack("Q", 12) + self.features[12]))
        return self.pack("QQ", 0x32454c4946524550, 16) + b"".join(start + self.records)


def shop(order="<", attributes_size=112):
    """Two events, whose samples are written out of order."""
    recording = Recording(order, attributes_size)
    recording.add_event(USUAL)
    recording.add_event(USUAL | RAW, kind=2, config=7, period=1)
    recording.add_format(b"shop", FORMAT)
    recording.add_process()
    recording.add_sample(7 * SECOND)
    recording.add_sample(5 * SECOND)
    raw = recording.pack("HBBiiHHIII", 7, 0, 0, 10, -250, 3, 258, 4 << 16 | 28, 4 << 16 | 8, 0xc0ffee) + b"tea\0Ann\0"
    recording.add_sample(6 * SECOND, 2, raw=raw)
    return recording


def make_little():
    return shop().as_file()


def make_big():
    return shop(">").as_file()


def make_big_32():
    return shop(">").as_file("I")


def make_big_pipe():
    return shop(">").as_pipe()


def make_oldest():
    return shop(attributes_size=64).as_file()


def make_newer():
    return shop(attributes_size=200).as_file()


def make_compressed(kind=81):
    recording = shop()
    recording.compress(kind)
    return recording.as_file()


def make_compressed_2():
    return make_compressed(83)


def make_everything():
    """Every part of a sample, with a group's counters in the fullest layout."""
    recording = Recording()
    for config, period in ((0, 1000), (2, 0)):
        recording.add_event(2**24 - 1, config=config, period=period, read_format=31, branch_type=1 << 17 | 8, registers=3)
    recording.add_process()
    for second, clock, faults in ((1, 500, 3), (2, 1200, 3), (3, 2000, 10)):
        recording.add_sample(second * SECOND, counters=(2, 8, 9, clock, 1, 0, faults, 2, 0),
                             branches=(1, 5, 0x400010, 0x400020, 1 | 9 << 4))
    return recording.as_file()


def make_calls():
    """An LBR call stack, and a chain whose user part comes later."""
    recording = Recording()
    recording.add_event(USUAL | BRANCHES, branch_type=1 << 11)
    recording.add_process()
    recording.add_sample(SECOND, chain=(USER, 0x400100), branches=(2, 0x400210, 0x4000f0, 0, 0x400310, 0x400200, 0))
    recording.add_sample(2 * SECOND, chain=(DEFERRED, 55))
    recording.add_other(22, recording.pack("4Q", 55, 2, 0x400500, 0x400601), 3 * SECOND)
    return recording.as_file()


def make_troubled():
    recording = shop()
    recording.add_other(2, recording.pack("QQ", 1, 40), 8 * SECOND)
    recording.add_other(5, recording.pack("QQQ", 8 * SECOND, 1, 1), 8 * SECOND)
    recording.records.append(recording.record(71, recording.pack("5Q", 16, 0, 0, 0, 0)) + b"\xff" * 16)
    recording.records.append(recording.record(4000, bytes(8)))
    recording.add_sample(9 * SECOND, identity=1234)
    recording.add_sample(10 * SECOND, 2, raw=bytes(12))
    recording.add_sample(11 * SECOND)
    return recording.as_file()


def off_cpu(has_raw_data, order="<"):
    """What `perf record --off-cpu` writes, by tools/perf/util/bpf_off_cpu.c and bpf_skel/off_cpu.bpf.c.

    The process 10 has a second thread, 11, and exits long before the process 20. Waits take 200, 300, 400 and 700 ms.
    """
    recording = Recording(order)
    recording.add_event(USUAL)
    recording.add_event(USUAL & ~CHAIN | RAW if has_raw_data else USUAL, config=10, period=1)
    recording.add_names("cpu-clock", "offcpu-time")
    recording.add_process()
    for pid, tid, name in (10, 11, b"till"), (20, 20, b"bank"), (30, 30, b"guard"):
        recording.add_other(3, recording.pack("ii", pid, tid) + name + b"\0")

    def add_wait(time, ids, milliseconds, address, running=None):
        chain, word = (USER, address, 0x400901), ids[0] << 32 | ids[1]
        raw = recording.pack("7Q", word, milliseconds * 10**6, len(chain), *chain, 0) + bytes(4)
        recording.add_sample(time, 2, chain, raw=raw, period=1 if running else milliseconds * 10**6,
                             ids=running or struct.unpack(order + "ii", recording.pack("Q", word)))

    recording.add_sample(5 * SECOND)
    if has_raw_data:
        # The idle task is running, and the word has the pid in its upper half. A total has the tid there.
        add_wait(6 * SECOND, (10, 11), 700, 0x400700, running=(0, 0))
    for second, pid, tid in (7, 10, 11), (8, 10, 10), (30, 20, 20):
        recording.add_other(4, recording.pack("iiiiQ", pid, 1, tid, 1, second * SECOND), second * SECOND)
    for index, (pid, tid, milliseconds) in enumerate(((10, 10, 200), (10, 11, 300), (30, 30, 400))):
        add_wait((2**32 - 1 << 32) + index, (tid, pid), milliseconds, 0x400200 + 0x100 * index)
    return recording


def make_off_cpu_totals():
    return off_cpu(False).as_file()


def make_off_cpu_raw():
    return off_cpu(True).as_file()


def make_off_cpu_big_pipe():
    return off_cpu(True, ">").as_pipe()


def make_off_cpu_compressed():
    recording = off_cpu(True)
    recording.compress(81)
    return recording.as_file()


def make_off_cpu_switches():
    """The first thread's 200 ms can also be seen in the records of --switch-events."""
    recording = off_cpu(False)
    recording.add_other(14, b"", 5 * SECOND, misc=1 << 13)
    recording.add_other(14, b"", 5 * SECOND + 200 * 10**6, misc=0)
    return recording.as_file()


def make_off_cpu_short():
    recording = off_cpu(True)
    recording.add_sample(9 * SECOND, 2, raw=bytes(12))
    return recording.as_file()


def plugins(libraries, lost_reports=None):
    """The libraries lie at one address in turn, each for a sample. Records are lost, and after another sample one more is loaded.

    With a count of lost reports, a dummy event reports the mappings and perf has written each event's total.
    """
    recording, reports_mappings = Recording(), (8,)
    recording.add_event(USUAL, flags=reports_mappings if lost_reports is None else ())
    recording.add_event(USUAL, config=9, flags=() if lost_reports is None else reports_mappings)
    recording.add_process()
    for second, name in enumerate((*libraries, None, "last"), 1):
        if name:
            recording.add_other(1, recording.pack("iiQQQ", 10, 10, 0x700000, 0x1000, 0) + f"/nowhere/{name}.so\0".encode(),
                                second * SECOND)
        else:
            recording.add_other(2, recording.pack("QQ", 1, 40), second * SECOND)
        recording.add_sample(second * SECOND + 1, chain=(USER, 0x700100, 0x400201))
    if lost_reports is not None:
        recording.add_other(13, recording.pack("Q", 40 - lost_reports))
    if lost_reports:
        recording.add_other(13, recording.pack("Q", lost_reports), event=2)
    return recording.as_file()


def make_loss_after_one_plugin():
    return plugins(["first"])


def make_loss_after_two_plugins():
    return plugins(["first", "second"])


def make_loss_of_samples_only():
    return plugins(["first", "second"], lost_reports=0)


def make_loss_of_reports():
    return plugins(["first"], lost_reports=3)


def make_rounds():
    """A pipe as `perf record` writes it, with two rounds of two samples. A sample has 88 bytes, and a mark 8."""
    recording = Recording()
    recording.add_event(USUAL)
    recording.add_process()
    recording.records.append(recording.record(82, b""))
    for second in 1, 3:
        recording.add_sample(second * SECOND)
        recording.add_sample((second + 1) * SECOND)
        recording.records.append(recording.record(68, b""))
    return recording.as_pipe()


def make_many_build_ids():
    """12 KiB of build ids come last but for the host's name."""
    recording = shop()
    recording.features[2] = b"".join(
        recording.record(0, recording.pack("i", -1) + bytes([number + 1]) * 20 + bytes(4) + f"/lib/{number}".encode().ljust(
            60, b"\0")) for number in range(128))
    return recording.as_file()


if __name__ == "__main__":
    with open(sys.argv[2], "wb") as file:
        file.write(globals()["make_" + sys.argv[1]]())

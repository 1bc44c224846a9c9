"""Writes Perfetto traces by the field numbers of its .proto files. Usage: perfetto.py KIND OUTPUT [COUNT]"""
import struct
import sys
import zlib

MS = 1000000
BOOT = 5000 * MS  # when each trace starts, by CLOCK_BOOTTIME
MONOTONIC = BOOT - 2000 * MS
WALL = 1700000000 * 1000 * MS
CLEARED, NEEDS_STATE = 1, 2
BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4


def varint(value):
    value &= (1 << 64) - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out + bytes([value]))


def message(*pairs):
    """Numbers and values in turn. A list repeats its field, and a tuple is a message."""
    out = []
    for number, value in zip(pairs[::2], pairs[1::2]):
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, int):
                out += [varint(number << 3), varint(item)]
            elif isinstance(item, float):
                out += [varint(number << 3 | 1), struct.pack('<d', item)]
            else:
                data = message(*item) if isinstance(item, tuple) else item.encode() if isinstance(item, str) else item
                out += [varint(number << 3 | 2), varint(len(data)), data]
    return b''.join(out)


def packed(values):
    return b''.join(map(varint, values))


def packet(*pairs, at=None, sequence=1):
    return message(1, message(*pairs, 10, sequence, *(() if at is None else (8, BOOT + at))))


def clocks():
    return packet(6, (1, [(1, 6, 2, BOOT), (1, 3, 2, MONOTONIC), (1, 1, 2, WALL)], 2, 6))


def kernel(at, tid, kind, *pairs):
    return (1, BOOT + at, 2, tid, kind, pairs)


def bundle(cpu, events, *more):
    return packet(1, (1, cpu, 2, events, *more))


def tree():
    return packet(2, (1, [(1, 10, 2, 1, 3, ['/bin/shop', '--open'], 5, 1000)], 2, [(1, 11, 2, 'till', 3, 10)]), at=90 * MS)


NAMES = {0: 'swapper/0', 10: 'shop', 11: 'till'}
# When, from and to which thread, and the state that the first is left in.
SWITCHES = [(0, 0, 10, 0), (10 * MS, 10, 11, 1), (40 * MS, 11, 0, 2), (50 * MS, 0, 10, 0), (100 * MS, 10, 0, 256)]
WAKES = [(7 * MS, 10, 11), (48 * MS, 0, 10)]


def make_sched():
    events = [kernel(at, old, 4, 1, NAMES[old], 2, old, 3, 120 - (old == 11), 4, state, 5, NAMES[new], 6, new, 7,
                     120 - (new == 11))
              for at, old, new, state in SWITCHES]
    events += [kernel(at, waker, 20, 1, NAMES[tid], 2, tid, 3, 120, 5, 0) for at, waker, tid in WAKES]
    return clocks() + bundle(0, sorted(events)) + tree()


def differences(times):
    return packed(later - earlier for earlier, later in zip([-BOOT] + times, times))


def compact(switches, wakes):
    tids = list(NAMES)
    return (5, list(NAMES.values()), 1, differences([row[0] for row in switches]), 2, packed(row[3] for row in switches),
            3, packed(row[2] for row in switches), 4, packed(120 - (row[2] == 11) for row in switches),
            6, packed(tids.index(row[2]) for row in switches), 7, differences([row[0] for row in wakes]),
            8, packed(row[2] for row in wakes), 9, packed(0 for _ in wakes), 10, packed(120 for _ in wakes),
            11, packed(tids.index(row[2]) for row in wakes))


def make_compact():
    first, second = compact(SWITCHES[:2], WAKES[:1]), compact(SWITCHES[2:], WAKES[1:])
    return clocks() + bundle(0, [], 4, first) + bundle(0, [], 4, second) + tree()


def make_interrupted():
    """shop waits for till, which sleeps until an interrupt wakes it. Another thread happens to be running then."""
    NAMES[12] = 'bystander'
    switches = [(0, 0, 10, 0), (10 * MS, 10, 11, 1), (20 * MS, 11, 12, 1), (52 * MS, 12, 11, 0), (61 * MS, 11, 10, 1),
                (70 * MS, 10, 0, 1)]
    wakes = [(50 * MS, 12, 11), (60 * MS, 11, 10)]
    return clocks() + bundle(0, [], 4, compact(switches, wakes) + (12, packed([0x09, 0x01]))) + tree()


def make_deflated():
    return message(1, (50, zlib.compress(clocks()))) + message(1, (50, zlib.compress(make_sched()[len(clocks()):])))


def make_zstd():
    """One frame, of one block that is stored as it is."""
    data = make_sched()
    return message(1, (133, struct.pack('<IBB', 0xfd2fb528, 0, 0x58) + (len(data) << 3 | 1).to_bytes(3, 'little') + data))


def make_kernel():
    described = (1, 70000, 2, (1, 'sold', 2, [(1, 'item', 3, 1, 5, 9), (1, 'price', 3, 2, 5, 3)]), 3, 'shop')
    return clocks() + packet(12, (26, (1, 4, 2, 'read_page')), 13, CLEARED) + bundle(1, [
        kernel(0, 0, 11, 1, 800000, 2, 1), kernel(2 * MS, 0, 13, 1, 2, 2, 1), kernel(5 * MS, 0, 13, 1, 0xffffffff, 2, 1),
        kernel(6 * MS, 10, 235, 1, 20, 2, 'shop', 3, 0x11, 4, -1000), kernel(7 * MS, 20, 236, 1, 20, 2, 'shop', 3, 'clerk'),
        kernel(8 * MS, 20, 235, 1, 21, 2, 'clerk', 3, 0x10000), kernel(9 * MS, 21, 18, 1, 10, 2, 4, 3, 1),
        kernel(10 * MS, 21, 9999, 1, -5, 3, 'odd'), kernel(11 * MS, 21, 327, 1, 'bell', 2,
                                                           [(1, 'rings', 5, 2**64 - 1), (1, 'door', 3, 'A')]),
        kernel(12 * MS, 21, 70000, 1, 'tea', 2, -250), kernel(13 * MS, 21, 329, 1, 202, 2, [2**63, 1]),
        kernel(14 * MS, 21, 408, 1, 'disk is full'), kernel(15 * MS, 20, 238, 1, 'clerk', 2, 20),
        kernel(20 * MS, 0, 11, 1, 900000, 2, 1),
    ], 11, described) + tree()


def make_atrace():
    lines = [(0, 11, 'E|10'), (1, 11, 'B|10|sell|tea'), (2, 11, 'B|10|count'), (3, 10, 'S|10|deliver|7'),
             (4, 10, 'S|10|deliver|8'),
             (5, 11, 'E'), (6, 11, 'C|10|stock|-3'), (7, 11, 'F|10|deliver|7'), (8, 11, 'I|10|bell'), (9, 11, 'E|10'),
             (10, 10, 'G|10|van|load|1'), (11, 10, 'plain text'), (12, 10, 'H|10|van|1'), (13, 11, 'C|10|stock|2.5')]
    return bundle(0, [kernel(at * MS, tid, 3, 2, text + '\n') for at, tid, text in lines])


def make_tracks():
    """Two writers use the same ids for different names, and the second counts microseconds from its last packet."""
    arguments = [(1, 1, 3, 2**64 - 1), (10, 'debt', 4, -2**63), (10, 'till', 7, 0xffff800000000001), (10, 'rate', 5, 0.1),
                 (10, 'item', 17, 1), (10, 'json', 9, '{"a": [1]}'), (10, 'broken', 9, '{"a"'),
                 (10, 'bag', 11, [(10, 'sizes', 12, [(3, 1), (2, 1)])]), (10, 'old', 8, (1, 1, 2, 'key', 3, (8, 'text')))]
    own_clock = (1, [(1, 3, 2, MONOTONIC), (1, 64, 2, 1000, 3, 1, 4, 1000)])
    field = (1, 'receipt', 2, '.perfetto.protos.TrackEvent', 3, 1000, 5, 11, 6, '.shop.Receipt')
    receipt = (1, 'Receipt', 2, [(1, 'lines', 3, 1, 4, 3, 5, 17), (1, 'paid', 3, 2, 5, 14, 6, '.shop.Way')])
    return b''.join([
        clocks(), packet(60, (1, 1, 3, (1, 10, 6, 'Shop'))), packet(60, (1, 2, 5, 1, 4, (1, 10, 2, 11, 5, 'till'))),
        packet(60, (1, 4, 5, 2, 8, (1, 1, 4, 1000, 5, 1))), packet(60, (1, 5, 5, 1, 2, 'stock', 8, (3, 2, 5, 1))),
        packet(13, CLEARED, 59, (11, (11, 2, 31, 4)), 12, (1, (1, 1, 2, 'trade'), 2, [(1, 1, 2, 'sell'), (1, 2, 2, 'count')],
                                                           3, (1, 1, 2, 'cents'), 29, (1, 1, 2, 'tea'))),
        packet(13, CLEARED, 59, (58, 64, 11, (11, 3)), 6, own_clock, 12, (2, (1, 1, 2, 'drive')), sequence=2),
        packet(11, (9, BEGIN, 10, 1, 3, 1, 4, arguments, 12, 100), 13, NEEDS_STATE, at=0),
        packet(11, (9, BEGIN, 10, 1), 13, NEEDS_STATE, 8, 2000, sequence=2),
        packet(11, (9, BEGIN, 10, 2, 12, 50, 1000, (1, packed([1, 4]), 2, 1), 1001, 7), at=MS),
        packet(11, (9, END, 12, 200), at=4 * MS),
        packet(11, (9, END), 8, 5000, sequence=2),
        packet(11, (9, COUNTER, 11, 5, 30, 2**53), at=5 * MS), packet(11, (9, COUNTER, 11, 5, 30, 1), at=6 * MS),
        packet(11, (9, INSTANT, 23, 'note', 21, (1, 1, 2, 1, 3, 6)), 12, (4, (1, 1, 2, 'till.cc'), 20, (1, 1, 2, 'no change')),
               at=8 * MS),
        packet(11, (9, END, 4, (10, 'sold', 2, 1), 12, 650), at=10 * MS),
        packet(13, CLEARED, 12, (2, (1, 1, 2, 'close')), 11, (9, BEGIN, 10, 1, 11, 2), at=11 * MS),
        packet(11, (23, 'sweep', 11, 2, 6, (2, ord('X'), 3, 2000)), at=12 * MS),
        packet(11, (23, 'bell', 11, 2, 9, INSTANT), at=13 * MS),
        packet(11, (23, 'lock', 11, 2, 9, INSTANT), at=20 * MS),
        packet(60, (1, 3, 5, 1, 2, 'van')),
        packet(72, (1, (1, (2, 'shop', 4, receipt, 5, (1, 'Way', 2, (1, 'CASH', 2, 1)), 7, field)))),
    ])


def make_old_form():
    """As Chrome wrote before there were tracks."""
    def event(delta_us, name, phase, *more):
        return packet(11, (1, delta_us, 22, 'trade', 23, name, 6, (2, ord(phase), *more)))

    return b''.join([
        clocks(), packet(41, 1, 44, (1, 10, 2, 11, 5, 'till', 6, MONOTONIC // 1000)), packet(43, (1, 10, 6, 'Shop')),
        event(0, 'sell', 'B'), event(1000, 'order', 'b', 6, 1), event(1000, 'order', 'b', 6, 2), event(1000, 'pack', 'b', 6, 1),
        event(1000, 'pack', 'e', 6, 1), event(1000, 'order', 'e', 6, 1), event(1000, 'sell', 'E'),
        event(1000, 'order', 'e', 6, 2),
        packet(12, (5, (1, 1, 2, 'main'), 6, (1, 1, 2, 1), 7, (1, 1, 2, 1)), 54, (1, [1, 1], 2, [1000, 1000])),
    ])


def stack_tables(count=1):
    frames = [(1, 1, 2, 1, 3, 1, 4, 0x100), (1, 2, 3, 1, 4, 0x200), (1, 3, 2, 2, 3, 2, 4, 0)]
    frames += [(1, 10 + index, 2, 10 + index, 3, 1, 4, 0x1000 + index) for index in range(count - 1)]
    return (5, [(1, 1, 2, 'main'), (1, 2, 2, 'do_write')] + [(1, 10 + index, 2, f'step{index}') for index in range(count - 1)],
            16, (1, 1, 2, b'\xab\xcd'), 17, [(1, 1, 2, 'bin'), (1, 2, 2, 'shop'), (1, 3, 2, 'kernel')],
            19, [(1, 1, 2, 1, 7, [1, 2]), (1, 2, 7, 3)], 6, frames,
            7, [(1, 1, 2, [1, 2, 3])] + [(1, 2 + index, 2, [1] + list(range(10, 11 + index))[-16:])
                                         for index in range(count - 1)])


def make_samples():
    def sample(at, *pairs):
        return packet(66, (1, 3, 2, 10, 3, 11, *pairs), 8, MONOTONIC + at, 13, NEEDS_STATE)

    return b''.join([
        clocks(), packet(13, CLEARED, 59, (58, 3, 12, (1, (2, 100, 4, 1))), 12, stack_tables()), sample(0, 4, 1, 5, 1),
        sample(10 * MS, 18, 1), sample(20 * MS, 17, 9), sample(30 * MS, 4, 1, 5, 1), tree(),
    ])


def make_user_stacks():
    return packet(13, CLEARED, 59, (12, (1, (2, 100))), 12, stack_tables(2)) + b''.join(
        packet(66, (1, 0, 2, 10, 3, 11, 4, 2, 5, mode), at=mode * 10 * MS) for mode in (1, 2))


def make_symbolized():
    return make_samples() + packet(61, (1, '/bin/shop', 2, b'\xab\xcd', 3,
                                        (1, 0x200, 2, [(1, 'add', 2, 'sum.h', 3, 7), (1, 'sell')])))


def make_system():
    def reading(at, free_kb, user, idle):
        return packet(7, (1, [(1, 2, 2, free_kb), (1, 99, 2, 1)], 2, (1, 50, 2, 6), 3,
                          (1, 1, 2, user * MS, 3, 0, 4, 10 * MS, 5, idle * MS),
                          11, [0, 700000]), at=at)

    gpu = (1, (1, 7, 2, 'Shading', 7, 7, 8, 22))
    return b''.join([
        clocks(), tree(), reading(0, 100, 0, 0), reading(100 * MS, 2**40, 25, 75),
        packet(9, (1, (1, 10, 3, 4, 10, -900)), at=0), packet(9, (1, (1, 10, 3, 8)), at=30 * MS),
        packet(52, (1, gpu, 2, (1, 7, 3, 0.25)), at=10 * MS), packet(52, (2, (1, 7, 2, 3)), at=20 * MS),
        packet(39, (1, [(1, 0, 2, 10, 3, 11, 5, WALL + 60 * MS, 6, 'Shop', 7, 5, 8, b'=out of \xff\x1b[2J'),
                        (1, 2, 2, 10, 3, 10, 5, WALL + 50 * MS, 6, 'sale', 9, [(1, 'item', 4, 'tea'), (1, 'price', 2, -2)])]),
               at=99 * MS),
    ])


def make_troubled():
    def mark(at, *more, flags=NEEDS_STATE):
        return packet(11, (9, INSTANT, 10, 1), 13, flags, *more, at=at * MS, sequence=2)

    return b''.join([
        make_sched(), packet(34, (1, 1, 2, (3, 5))), bundle(0, [kernel(101 * MS, 0, 13, 1, 0, 2, 0)], 3, 1),
        mark(1, 12, (2, (1, 1, 2, 'kept')), 42, 1, flags=CLEARED), mark(2, 42, 1), mark(3), mark(4, flags=CLEARED),
        packet(37, (1, 1)), message(1, b'\x0f\x0f'), message(1, (50, b'no zlib')), packet(11, (9, INSTANT)),
        packet(34, (1, 2, 2, [(3, 25), (8, 20)])), packet(35, (1, (3, 2, 18, 1))),
    ])


def make_sandboxed():
    """As Chrome on Linux: processes that have set their titles and are named late, and whose threads share a tid."""
    title = '/opt/shop --type=till --data=/var/shop'

    def process(pid, at, *more):
        return packet(60, (1, pid, 3, (1, pid, 2, title, *more)), at=at * MS)

    def thread(uuid, pid, tid, name):
        return packet(60, (1, uuid, 4, (1, pid, 2, tid, 5, name)), at=0)

    return b''.join([
        process(10, 0), process(20, 0, 6, title), thread(1, 10, 5, 'till'), thread(2, 20, 5, 'van'), thread(3, 0, 0, 'first'),
        *(packet(11, (9, INSTANT, 23, 'bell', 11, 1 + at % 3), at=at * MS) for at in range(6)),
        process(10, 2, 6, 'Till'), process(10, 3, 6, title),
    ])


def make_recent():
    """What the format has gained: states, stacks in the event, and annotations whose types are described later."""
    receipt = (1, 'Receipt', 2, (1, 'cents', 3, 1, 5, 3))
    return b''.join([
        packet(60, (1, 1, 2, 'door', 18, ())), packet(11, (9, 5, 11, 1, 23, 'open'), at=0),
        packet(11, (9, INSTANT, 23, 'sell', 55, (1, [(1, 'main'), (1, 'sell', 2, 'till.cc', 3, 7)]), 26, (1, 'Till'), 4,
                    [(10, 'first', 13, 1, 14, (1, 5)), (10, 'second', 16, '.shop.Lost', 14, (4, 6)), (10, 'third', 4, 7)]),
               12, (27, (1, 1, 2, '.shop.Receipt')), at=MS),
        packet(11, (9, INSTANT, 23, 'rest', 55, ()), at=2 * MS), packet(72, (1, (1, (2, 'shop', 4, receipt)))),
    ])


def make_recent_counters():
    def gpu(name, sequence):
        return (packet(12, (47, (1, 1, 2, (1, (1, 7, 2, name)))), 52, (4, 1, 2, (1, 7, 2, sequence)), at=0, sequence=sequence) +
                packet(52, (2, (1, 7, 2, 10 * sequence)), at=MS, sequence=sequence))

    return (gpu('Shading', 2) + gpu('Copying', 3) + packet(7, (14, (1, 3, 2, 500), 17, 300), at=2 * MS) +
            packet(9, (1, (1, 10, 17, 2, 21, 9)), at=2 * MS))


def make_wrapped():
    """A ring buffer has overwritten the start of one writer, and the middle of two others."""
    def event(sequence, *more):
        return packet(11, (1, 1000, 23, 'bell', 6, (2, ord('I'))), *more, sequence=sequence)

    return b''.join([
        clocks(), tree(), bundle(0, [], 4, compact(SWITCHES[:2], [])),
        packet(1, (1, 0, 4, compact(SWITCHES[3:], []), 8, (2, 4)), 42, 1),
        bundle(0, [kernel(101 * MS, 0, 240, 1, 'shop', 2, 10)]),
        event(2), packet(54, (1, [1, 1], 2, [1000, 1000]), sequence=2),
        packet(41, 1, 44, (1, 10, 2, 11, 6, MONOTONIC // 1000), sequence=3), event(3), event(3, 42, 1),
        packet(66, (19, (1, 1)), 98, 7, at=0, sequence=4),
    ])


def make_echoing(events=100, references=10):
    interned = packet(12, (29, (1, 1, 2, 'a' * 1000000)))
    return interned + packet(11, (9, INSTANT, 4, [(10, 'text', 17, 1)] * references), at=0) * events


def make_echoing_once():
    return make_echoing(1, 5000)


def make_deep():
    return b''.join(packet(11, (9, kind, 23, 'call', 11, 1), at=at) for at, kind in enumerate([BEGIN] * 600 + [END] * 600))


def large(out, count):
    """Rounds of a tenth of a second, of what Android records. Each writer has a buffer of its own, as the file shows."""
    out.write(clocks() + tree() + packet(60, (1, 2, 4, (1, 10, 2, 11, 5, 'till'))))
    rounds = range(0, count * 100 * MS, 100 * MS)
    late = message(1, BOOT)

    def write_rounds(chunks):
        for start in rounds:
            for chunk in chunks:
                out.write(chunk(start))

    def template(events):
        return [(at, message(*event)[len(late):]) for at, event in events]

    switches = template((at, event) for at in range(0, 100 * MS, 500000) for event in [
        kernel(0, 10, 20, 1, 'till', 2, 11, 3, 120, 4, 1, 5, 0), kernel(0, 10, 3, 2, 'B|10|Choreographer#doFrame\n'),
        kernel(0, 10, 3, 2, 'E|10\n'), kernel(0, 10, 4, 1, 'shop', 2, 10, 3, 120, 4, 1, 5, 'RenderThread', 6, 11, 7, 120),
        kernel(0, 11, 4, 1, 'RenderThread', 2, 11, 3, 120, 4, 1, 5, 'shop', 6, 10, 7, 120)])
    write_rounds([lambda start: bundle(0, [message(1, BOOT + start + at + index % 5) + rest
                                           for index, (at, rest) in enumerate(switches)])])
    out.write(packet(13, CLEARED, 59, (12, (1, (2, 1000))), 12, stack_tables(100), sequence=2))
    samples = [message(66, (1, 0, 2, 10, 3, 11, 4, 1 + index, 5, 2, 6, 10**10), 13, NEEDS_STATE, 3, 9999, 10, 2)
               for index in range(100)]
    write_rounds([lambda start: message(1, [sample + message(8, BOOT + start + index * MS)
                                            for index, sample in enumerate(samples)])])
    out.write(packet(13, CLEARED, 59, (11, (11, 2)), 12, (1, (1, 1, 2, 'trade'), 2, (1, 1, 2, 'sell'), 3, (1, 1, 2, 'item')),
                     sequence=3))
    marks = [message(11, event, 13, NEEDS_STATE, 3, 10090, 10, 3)
             for event in [(9, BEGIN, 3, 1, 10, 1, 4, (1, 1, 6, 'green tea')), (9, END)]]
    write_rounds([lambda start: message(1, [marks[index % 2] + message(8, BOOT + start + index * MS // 4)
                                            for index in range(400)])])


if __name__ == '__main__':
    with open(sys.argv[2], 'wb') as file:
        if sys.argv[1] == 'large':
            large(file, int(sys.argv[3]) // 1500)
        else:
            file.write(globals()['make_' + sys.argv[1]]())

"""Writes pprof files by the field numbers of profile.proto, and writes protobuf files again in another order.

Usage: pprof.py types FILE DEFAULT NAME/UNIT=VALUE,VALUE..., with a sample for each value, in the functions f1, f2...; or
       pprof.py random FILE SEED [FIELD], which prints the number of records. FIELD is the number of a field of which
       more than 1 MiB comes first; or
       pprof.py shuffle FILE SEED SOURCE, for the same profile with its fields in another order; or
       pprof.py shuffle_packets FILE SEED SOURCE, for the same Perfetto trace with each packet's fields in another order.
"""
import gzip
import pathlib
import random
import sys

from perfetto import message, packed

SAMPLE_TYPE, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING = range(1, 7)
TIME, DURATION, PERIOD_TYPE, PERIOD, COMMENT, DEFAULT_TYPE = range(9, 15)
LARGE = (1 << 20) + 1000


def read_varint(data, place):
    value = shift = 0
    while True:
        value |= (data[place] & 127) << shift
        place, shift = place + 1, shift + 7
        if data[place - 1] < 128:
            return value, place


def split(data):
    """Gives each field's number, all its bytes, and those of its value."""
    place = 0
    while place < len(data):
        tag, value = read_varint(data, place)
        if tag & 7 == 2:
            size, value = read_varint(data, value)
            end = value + size
        else:
            end = read_varint(data, value)[1] if tag & 7 == 0 else value + (8 if tag & 7 == 1 else 4)
        yield tag >> 3, data[place:end], data[value:end]
        place = end


def reorder(data, chance, first=None):
    """Fields with the same number keep their order, as they must. They come together or mixed with the others."""
    queues, order = {}, []
    for number, field, _ in split(data):
        queues.setdefault(number, []).append(field)
        order.append(number)
    chance.shuffle(order)
    manner = chance.choice(['by number', 'together', 'mixed'])
    if manner == 'by number':
        order.sort()
    elif manner == 'together':
        ranks = {number: chance.random() for number in sorted(queues)}
        order.sort(key=ranks.get)
    order.sort(key=lambda number: number != first)
    queues = {number: iter(fields) for number, fields in queues.items()}
    return b''.join(next(queues[number]) for number in order)


def functions(count, first_name):
    return b''.join(message(LOCATION, (1, number, 4, (1, number)), FUNCTION, (1, number, 2, first_name + number - 1))
                    for number in range(1, count + 1))


def types(default, *descriptions):
    names = [text for description in descriptions for text in description.split('=')[0].split('/')]
    rows = list(zip(*(map(int, description.split('=')[1].split(',')) for description in descriptions)))
    strings = ['', *names, 'ticks', 'beats', *(f'f{number + 1}' for number in range(len(rows)))]
    return functions(len(rows), len(names) + 3) + message(
        SAMPLE_TYPE, [(1, index, 2, index + 1) for index in range(1, len(names), 2)],
        SAMPLE, [(1, index + 1, 2, packed(row)) for index, row in enumerate(rows)], STRING, strings,
        PERIOD_TYPE, (1, len(names) + 1, 2, len(names) + 2), PERIOD, 7, DEFAULT_TYPE, strings.index(default))


def filler(number):
    """More of one field than a reader looks at to tell the format. It changes no total."""
    padding = 'main;looks like folded stacks 1\n' * 30
    item = {SAMPLE: (1, packed([1] * 200), 2, packed([0])), MAPPING: (1, 1 << 62, 2, 1 << 62, 3, 1 << 63),
            LOCATION: (1, 1 << 62, 4, [(1, 1)] * 50), FUNCTION: (1, 1 << 62, 2, 3, 5, 1 << 30), STRING: padding,
            COMMENT: packed([1] * LARGE)}[number]
    one = message(number, item)
    return one * (LARGE // len(one) + 1)


def random_profile(seed, first=None):
    chance = random.Random(seed)
    function_count = chance.choice([1, 10, 300])
    counts = [chance.randint(1, 200) for _ in range(chance.choice([0, 1, 30, 1000, 1000, 1000]))]
    pack = chance.choice([packed, packed, packed, list])
    stacks = [[chance.randint(1, function_count) for _ in range(chance.randint(1, 20))] for _ in counts]
    data = functions(function_count, 3) + message(
        SAMPLE_TYPE, (1, 1, 2, 2), SAMPLE, [(1, pack(stack), 2, pack([count])) for stack, count in zip(stacks, counts)],
        STRING, ['', 'samples', 'count', *(f'f{number}' for number in range(function_count))],
        TIME, chance.getrandbits(60), DURATION, chance.getrandbits(chance.choice([7, 30])), PERIOD, chance.getrandbits(7))
    print(sum(counts))
    data = reorder(data + (filler(int(first)) if first else b''), chance, first and int(first))
    return gzip.compress(data, 1) if chance.random() < 0.5 else data


def shuffle(seed, source):
    return reorder(gzip.decompress(pathlib.Path(source).read_bytes()), random.Random(seed))


def shuffle_packets(seed, source):
    chance = random.Random(seed)
    return message(1, [reorder(packet, chance) for _, _, packet in split(pathlib.Path(source).read_bytes())])


if __name__ == '__main__':
    makers = {'types': types, 'random': random_profile, 'shuffle': shuffle, 'shuffle_packets': shuffle_packets}
    pathlib.Path(sys.argv[2]).write_bytes(makers[sys.argv[1]](*sys.argv[3:]))

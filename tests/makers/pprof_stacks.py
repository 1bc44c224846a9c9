"""Writes a pprof file with seeded stacks, whose frames have modules, source files, lines and inlined functions.

Usage: pprof_stacks.py FILE SEED
"""
import pathlib
import random
import sys

from perfetto import message, packed
from pprof import FUNCTION, LOCATION, MAPPING, SAMPLE, SAMPLE_TYPE, STRING

NAMES = ['main', 'parse', 'Parse', 'parse_v2', 'reparse', 'sha256', 'lock', 'block', 'net/http.Serve', 'naïve', 'd', 'a.b',
         'axb', 'x{2}', 'xx', 'op[]', 'two words', 'a-z', 'c^d']
FILES = ['/src/main.c', '/src/text/lexer.c', '/usr/include/inline.h']
MODULES = ['/bin/shop', '/lib/libtill.so', '[kernel.kallsyms]']
LOCATION_COUNT, SAMPLE_COUNT = 60, 200


def profile(seed):
    chance = random.Random(seed)
    strings = ['', 'samples', 'count', *NAMES, *FILES, *MODULES]

    def lines():
        return [(1, chance.randint(1, len(NAMES)), 2, chance.randint(1, 5)) for _ in range(chance.choice([1, 1, 2, 3]))]

    def stack():
        return packed(chance.randint(1, LOCATION_COUNT) for _ in range(chance.randint(1, 5)))

    mappings = [(1, number, 2, number << 20, 3, number + 1 << 20, 5, strings.index(path), 7, 1)
                for number, path in enumerate(MODULES, 1)]
    functions = [(1, number, 2, strings.index(name), 4, strings.index(chance.choice(FILES)))
                 for number, name in enumerate(NAMES, 1)]
    locations = [(1, number, 2, number % 3 + 1, 3, (number % 3 + 1 << 20) + number, 4, lines())
                 for number in range(1, LOCATION_COUNT + 1)]
    samples = [(1, stack(), 2, packed([chance.randint(1, 99)])) for _ in range(SAMPLE_COUNT)]
    return message(SAMPLE_TYPE, (1, 1, 2, 2), SAMPLE, samples, MAPPING, mappings, LOCATION, locations, FUNCTION, functions,
                   STRING, strings)


if __name__ == '__main__':
    pathlib.Path(sys.argv[1]).write_bytes(profile(sys.argv[2]))

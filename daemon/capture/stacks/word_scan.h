/* Finds the words of an array that lie in any of a few ranges. Every word of every copied stack passes through here, so
 * it uses vector instructions: AVX2 where the processor has it, or NEON. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SCAN_RANGES = 4, SCAN_WORDS_MAX = 64 };

struct word_scan {
	uint64_t mask; /* is applied to each word first */
	uint64_t starts[SCAN_RANGES], sizes[SCAN_RANGES];
};

/* Gives a bit for each word, the lowest for the first. */
uint64_t word_scan_find(const struct word_scan *scan, const uint64_t *words, size_t count);

#include "capture/stacks/word_scan.h"

static uint64_t find_one_by_one(const struct word_scan *scan, const uint64_t *words, size_t first, size_t count)
{
	uint64_t found = 0;

	for (size_t index = first; index < count; index++)
		for (size_t range = 0; range < SCAN_RANGES; range++)
			found |= (uint64_t)((words[index] & scan->mask) - scan->starts[range] < scan->sizes[range])
				 << index;
	return found;
}

#ifdef __x86_64__

#include <immintrin.h>

/* AVX2 compares only signed numbers, so both sides get their top bit turned over. */
static __attribute__((target("avx2"))) uint64_t find_with_avx2(const struct word_scan *scan, const uint64_t *words,
							       size_t count)
{
	const uint64_t top_bit = 1ULL << 63;
	__m256i mask = _mm256_set1_epi64x((int64_t)scan->mask), starts[SCAN_RANGES], sizes[SCAN_RANGES];
	uint64_t found = 0;

#pragma GCC unroll 4
	for (size_t range = 0; range < SCAN_RANGES; range++) {
		starts[range] = _mm256_set1_epi64x((int64_t)(scan->starts[range] ^ top_bit));
		sizes[range] = _mm256_set1_epi64x((int64_t)(scan->sizes[range] ^ top_bit));
	}
	for (size_t index = 0; index < count; index += 4) {
		__m256i four = _mm256_and_si256(_mm256_loadu_si256((const __m256i *)(words + index)), mask);
		__m256i inside = _mm256_setzero_si256();

#pragma GCC unroll 4
		for (size_t range = 0; range < SCAN_RANGES; range++)
			inside |= _mm256_cmpgt_epi64(sizes[range], _mm256_sub_epi64(four, starts[range]));
		found |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(inside)) << index;
	}
	return found;
}

uint64_t word_scan_find(const struct word_scan *scan, const uint64_t *words, size_t count)
{
	size_t whole = __builtin_cpu_supports("avx2") ? count & ~(size_t)3 : 0;

	return (whole ? find_with_avx2(scan, words, whole) : 0) | find_one_by_one(scan, words, whole, count);
}

#else

#include <arm_neon.h>

uint64_t word_scan_find(const struct word_scan *scan, const uint64_t *words, size_t count)
{
	uint64x2_t found = vdupq_n_u64(0), bits = {1, 2};
	size_t whole = count & ~(size_t)1;

	for (size_t index = 0; index < whole; index += 2, bits = vshlq_n_u64(bits, 2)) {
		uint64x2_t two = vandq_u64(vld1q_u64(words + index), vdupq_n_u64(scan->mask)), inside = vdupq_n_u64(0);

#pragma GCC unroll 4
		for (size_t range = 0; range < SCAN_RANGES; range++)
			inside |= vcltq_u64(vsubq_u64(two, vdupq_n_u64(scan->starts[range])),
					    vdupq_n_u64(scan->sizes[range]));
		found |= inside & bits;
	}
	return vaddvq_u64(found) | find_one_by_one(scan, words, whole, count);
}

#endif

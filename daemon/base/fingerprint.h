/* A 128-bit hash, which stands for its bytes where only chance could make two alike. It is fast, and no defence against
 * someone who wants a collision. */
#pragma once

#include "base/cursor.h"

/* All zeroes is none. */
struct fingerprint {
	uint64_t low, high;
};

struct fingerprint fingerprint_of(struct bytes bytes);
struct fingerprint fingerprint_with_seed(struct bytes bytes, uint64_t seed);
/* Of what `before` stands for, followed by these bytes. */
struct fingerprint fingerprint_extend(struct fingerprint before, struct bytes bytes);

static inline bool fingerprints_are_equal(struct fingerprint first, struct fingerprint second)
{
	return first.low == second.low && first.high == second.high;
}

static inline bool fingerprint_is_set(struct fingerprint fingerprint)
{
	return fingerprint.low | fingerprint.high;
}

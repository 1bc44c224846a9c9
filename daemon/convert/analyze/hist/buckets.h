/* The buckets that all histograms of one view share, so that they can be compared. Their bounds are powers of two, as
 * suits latencies and sizes. Values that lie close together would fill only a few of those, and get buckets of one
 * round width instead. */
#pragma once

#include "convert/analyze/hist/distribution.h"

struct buckets {
	VECTOR(exact_value) bounds; /* bucket N is from bound N up to bound N + 1, which it does not include */
	exact_value width;	    /* of each; 0 where the bounds are powers of two */
};

/* One distribution's counts, from its first bucket with a value to its last. */
struct bucket_counts {
	size_t first;
	VECTOR(uint64_t) counts;
};

/* Leaves the bounds empty if there are no values. */
void buckets_choose(struct buckets *buckets, const distributions *list);
/* Replaces what `out` held. */
void buckets_count(const struct buckets *buckets, const struct distribution *distribution, struct bucket_counts *out);

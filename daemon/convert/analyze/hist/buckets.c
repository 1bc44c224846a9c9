#include "convert/analyze/hist/buckets.h"

#include <math.h>

enum {
	EVEN_BUCKETS_MAX = 20,
	DOUBLINGS_MIN = 4,	  /* values that span fewer get even buckets */
	FRACTION_BUCKETS_MAX = 32 /* on each side of 0; smaller fractions share the bucket beside it */
};

struct extent {
	exact_value min, max;
	exact_value least_size; /* of the values that are not 0 */
	bool has_fractions;
};

static struct extent measure_extent(const distributions *list)
{
	struct extent extent = {.min = INFINITY, .max = -INFINITY, .least_size = INFINITY};

	vector_for_each(distribution, list) {
		if (!distribution->tallies.count)
			continue;
		extent.min = MIN(extent.min, distribution->tallies.items[0].value);
		extent.max = MAX(extent.max, distribution->tallies.items[distribution->tallies.count - 1].value);
		if (distribution->sum.kind != NUMBER_REAL)
			continue;
		extent.has_fractions = true;
		vector_for_each(tally, &distribution->tallies)
			if (tally->value != 0)
				extent.least_size = MIN(extent.least_size, fabsl(tally->value));
	}
	return extent;
}

static bool suits_even_buckets(struct extent extent)
{
	exact_value range = extent.max - extent.min, size = MAX(fabsl(extent.min), fabsl(extent.max));

	if (!extent.has_fractions && range < EVEN_BUCKETS_MAX)
		return true;
	/* A double could not tell the bounds apart. */
	if (extent.has_fractions && (range <= size * 1e-12L || range < 1e-300L))
		return false;
	return (extent.min > 0 || extent.max < 0) && size - range > ldexpl(size, -DOUBLINGS_MIN);
}

/* The width is 1, 2 or 5 times a power of ten. A bound with a fraction is the double that its decimal form stands for,
 * so that a value which prints like a bound lies in that bound's bucket. */
static void add_even_bounds(struct buckets *buckets, struct extent extent)
{
	exact_value least = MAX((extent.max - extent.min) / EVEN_BUCKETS_MAX, extent.has_fractions ? 0 : 1);
	int exponent = (int)floorl(log10l(least)), digit = 1;
	exact_value factor = powl(10, MAX(exponent, 0)), divisor = powl(10, MAX(-exponent, 0));

	while (digit * factor / divisor < least)
		digit = digit == 2 ? 5 : digit * 2;
	buckets->width = digit * factor / divisor;
	/* The division may round up, so this starts a step early. */
	exact_value first_step = floorl(extent.min / buckets->width) - 1, bound = -INFINITY;

	for (int step = 0; bound <= extent.max; step++) {
		bound = (first_step + step) * digit * factor / divisor;
		if (extent.has_fractions)
			bound = (double)bound;
		if (bound <= extent.min)
			buckets->bounds.count = 0;
		vector_push(&buckets->bounds, bound);
	}
}

static void add_doubling_bounds(struct buckets *buckets, struct extent extent)
{
	int highest = ilogbl(MAX(MAX(fabsl(extent.min), fabsl(extent.max)), 1)) + 1;
	int lowest = extent.least_size < 1 ? MAX(ilogbl(extent.least_size), -FRACTION_BUCKETS_MAX) : 0;

	for (int exponent = highest; exponent >= lowest; exponent--)
		vector_push(&buckets->bounds, -ldexpl(1, exponent));
	vector_push(&buckets->bounds, 0);
	for (int exponent = lowest; exponent <= highest; exponent++)
		vector_push(&buckets->bounds, ldexpl(1, exponent));
}

void buckets_choose(struct buckets *buckets, const distributions *list)
{
	struct extent extent = measure_extent(list);

	if (extent.min > extent.max)
		return;
	if (suits_even_buckets(extent))
		add_even_bounds(buckets, extent);
	else
		add_doubling_bounds(buckets, extent);
}

void buckets_count(const struct buckets *buckets, const struct distribution *distribution, struct bucket_counts *out)
{
	size_t bucket = 0;

	out->counts.count = 0;
	vector_for_each(tally, &distribution->tallies) {
		while (bucket + 2 < buckets->bounds.count && tally->value >= buckets->bounds.items[bucket + 1])
			bucket++;
		if (!out->counts.count)
			out->first = bucket;
		*vector_slot(&out->counts, bucket - out->first) += tally->count;
	}
}

/* Records summed by thread, event, stack and bucket of time. Buckets widen as needed, so that the size follows the
 * number of distinct stacks and not that of the records. */
#pragma once

#include "base/intern.h"

struct grid_key {
	int64_t bucket;
	uint32_t task, schema;
	uint64_t node;
};

struct grid_sum {
	uint64_t count, weight;
};

struct grid {
	uint64_t duration_ns;
	unsigned shift; /* a bucket is 2^shift nanoseconds wide */
	MAP(struct grid_sum) sums;
};

struct grid grid_new(uint64_t duration_ns);
/* The key's bucket is given as a time. */
void grid_add(struct grid *grid, struct grid_key key, struct grid_sum sum);
void grid_free(struct grid *grid);

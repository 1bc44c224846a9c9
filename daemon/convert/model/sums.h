/* Records summed by event and stack. All zeroes is an empty table. */
#pragma once

#include "convert/model/trace.h"

struct sum_key {
	uint32_t schema, group, root, stack;
};

struct sum {
	struct sum_key key;
	uint64_t count, weight;
};

struct sums {
	struct intern_table keys;
	VECTOR(struct sum) sums;
};

/* Returns the index of the event's sum. */
uint32_t sums_add(struct sums *sums, const struct event *event);
/* Sets `out` to the functions from the leaf to the root. */
void sum_list_functions(const struct sum *sum, const struct frames *frames, id_vector *out);
void sums_free(struct sums *sums);

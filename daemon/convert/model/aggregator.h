/* Adds up records by a key: how many there are, their weight and, on request, each one's duration for percentiles.
 * `top`, the tables, `diff` and the profile formats all use it, each with a key and a row of its own. */
#pragma once

#include "convert/model/event.h"
#include "convert/model/frames.h"

typedef VECTOR(uint64_t) duration_vector;

/* The first members of a row. The key has no padding. The id counts from 0, and stays when the rows are sorted. */
#define SUM_BY(key_type) \
	key_type key;    \
	uint32_t id;     \
	uint64_t count, weight

/* A vector of rows. All zeroes is an empty one. Nothing can be added to it once it has been sorted. */
#define AGGREGATOR(row_type)                       \
	struct {                                   \
		row_type *items;                   \
		size_t count, capacity;            \
		struct intern_table keys;          \
		VECTOR(duration_vector) durations; \
	}

/* The last arguments initialise the key. Gives its row. */
#define aggregator_add(aggregator, added_count, added_weight, ...)                                             \
	({                                                                                                     \
		typeof((aggregator)->items->key) sum_key = {__VA_ARGS__};                                      \
		typeof((aggregator)->items) sum_row =                                                          \
			vector_slot(aggregator, intern_by_rows(&(aggregator)->keys, &sum_key, sizeof(sum_key), \
							       (aggregator)->items, sizeof(*sum_row)));        \
		sum_row->key = sum_key;                                                                        \
		sum_row->id = sum_row - (aggregator)->items;                                                   \
		sum_row->count += (added_count);                                                               \
		sum_row->weight += (added_weight);                                                             \
		sum_row;                                                                                       \
	})

/* The durations that have been pushed for a row. */
#define aggregator_durations(aggregator, row) vector_slot(&(aggregator)->durations, (row)->id)

#define aggregator_free(aggregator)                                         \
	do {                                                                \
		vector_for_each(durations_of_row, &(aggregator)->durations) \
			vector_free(durations_of_row);                      \
		vector_free(&(aggregator)->durations);                      \
		map_free(aggregator);                                       \
	} while (0)

/* What a profile is made of: the records of one event with one stack. */
struct sum_key {
	uint32_t schema, group, root, stack;
};

struct sum {
	SUM_BY(struct sum_key);
};

typedef AGGREGATOR(struct sum) stack_sums;

/* Returns the id of the event's sum. */
uint32_t sums_add(stack_sums *sums, const struct event *event);
/* Sets `out` to the functions from the leaf to the root. */
void sum_list_functions(const struct sum *sum, const struct frames *frames, id_vector *out);

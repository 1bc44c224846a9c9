/* Tells whether a stream in pipe mode has been cut between two records. Such a stream has neither a size nor an end
 * mark, but `perf record` follows all that it takes from the kernel with a record that ends the round. */
#pragma once

#include "convert/model/perf_format.h"

#include <stdbool.h>

/* All zeroes is an empty one. */
struct perf_rounds {
	bool is_open; /* records with a time have come since the last round ended */
	bool has_any;
	/* Old versions of perf write no rounds, and `perf inject` may put them all before the records. */
	bool are_expected;
};

static inline void perf_rounds_note(struct perf_rounds *rounds, uint32_t type, bool has_time)
{
	rounds->is_open |= has_time;
	if (type == PERF_TOOL_FINISHED_INIT && !rounds->has_any)
		rounds->are_expected = true;
	if (type != PERF_TOOL_FINISHED_ROUND)
		return;
	rounds->are_expected = rounds->is_open || (rounds->has_any && rounds->are_expected);
	rounds->has_any = true;
	rounds->is_open = false;
}

static inline bool perf_rounds_are_cut(const struct perf_rounds *rounds)
{
	return rounds->are_expected && rounds->is_open;
}

/* How each function's weight changed from some runs to others. A side's weight is the mean of its runs, each divided
 * by its operations. */
#pragma once

#include "convert/analyze/diff/matching.h"
#include "convert/model/stage.h"
#include "convert/model/table.h"

enum { SIDE_BASE, SIDE_NEW, SIDE_COUNT };

struct difference {
	struct pool *pool;
	struct diagnostics *diagnostics;
	const struct run *runs;
	size_t run_count, side_counts[SIDE_COUNT];
	enum weight_kind weight; /* WEIGHT_NONE when records are compared */
	uint8_t decimals;	 /* the most that any run has: a count with a fraction is carried as a weight */
	double wholes[SIDE_COUNT];
	VECTOR(struct function_change) functions;
};

/* Its stacks go into the pool. Even after a failure, the difference is to be freed. */
struct error *difference_build(struct difference *difference, struct pool *pool, struct diagnostics *diagnostics,
			       struct run *runs, size_t run_count);
/* Fills in a new trace, as the source of difference_emit(). */
void difference_describe(const struct difference *difference, struct trace *trace);
void difference_fill_table(struct difference *difference, bool by_share, struct table *out);
/* {"function", "change_percent"} for each whose total grew, beyond noise, by more than this share of the base's whole.
 */
json_t *difference_regressions(struct difference *difference, double percent);
/* The samples of a profile in which the base counts negatively. */
struct error *difference_emit(const struct difference *difference, struct stage *sink);
void difference_free(struct difference *difference);

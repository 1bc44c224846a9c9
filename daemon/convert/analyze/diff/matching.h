/* Brings the stacks of several runs into one pool, where frames are equal if they are the same function. */
#pragma once

#include "convert/model/aggregator.h"
#include "convert/model/measure.h"

struct run {
	const struct stream *stream;
	const struct diagnostics *diagnostics;
	const char *name;
	bool is_base;
	double operations;
	struct measure measure;
	stack_sums sums; /* a task stands in the place of the root */
};

/* Replaces each sum's stack by one of the shared pool. */
void matching_apply(struct pool *shared, struct diagnostics *diagnostics, struct run *runs, size_t run_count);

/* Brings the stacks of several runs into one trace, where frames are equal if they are the same function. */
#pragma once

#include "convert/model/measure.h"
#include "convert/model/sums.h"

struct run {
	struct trace *trace;
	const char *name;
	bool is_base;
	double operations;
	struct measure measure;
	struct sums sums; /* a task stands in the place of the root */
};

/* Replaces each sum's stack by one of the shared trace. */
void matching_apply(struct trace *shared, struct run *runs, size_t run_count);

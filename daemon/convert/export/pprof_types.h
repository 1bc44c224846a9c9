/* The sample types of a pprof file: for each event its count and its weight, then the sums of weights that belong
 * together. */
#pragma once

#include "convert/model/measure.h"
#include "convert/model/sums.h"

/* All zeroes is an empty list. */
struct pprof_types {
	VECTOR(struct pprof_type {
		char *name;
		const char *unit;
	}) list;
	size_t default_index;
	uint64_t period;
	id_vector firsts;		/* for each schema, the index of its count */
	size_t delay_index, wall_index; /* of the sums, or 0 */
	struct measure wall_clock;
};

void pprof_types_choose(struct pprof_types *types, const struct trace *trace, const struct sums *sums);
/* For a profile of one event: "samples" and then its weight, whatever else the trace has. */
void pprof_types_of_event(struct pprof_types *types, const struct trace *trace, const struct schema *schema);
/* Sets a value for each type. */
void pprof_types_fill(const struct pprof_types *types, const struct trace *trace, const struct sum *sum,
		      int64_t *values);
void pprof_types_free(struct pprof_types *types);

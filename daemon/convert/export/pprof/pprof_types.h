/* The sample types of a pprof file: for each event its count and its weight, then the sums of weights that belong
 * together. A source that was a pprof file keeps the types that it had. */
#pragma once

#include "convert/model/aggregator.h"
#include "convert/model/measure.h"

#define PPROF_NO_TYPE UINT32_MAX

struct pprof_type {
	char *name;
	const char *unit;
};

/* The types to which one event's numbers are added, each an index or PPROF_NO_TYPE. */
struct pprof_event_types {
	uint32_t count, weight, call_time, wall_clock;
	uint64_t divisor; /* from the weight's unit to its type's */
	bool is_pooled;	  /* it shares them with other events, so a label names it */
};

/* All zeroes is an empty list. */
struct pprof_types {
	VECTOR(struct pprof_type) list;
	struct intern_table names;
	size_t default_index;
	const char *period_name, *period_unit; /* NULL where there is no period type */
	int64_t period;
	VECTOR(struct pprof_event_types) events; /* for each schema */
	size_t pooled_count;
};

void pprof_types_choose(struct pprof_types *types, const struct stream *stream, const stack_sums *sums);
/* Only where --weight or the source gives the types, which it says. The list is still to be freed if not. */
bool pprof_types_choose_given(struct pprof_types *types, const struct stream *stream);
/* Changes the chosen names to those that Pyroscope and Parca take. CPU samples get the types of Go's CPU profile. */
void pprof_types_rename_for_stores(struct pprof_types *types, const struct stream *stream);
/* For a profile of one event: "samples" and then its weight, whatever else the trace has. Any sum counts as that
 * event's. */
void pprof_types_of_event(struct pprof_types *types, const struct schema *schema);

static inline const struct pprof_event_types *pprof_types_find(const struct pprof_types *types, uint32_t schema)
{
	return &types->events.items[types->events.count == 1 ? 0 : schema];
}

/* Adds a sum's numbers to a sample's values, of which there is one for each type. */
void pprof_types_add_values(const struct pprof_types *types, const struct sum *sum, int64_t *values);
void pprof_types_free(struct pprof_types *types);

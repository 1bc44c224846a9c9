/* The stretches in which records could not be written. No chunk can say when those were, so a description lists them
 * under "outages". */
#pragma once

#include "base/timeline.h"
#include "spool/tally.h"

struct outage {
	int64_t start_ns, end_ns; /* the session's */
	struct tally losses;
};

/* All zeroes is an empty list. Past a few dozen, the last one grows to cover the rest. */
struct outages {
	VECTOR(struct outage) list;
	bool goes_on; /* nothing has been written since the last began */
};

void outages_note(struct outages *outages, struct window time, uint32_t event, uint64_t count);
/* Appends to those that the description has. */
void outages_describe(const struct outages *outages, const string_vector *event_names, json_t *description);
void outages_free(struct outages *outages);

/* Leaves a description those that reach into the windows, and raises its losses to at least theirs. */
void outages_select(json_t *description, const windows *list, int64_t shift_ns);

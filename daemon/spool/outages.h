/* The stretches in which records could not be written. No chunk can say when those were, so a description lists them
 * under "outages". */
#pragma once

#include "base/timeline.h"
#include "spool/tally.h"

#define OUTAGE_FILE_NAME "outages"
/* In a description, it says that an outage had not ended when its losses were last counted. */
#define LOWER_BOUND_KEY "lost_is_lower_bound"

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
/* Makes an empty list one outage that covers them all. */
void outages_merge(const struct outages *outages, struct outages *out);
void outages_free(struct outages *outages);

/* Takes a later list of the last run's outages in place of what the description has of that run. */
void outages_update(json_t *description, json_t *later);
/* Leaves a description those that reach into the windows, and sets LOWER_BOUND_KEY if one of them is unfinished. */
void outages_select(json_t *description, const windows *list, int64_t shift_ns);

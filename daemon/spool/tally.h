/* Counts of what was kept and of every way in which something was not. */
#pragma once

#include "base/json.h"

/* The numbers are part of the spool format. */
enum counter_kind {
	COUNTER_RECORDS,
	COUNTER_LOST,
	COUNTER_PER_EVENT_KINDS,
	COUNTER_SKIPPED = COUNTER_PER_EVENT_KINDS, /* runs of our programs that the kernel left out */
	COUNTER_THROTTLED,			   /* times that the kernel paused sampling */
	COUNTER_STRINGS_UNREAD,			   /* at a system call's entry */
	COUNTER_STRINGS_RECOVERED,		   /* at its exit */
	COUNTER_CHANGES_LOST,
	COUNTER_UNSAMPLED_NS, /* CPU time of the targets that no sample stands for */
	COUNTER_FILTERED,     /* left out as asked: by the filter, or as too short a wait */
	COUNTER_WITHHELD, /* processes that were no longer followed, since the session's owner may not inspect them */
	COUNTER_LATE_ATTACHMENTS, /* times that a CPU or a unit was running before its events were open */
	COUNTER_TRIGGERS_SUPPRESSED,
	COUNTER_SHED_STACKS, /* records in this chunk that have RECORD_STACK_SHED */
	COUNTER_KINDS,
};

struct counter {
	uint32_t kind, event;
	uint64_t value;
};

typedef VECTOR(struct counter) counter_vector;

struct event_tally {
	uint64_t counts[COUNTER_PER_EVENT_KINDS];
};

/* All zeroes is an empty one. */
struct tally {
	uint64_t totals[COUNTER_KINDS];
	VECTOR(struct event_tally) events;
};

static inline void tally_add(struct tally *tally, enum counter_kind kind, uint32_t event, uint64_t value)
{
	tally->totals[kind] += value;
	if (kind < COUNTER_PER_EVENT_KINDS)
		vector_slot(&tally->events, event)->counts[kind] += value;
}

/* Appends the counts that are not 0, and clears them. */
void tally_drain(struct tally *tally, counter_vector *out);
/* Sets the members of a session's description that give counts. */
void tally_describe(const struct tally *tally, const string_vector *event_names, json_t *description);
/* Adds those of a description's counts that are not by event. */
void tally_add_described(struct tally *tally, const json_t *counts);
/* Adds the numbers in `counts`, times the sign, to those of the description, also one object deep. */
void counts_add(json_t *description, const json_t *counts, int sign);
void tally_free(struct tally *tally);

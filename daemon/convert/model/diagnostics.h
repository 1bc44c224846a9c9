/* What a conversion has to say besides its answer: what was lost or left out, and what the user should know. Any stage
 * may add to it. All zeroes is an empty one. */
#pragma once

#include "convert/model/trace.h"

enum count_kind {
	/* The importer's. */
	COUNT_LOST,
	COUNT_SKIPPED,
	COUNT_THROTTLED,
	COUNT_UNREAD_STRINGS,
	COUNT_WITHHELD_PROCESSES,
	COUNT_LATE_ATTACHMENTS,
	COUNT_SHED_STACKS,
	COUNT_LOST_CHANGES,
	COUNT_FILTERED,
	COUNT_UNSAMPLED_NS,
	/* The later stages'. */
	COUNT_CLIPPED_CALLS,
	COUNT_UNPAIRED_CALLS,
	COUNT_TRUNCATED_STACKS,
	COUNT_SELECTED,
	COUNT_KINDS,
};

/* A count with a noun is a loss, and becomes the gap "COUNT NOUNs WHAT". */
extern const struct count_name {
	const char *key; /* in the description */
	const char *noun, *what;
} count_kinds[COUNT_KINDS];

struct diagnostics {
	uint64_t counts[COUNT_KINDS];
	bool is_counted[COUNT_KINDS];	  /* a count that nobody has taken is unknown, and not 0 */
	struct intern_table lossy_events; /* the names of those that are known to have lost records */
	string_vector gaps;		  /* every way in which records are missing; each output says them */
	string_vector warnings;		  /* for the user alone */
};

void diagnostics_count(struct diagnostics *diagnostics, enum count_kind kind, uint64_t count);
/* Says the same thing only once. */
void diagnostics_warn(struct diagnostics *diagnostics, const char *format, ...) __attribute__((format(printf, 2, 3)));
void diagnostics_gap(struct diagnostics *diagnostics, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds the gap "VERB COUNT NOUNs REST", unless the count is 0. */
void diagnostics_count_gap(struct diagnostics *diagnostics, const char *verb, uint64_t count, const char *noun,
			   const char *rest, ...) __attribute__((format(printf, 5, 6)));
void diagnostics_note_loss(struct diagnostics *diagnostics, const char *event);
bool diagnostics_has_loss(const struct diagnostics *diagnostics, const char *event);
/* Puts a gap for each loss that has been counted before the other gaps. */
void diagnostics_explain_losses(struct diagnostics *diagnostics, const struct trace *trace);
void diagnostics_free(struct diagnostics *diagnostics);

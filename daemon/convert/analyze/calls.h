/* Pairs each system call's enter with its exit. A list shows the result in the enter's row, long before the exit comes,
 * so one pass over the source learns how each call ended, and a second gives that to the events. */
#pragma once

#include "convert/model/trace.h"

/* All zeroes is an empty one. */
struct calls {
	struct intern_table tids;
	VECTOR(struct thread_calls) threads;
	const struct trace *learned_from;
	uint64_t loss_count; /* of the events in the first pass that tell of a loss */
	uint64_t clipped_count, unpaired_count;
};

/* Gives roles, weights and a field for the result to the calls that have both ends. Says whether there are any. */
bool calls_find_pairs(struct trace *trace);
/* These have an enter and never an exit, so they have no duration, and lack nothing. */
bool call_never_returns(const struct schema *schema);
/* For the first pass, over another opening of the same source. */
struct event_sink calls_learner(struct calls *calls, const struct trace *trace);
void calls_finish_learning(struct calls *calls);
void calls_annotate(struct calls *calls, const struct trace *trace, struct event *event);
/* For an annotated exit whose call began before this time: a stand-in for its enter, with the weight, but without a
 * count or arguments. */
bool calls_recall_enter(const struct trace *trace, const struct event *exit, int64_t before_ns, struct event *out);
/* Adds to the trace how many calls lack an end. */
void calls_describe(const struct calls *calls, struct trace *trace);
void calls_free(struct calls *calls);

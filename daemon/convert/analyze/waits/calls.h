/* Pairs each system call's enter with its exit. A list shows the result in the enter's row, long before the exit comes,
 * so one pass over the source learns how each call ended, and a second gives that to the events. */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/stage.h"
#include "convert/model/stream.h"

/* What the first pass has learned of each thread's calls. All zeroes is an empty one. */
struct call_outcomes {
	MAP(struct thread_calls) threads; /* by tid */
};

/* These have an enter and never an exit, so they have no duration, and lack nothing. */
bool call_never_returns(const struct schema *schema);
/* Adds the sink of the first pass, which runs over another opening of the same source. */
void calls_append_learner(struct stage **chain, const struct trace *trace, struct diagnostics *diagnostics,
			  bool is_growing, struct call_outcomes *out);
/* Adds the stage of the second pass. With `recalls_enters`, an exit whose call began before the stream's start is
 * preceded by a stand-in for its enter, with the weight, but without a count or arguments. */
void calls_append(struct stage **chain, struct call_outcomes *outcomes, const struct stream *stream,
		  bool recalls_enters, struct diagnostics *diagnostics);
void call_outcomes_free(struct call_outcomes *outcomes);

/* --why: the explanation as a profile. A row becomes an event whose stack goes on from the waiter's into its waker's.
 */
#pragma once

#include "convert/analyze/why/timelines.h"

/* What the stages after this one see: a profile without times, whose only event is `why`. */
struct why_stream {
	struct trace trace;
	struct stream stream;
};

/* Adds the stage after the selection, and fills in `out`, whose stream the caller frees. */
void why_profile_append(struct stage **chain, struct timelines *timelines, struct why_stream *out);

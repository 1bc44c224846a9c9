/* The stage that joins each wait with the wake-up that ended it. A session's wait names its waker itself, and gets only
 * the waker's stack here. The waits of other tools' traces get all that is known of their wakes. It stands after the
 * resolver's first stage, and before the selection, since a waker need not be selected. */
#pragma once

#include "convert/model/stream.h"
#include "convert/resolve/resolver.h"

/* What the later stages want of it. */
struct waker_needs {
	bool kinds;	       /* of the wake-ups themselves */
	bool stacks;	       /* of wakers */
	bool timelines;	       /* also the stacks of all waits and samples, and the notes */
	bool auxiliary_events; /* all of them, as they are */
};

/* Adds nothing for a source without waits and wake-ups. */
void wakers_append(struct stage **chain, struct resolver *resolver, const struct stream *stream,
		   struct waker_needs needs, struct diagnostics *diagnostics);

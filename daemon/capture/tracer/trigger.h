/* --snapshot-on: one event with a condition, watched on the session's target by a tracer of its own. Its records are
 * only counted, so the session need not capture that event. */
#pragma once

#include "capture/tracer/tracer.h"

/* All zeroes is one that never fires. */
struct trigger {
	/* The named ones come first, then the other ends of system calls where the condition needs them. */
	capture_event_vector events;
	size_t named_count;
	struct filter filter;
	struct tracer *tracer;
	uint64_t interval_ns, checked_ns, fired_ns;
};

/* Even after a failure of these, the trigger is to be freed. */
struct error *trigger_compile(struct trigger *trigger, const struct capture_request *request);
struct error *trigger_open(struct trigger *trigger, const struct capture_request *request);
/* Gives the time at which it has fired since the last call, or 0. Counts the firings that came too soon. */
uint64_t trigger_check(struct trigger *trigger, uint64_t now_ns, struct spool_writer *writer);
void trigger_free(struct trigger *trigger);

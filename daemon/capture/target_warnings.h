/* What a capture misses, although its user is likely to expect it. */
#pragma once

#include "capture/events/catalog.h"
#include "expression/names.h"

/* Each of these appends a warning if there is cause for one. */

/* For the first `count` events. The option is the one that named them. */
void target_warn_of_events(const struct capture_request *request, const capture_event_vector *events, size_t count,
			   const char *option, string_vector *out);
/* For a target of processes, without --children. */
void target_warn_of_descendants(const struct capture_request *request, string_vector *out);
/* For a comparison with an event that is not captured. */
void target_warn_of_filter(const struct expression *filter, const capture_event_vector *events, string_vector *out);

/* Version 6's lists of labels, which take the place of a row's activities. */
#pragma once

#include "base/text.h"

struct nettrace_labels {
	const uint8_t *activity, *related_activity; /* GUIDs, or NULL */
	struct bytes list;			    /* only if it has more to show than those */
	uint16_t version_plus_one;		    /* of the event, in place of its metadata's; or 0 */
};

/* Reads one list. A label of an unknown kind, whose size is not known either, overruns the cursor. */
struct nettrace_labels nettrace_labels_read(struct cursor *in);
/* The list's ids of trace and span and its pairs, as an object. */
void nettrace_labels_append_json(byte_vector *out, struct bytes list);

/* Makes events of a pprof file's sample types. A type that counts, with the weight that follows it, is one event; any
 * other type is an event of its own. The default type's event comes first, since that decides what a view shows. */
#pragma once

#include "convert/source/profile.h"
#include "daemon/convert/model/pprof.pb-c.h"

enum { PPROF_NO_COLUMN = -1 };

/* Where an event's numbers are among a sample's values. */
struct pprof_columns {
	int count, weight;
	uint64_t factor; /* from the file's unit to the weight's */
};

typedef VECTOR(struct pprof_columns) pprof_columns_vector;

/* Adds the schemas, each with an item of `out`, and describes the file's types in the trace. */
void pprof_events_add(struct profile *profile, const Pprof__Profile *message, pprof_columns_vector *out);

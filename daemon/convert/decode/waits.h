/* A session captures each wait off a CPU as one record. A recording has only the switches around it, so this stage
 * derives an `off-cpu` event from each pair of them. */
#pragma once

#include "convert/source/source.h"

/* Gives the new schema's id, or 0 if the source has no switches or has waits already. */
uint32_t waits_add_schema(struct trace *trace);
/* `wanted` says, once events flow, whether that schema is selected. */
void waits_append(struct stage **chain, const struct trace *trace, const schema_vector *wanted, uint32_t schema,
		  struct diagnostics *diagnostics);

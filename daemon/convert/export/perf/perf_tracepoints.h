/* A schema as a tracepoint of perf's: with the kernel's own format where that is true of its payloads, and else with
 * one that is made for its fields. */
#pragma once

#include "convert/model/stream.h"

/* The part of its name before the colon, or "tracectl". */
char *perf_tracepoint_system(const struct schema *schema);
void perf_tracepoint_append_format(byte_vector *out, const struct schema *schema, uint16_t id);
/* Says whether all of it fits into a record. */
bool perf_tracepoint_append_payload(byte_vector *out, const struct schema *schema, uint16_t id,
				    const struct event *event);

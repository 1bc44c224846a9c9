/* Derives off-cpu events from a recording's context switches: the scheduler's tracepoints, or perf's switch records. */
#pragma once

#include "convert/model/trace.h"

struct waits {
	struct trace *trace;
	uint32_t schema;
	VECTOR(struct switch_schema) sources; /* for each schema; empty when the recording has no switches */
	bool has_switch_records;
	struct intern_table tids;
	VECTOR(struct wait) threads;
	uint64_t ended_count, unended_count, broken_count;
	uint64_t loss_count;
};

/* Adds the schema, as an extra one, if there is anything to derive it from. */
void waits_open(struct waits *waits, struct trace *trace);
/* Gives the sink the waits that end with this event. */
struct error *waits_take(struct waits *waits, const struct event *event, const struct event_sink *sink);
struct error *waits_finish(struct waits *waits, const struct event_sink *sink);
void waits_free(struct waits *waits);

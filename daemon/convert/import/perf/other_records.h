/* The records that are no samples, as extra events. */
#pragma once

#include "convert/import/perf/sample.h"
#include "convert/model/value_list.h"

/* All zeroes is an empty one. */
struct perf_others {
	uint32_t schemas[PERF_RECORD_TYPE_COUNT + 1]; /* plus one; the last is for unknown types */
	struct value_list values;
};

bool perf_record_is_known(uint32_t type);
/* Adds it to the trace the first time. */
uint32_t perf_others_schema(struct perf_others *others, struct trace *trace, uint32_t type);
/* Sets the event's payload, and its thread if the record's fields name one. */
void perf_others_decode(struct perf_others *others, struct perf_record record, struct event *event);

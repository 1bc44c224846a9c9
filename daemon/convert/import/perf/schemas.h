/* The names and fields of the events that perf was recording. */
#pragma once

#include "convert/import/perf/sample.h"

struct perf_schema {
	uint32_t id;
	/* Its payload is a tracepoint's. Otherwise that is a struct perf_sample. */
	bool has_format;
	bool is_carrier; /* of EventHeader payloads */
	bool is_off_cpu; /* see off_cpu.h */
};

/* Without attributes, it is for the samples of no known event. */
struct perf_schema perf_schema_add(const struct perf_header *header, const struct perf_attributes *event);

/* Counts all that a perf.data file says it lacks, and what of it cannot be used. */
#pragma once

#include "convert/import/perf/sample.h"

/* All zeroes is an empty one. */
struct perf_losses {
	VECTOR(struct event_losses) events; /* the last is for those of no known event */
	uint64_t throttled, filtered, unknown_records, undecoded_samples, malformed_eventheaders, hardware_trace_size;
	bool has_counts;
};

/* For a record that is no sample. */
void perf_losses_note(struct perf_losses *losses, const struct perf_header *header, struct perf_record record,
		      const struct perf_sample *ending);
/* The schemas of the header's events are the trace's from this one on. */
void perf_losses_describe(const struct perf_losses *losses, const struct perf_header *header, uint32_t first_schema);

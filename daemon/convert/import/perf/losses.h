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
/* Whether perf has ended the file with each event's own total of lost records, and that of one event. */
bool perf_losses_have_totals(const struct perf_losses *losses);
uint64_t perf_losses_total(const struct perf_losses *losses, uint32_t event);
/* The schemas of the header's events are the trace's from this one on. */
void perf_losses_describe(const struct perf_losses *losses, const struct perf_header *header, uint32_t first_schema);
/* After the second pass, since only that parses all samples. */
void perf_losses_describe_undecoded(const struct perf_losses *losses, struct source *source);

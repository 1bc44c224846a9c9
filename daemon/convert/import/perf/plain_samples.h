/* What the workers do with a batch of records. Nearly all records of a large file are plain samples: they have a time,
 * and mean the same whatever came before them. In the first pass a worker counts those by their first few words, and in
 * the second it parses them. Every other record is left to the main thread. */
#pragma once

#include "convert/import/perf/schemas.h"
#include "convert/model/event.h"
#include "convert/source/sorter.h"

/* All that a worker may look at. The schemas are one for each of the header's events. */
struct perf_layout {
	const struct perf_header *header;
	const struct perf_schema *schemas;
};

/* Plain samples of one CPU that follow each other; or, if there are none, one other record. */
struct perf_stretch {
	uint32_t offset, sample_count;
	int32_t cpu;
	int64_t oldest_ns, newest_ns, last_ns;
};

struct perf_sample_count {
	uint64_t count, period_max;
};

struct perf_summary {
	VECTOR(struct perf_stretch) stretches;
	VECTOR(struct perf_sample_count) events; /* of the plain samples */
};

/* A part of a record, by its offset there. */
struct perf_extent {
	uint16_t offset, size;
};

struct perf_parsed_sample {
	bool is_plain, is_parsed; /* the rest is set only with the second */
	bool is_whole;
	uint8_t wake;
	uint32_t event;
	int32_t pid, tid, cpu;
	struct perf_extent raw, kernel_frames, user_frames;
	uint64_t period, ip;
	struct fingerprint stack;
};

/* Replaces what the summary holds. */
void perf_summarise(struct perf_layout layout, struct cursor records, struct perf_summary *out);
/* Its details are a struct perf_parsed_sample for each item, and its tag is the address of the records. A plain sample
 * stays unparsed if it has more than that structure holds, such as a copy of the stack. */
struct sorter_batch *perf_parse_batch(struct perf_layout layout, struct cursor records, int64_t time_before_ns);
/* A record without a time stays behind the one before it, whose time is in `last_ns`. */
int64_t perf_place_in_time(const struct perf_header *header, const struct perf_record *record,
			   const struct perf_sample *sample, int64_t *last_ns);
/* For a sample of a tracepoint that has a format. */
uint8_t perf_sample_wake_kind(const struct perf_sample *sample);

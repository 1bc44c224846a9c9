/* The parts of a sample, and those that end other records, as an event's sample_type lays them out. */
#pragma once

#include "convert/import/perf/header.h"
#include "convert/import/perf/stream.h"

enum { PERF_BRANCH_SIZE = 24 };

/* Ids that it lacks are ID_UNKNOWN, and all else is 0. */
struct perf_sample {
	uint32_t event; /* or INTERN_MISSING */
	uint16_t mode;
	bool has_time, is_whole;
	bool is_derived; /* from the counters of another event's */
	int32_t pid, tid, cpu;
	int64_t time_ns;
	uint64_t ip, period;
	uint64_t address, weight, data_source, transaction, physical_address, cgroup, data_page_size, code_page_size;
	struct cursor counters, chain, branches, registers;
	uint64_t register_abi;
	struct bytes raw, stack;
};

struct perf_counter {
	uint64_t id, value;
};

/* For a record of any type. It takes the parts from the end of one that is no sample. */
void perf_sample_read(const struct perf_header *header, struct perf_record *record, struct perf_sample *out);
/* Sets only the event, the ids, the time, the ip and the period. It fails for all but a sample of a known event. */
bool perf_sample_read_head(const struct perf_header *header, const struct perf_record *record, struct perf_sample *out);
/* Reads from a sample's counters. */
bool perf_counter_next(const struct perf_attributes *event, struct cursor *in, struct perf_counter *out);

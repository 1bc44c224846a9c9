/* The line that starts a sample: COMM PID/TID [CPU] TIME: PERIOD EVENT: REST, of which `perf script -F` may leave out
 * any part. */
#pragma once

#include "convert/import/script/words.h"

/* The time of a sum of waits, which has none. */
#define HEADING_MADE_UP_TIME INT64_MAX

struct heading {
	struct bytes comm, event;
	struct bytes text;  /* a tracepoint's fields */
	struct bytes frame; /* where there is no call chain, the sampled place */
	int32_t pid, tid, cpu;
	int64_t time_ns;
	uint64_t period;
	bool has_time, has_period, is_tracepoint;
	bool is_other_record; /* from --show-mmap-events and its kin */
};

/* Says whether it has a time, an event or a place, without which any line would do. */
bool heading_parse(struct bytes line, struct heading *out);

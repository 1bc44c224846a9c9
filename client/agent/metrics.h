/* What the agent counts, and that with the daemon's figures in Prometheus's text format. For any thread. */
#pragma once

#include "client/agent/delivery.h"

enum conversion_purpose { CONVERSION_FOR_PULL, CONVERSION_FOR_PUSH, CONVERSION_PURPOSES };

struct push_progress {
	const struct push_settings *settings; /* which must outlast all calls here */
	int64_t created_unix_us, pushed_ns;
	uint64_t skipped_ns;
	struct push_counts counts;
};

/* For one that has just ended. */
void metrics_count_conversion(enum conversion_purpose purpose, uint64_t start_ns, bool has_failed);
void metrics_count_response(unsigned status);
void metrics_set_push(struct push_progress progress);
/* Tells of these sessions and of those that are pushed, and of no other. */
void metrics_write(const string_vector *published, byte_vector *out);

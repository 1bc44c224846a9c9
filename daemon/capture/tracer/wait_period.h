/* Keeps sampled waits within a budget of records. Every thread that wakes often gives about one record in each period,
 * so the period grows with the number of such threads, and shrinks again to the one that was asked for. */
#pragma once

#include "options/session.h"

struct wait_period {
	uint64_t period_ns, asked_ns;
	uint64_t budget_per_second;
	/* Since the period was last judged. */
	uint64_t start_ns, count;
};

struct wait_period wait_period_start(const struct session_options *options, uint64_t now_ns);
/* Takes the number of waits that were kept since the last call, and may change the period. */
void wait_period_adjust(struct wait_period *period, uint64_t kept_count, uint64_t now_ns);

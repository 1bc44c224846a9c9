/* --wait-period. Time has one tick in each period, at a place that looks random, and the same for all tasks. A wait
 * that is shorter than the period is kept if it covers a tick. So each is kept in proportion to its length, and with it
 * are kept the waits that its waker, and that one's waker, were in at that tick. */
#pragma once

#include "capture/tracer/bpf/kernel.bpf.h"

/* The daemon changes it while events flow. */
__u64 wait_period_ns = 0;

struct wait_sample {
	__u64 weight_ns; /* 0 for a wait that is kept for its length */
	__u64 tick_ns;	 /* from its start */
};

static __always_inline __u64 tick_of_period(__u64 number, __u64 period_ns)
{
	__u64 mixed = number * 0x9E3779B97F4A7C15ULL;

	mixed = (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9ULL;
	return number * period_ns + (mixed >> 16) % period_ns;
}

/* Says whether a wait is kept. */
static __always_inline bool sample_wait(__u64 start_ns, __u64 end_ns, __u64 period_ns, struct wait_sample *out)
{
	*out = (struct wait_sample){};
	if (end_ns - start_ns >= period_ns)
		return true;
	__u64 number = start_ns / period_ns;

	for (int later = 1; later >= 0; later--) {
		__u64 tick_ns = tick_of_period(number + later, period_ns) - start_ns;

		if (tick_ns < end_ns - start_ns)
			*out = (struct wait_sample){out->weight_ns + period_ns, tick_ns};
	}
	return out->weight_ns;
}

/* Turns a time by any of a trace's clocks into one by its main clock, through the snapshots that relate them. */
#pragma once

#include "base/intern.h"

enum { CLOCK_ID_REALTIME = 1, CLOCK_ID_MONOTONIC = 3, CLOCK_ID_BOOTTIME = 6 };

/* All zeroes is an empty one. */
struct clocks {
	uint32_t main_id;
	MAP(struct clock) clocks;
	uint64_t unrelated_count; /* of times by a clock that no snapshot has, which are taken as they are */
};

void clocks_read_snapshot(struct clocks *clocks, uint32_t sequence, struct bytes snapshot);
/* A clock may count from its last reading, so each time is to be converted once, in the order of the file. */
int64_t clocks_convert(struct clocks *clocks, uint32_t sequence, uint32_t id, uint64_t time);
/* From the main clock to the time since 1970, or 0. */
int64_t clocks_wall_offset_ns(const struct clocks *clocks);
void clocks_free(struct clocks *clocks);

/* Reads the events of Perfetto's SDK and of Chrome: slices' marks, counters and log messages. */
#pragma once

#include "convert/import/perfetto/samples.h"
#include "convert/import/perfetto/track/tracks.h"

/* All zeroes but the first four members is an empty one. */
struct track_events {
	struct records *records;
	struct clocks *clocks;
	struct tracks *tracks;
	struct call_stacks *stacks;
	byte_vector members, typed, text;
	number_vector counter_tracks[2], counter_values[2]; /* of integers, and of real numbers */
	uint64_t untimed_count;
};

/* The record has the packet's time, or -1, and the process that wrote it, if that is known. */
void track_events_read(struct track_events *events, struct sequence *sequence, struct record record,
		       struct bytes message);
void track_events_free(struct track_events *events);

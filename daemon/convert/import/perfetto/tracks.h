/* The tracks that track events are on, as their descriptors have them. */
#pragma once

#include "convert/import/perfetto/tasks.h"

/* Texts are ids of strings. */
struct track {
	uint64_t parent;
	uint32_t name;
	int32_t pid, tid;
	bool is_child; /* it has these from a track around it */
	bool is_thread_time, is_incremental;
	uint32_t unit;
	int64_t multiplier;
};

/* All zeroes but the tasks is an empty one. */
struct tracks {
	struct tasks *tasks;
	MAP(struct track) tracks;
};

void tracks_read_descriptor(struct tracks *tracks, int64_t time_ns, struct bytes descriptor);
/* Of a thread's descriptor, which may also stand alone. */
struct track tracks_read_thread(struct tracks *tracks, int64_t time_ns, struct bytes descriptor);
/* With the process and the thread of the nearest track around it that has any. One without a descriptor has none. */
struct track tracks_find(const struct tracks *tracks, uint64_t uuid);
void tracks_free(struct tracks *tracks);

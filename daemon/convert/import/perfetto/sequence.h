/* What one writer's packets leave for its later ones: interned messages, defaults, and the bases of differences. */
#pragma once

#include "convert/import/perfetto/wire.h"
#include "convert/source/source.h"

/* By their fields' numbers in InternedData. */
enum interned_kind {
	INTERNED_CATEGORY = 1,
	INTERNED_EVENT_NAME = 2,
	INTERNED_ANNOTATION_NAME = 3,
	INTERNED_SOURCE_LOCATION = 4,
	INTERNED_FUNCTION_NAME = 5,
	INTERNED_FRAME = 6,
	INTERNED_CALL_STACK = 7,
	INTERNED_BUILD_ID = 16,
	INTERNED_PATH_PART = 17,
	INTERNED_SOURCE_PATH = 18,
	INTERNED_MAPPING = 19,
	INTERNED_LOG_TEXT = 20,
	INTERNED_KERNEL_SYMBOL = 26,
	INTERNED_TYPE_NAME = 27,
	INTERNED_ANNOTATION_TEXT = 29,
	INTERNED_GPU_COUNTERS = 47,
	/* These are ours, and have no message: a counter's last value, by its track or its CPU. */
	SUM_OF_TRACK = 1 << 29,
	SUM_OF_CPU,
};

enum { SEQUENCE_FETCHED_MAX = 64 << 20 };

struct interned {
	uint32_t message; /* among the sequence's */
	uint64_t result;  /* what its user has made of it, or 0 */
};

/* All zeroes is a new one. */
struct sequence {
	bool is_begun, is_broken; /* packets were lost, and the state has not been cleared since */
	bool has_kernel_events;
	struct intern_table messages;
	MAP(struct interned) entries;
	uint64_t missing_count; /* of references to what was never interned */
	uint64_t fetched_size;	/* of what the current packet has referred to */

	uint32_t clock;
	bool has_track;
	uint64_t track;
	number_vector counter_tracks, real_counter_tracks;
	byte_vector timebase; /* of its samples */
	uint32_t gpu_scope;   /* which of the trace's interned descriptors its GPU counters have, or 0 */

	/* From a thread's descriptor, in traces without tracks. */
	bool has_thread;
	int32_t pid, tid;
	uint64_t time_us, thread_time_us;
};

void sequence_read_interned(struct sequence *sequence, struct bytes data);
void sequence_read_defaults(struct sequence *sequence, struct bytes defaults);
/* NULL for none. It lasts until more is interned. */
struct interned *sequence_find(struct sequence *sequence, enum interned_kind kind, uint64_t id);
/* No bytes once the packet has had more than SEQUENCE_FETCHED_MAX. */
struct bytes sequence_message(struct sequence *sequence, enum interned_kind kind, uint64_t id);
/* Of the kinds that are an id and a text. */
struct bytes sequence_text(struct sequence *sequence, enum interned_kind kind, uint64_t id);
/* The same as one of the pool's strings. */
uint32_t sequence_string(struct sequence *sequence, struct pool *pool, enum interned_kind kind, uint64_t id);
uint64_t *sequence_sum(struct sequence *sequence, enum interned_kind kind, uint64_t id);
/* Whether a time can be counted on from the last one, as traces without tracks have it. */
static inline bool sequence_has_time(const struct sequence *sequence)
{
	return sequence->has_thread && !sequence->is_broken;
}

/* Also frees it. */
void sequence_clear(struct sequence *sequence);

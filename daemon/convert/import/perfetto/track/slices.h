/* Pairs the marks on each track, as they come in order of time, into slices. */
#pragma once

#include "convert/import/perfetto/records.h"
#include "convert/import/perfetto/track/arguments.h"

enum slice_mark_kind { SLICE_BEGINS, SLICE_ENDS, SLICE_IS_INSTANT, SLICE_IS_COMPLETE };

/* It has no padding. */
struct track_key {
	enum { TRACK_OF_UUID, TRACK_OF_THREAD, TRACK_OF_ID, TRACK_OF_ATRACE_THREAD, TRACK_OF_ATRACE_COOKIE } kind;
	int32_t pid;
	uint32_t name, scope;
	uint64_t id;
};

/* Texts are ids of strings. */
struct slice_mark {
	enum slice_mark_kind kind;
	struct track_key track;
	int32_t pid, tid;
	uint32_t name, category, track_name;
	int64_t thread_time_ns; /* or -1 */
	int64_t duration_ns;	/* of a complete one */
	struct arguments arguments;
};

struct slices {
	struct source *source;
	struct pool *pool;
	struct descriptors *descriptors;
	struct stage *sink;
	MAP(struct slice_track) tracks;
	size_t open_track_count;
	id_vector labels; /* for each string that is a slice's name */
	byte_vector text;
	uint64_t last_id;
	uint64_t unbegun_count, too_deep_count;
};

/* Sets up the schema SCHEMA_SLICE. The slices must not move. */
void slices_init(struct slices *slices, struct source *source, struct descriptors *descriptors);
/* While the packets are read: a record of this schema will be such a mark. */
void slices_expect(struct records *records, uint32_t id, enum slice_mark_kind kind);
/* These give the sink the slices that have ended. */
struct error *slices_take(struct slices *slices, int64_t time_ns, const struct slice_mark *mark);
struct error *slices_finish(struct slices *slices);
void slices_free(struct slices *slices);

/* The tracks that track events are on, as their descriptors have them. */
#pragma once

#include "convert/import/perfetto/tasks.h"
#include "convert/import/perfetto/track/slices.h"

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

/* A track event once it no longer needs its sequence: the payload of `track-event`, and the mark that it is. */

/* A state track's new value, for which the Trace Event format has no letter. */
enum { PHASE_STATE = '=' };

/* Followed by its arguments' members, and then by its typed ones. Texts are ids of strings. */
struct track_record {
	uint64_t track, writer_track; /* uuids, or 0 */
	uint64_t id;		      /* of an asynchronous operation in Chrome's older form */
	int64_t thread_time_ns;	      /* or -1 */
	int64_t duration_ns;
	uint32_t name, category, scope;
	uint32_t stack; /* among the samples' */
	uint32_t members_size;
	char phase; /* the letter that the Trace Event format has for it */
	bool is_id_local, is_of_process, is_global;
};

struct track_decoder {
	struct pool *pool;
	const struct tracks *tracks;
	const struct descriptors *descriptors;
	byte_vector text;
};

/* Sets up the schema SCHEMA_TRACK_EVENT. The decoder must not move. */
void track_decoder_attach(struct track_decoder *decoder, struct schema *schema);
/* False for a phase that is no part of a slice. */
bool track_phase_kind(char phase, enum slice_mark_kind *out);
/* Gives the event its process and thread, by its track. Says whether it is a slice's mark. */
bool track_record_read(const struct track_decoder *decoder, struct event *event, struct track_record *record,
		       struct slice_mark *out);

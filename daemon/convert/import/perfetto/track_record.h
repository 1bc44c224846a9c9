/* A track event once it no longer needs its sequence: the payload of `track-event`, and the mark that it is. */
#pragma once

#include "convert/import/perfetto/slices.h"
#include "convert/import/perfetto/tracks.h"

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

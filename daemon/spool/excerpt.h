/* Copies segments with only some of their records: for a snapshot, or a bundle. Damage is copied too, so that it stays
 * on record. */
#pragma once

#include "spool/inventory.h"

struct excerpt {
	const windows *windows;
	int64_t shift_ns; /* the copy's time 0 is this much later */
	bool is_running;  /* so a segment may end inside a chunk that is being written */
	/* If set, it chooses among the windows' records: by the number of their chunk among the chunks of events that
	 * touch the windows, and their offset in it. */
	bool (*takes)(void *context, size_t chunk, size_t offset);
	void *context;

	size_t chunk_count;
	struct chunk_encoder encoder;
	struct summary_draft draft;
};

/* Appends the copy. */
void excerpt_copy_segment(struct excerpt *excerpt, const struct listed_segment *segment, byte_vector *out);
void excerpt_free(struct excerpt *excerpt);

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
	/* If set, the copy gets notes of the waits that were open at its end, from these segments. */
	const struct inventory *inventory;

	size_t chunk_count;
	struct chunk_encoder encoder;
	struct summary_draft draft;
	json_t *copied_counts; /* see spool/expiry.h */
};

/* Such a copy keeps the counts of what had rolled off its source. Any other has only those of its own time. */
static inline bool excerpt_is_from_start(const struct excerpt *excerpt)
{
	return excerpt->windows->items[0].start_ns == INT64_MIN;
}

/* Appends the copy. */
void excerpt_copy_segment(struct excerpt *excerpt, const struct listed_segment *segment, byte_vector *out);
void excerpt_free(struct excerpt *excerpt);

/* The records in a chunk's body, and their packing. Event records differ from those before them mostly by their time,
 * and by arguments that advance in even steps, such as offsets and sequence numbers. Without those they repeat, and
 * zstd leaves next to nothing of them. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "spool/record.h"

/* Gives decoded records one by one. The cursor is overrun if they do not end together with the chunk. */
static inline bool chunk_next_record(struct cursor *records, struct bytes *out)
{
	struct cursor start = *records;
	uint32_t size = cursor_u32(&start);

	if (!records->left)
		return false;
	*out = cursor_take(records, size >= 2 * sizeof(uint64_t) && size % 8 == 0 ? size : SIZE_MAX);
	return !records->overrun;
}

static inline uint64_t chunk_record_time(struct bytes record)
{
	struct cursor time = cursor_at(record, sizeof(uint64_t));

	return cursor_u64(&time);
}

/* Rewrites whole records in place, and appends their times. Gives the size of those. */
size_t records_pack(byte_vector *records);
/* Says whether there was a time for each record. */
bool records_unpack(uint8_t *records, size_t size, size_t times_size);

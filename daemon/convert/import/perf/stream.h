/* The records of a perf.data file in the order in which they were written, decompressed, in batches. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

#include <zstd.h>

struct perf_record {
	uint32_t type;
	uint16_t misc, size;
	struct cursor body;
};

struct perf_batch {
	struct cursor records; /* all whole */
	struct bytes payload;  /* that follows the last of them, outside its size */
	bool is_in_file;       /* else it lasts only until the next batch */
};

struct perf_stream {
	struct bytes content;
	struct cursor in;
	size_t released_size;
	bool skips_compressed;
	/* All compressed records together are one zstd stream, in which a record may lie across two of them. */
	ZSTD_DCtx *decompressor;
	ZSTD_inBuffer packed;
	bool has_more_unpacked;
	byte_vector unpacked;
	size_t given_size;
	char *problem; /* why it has ended early, or NULL */
};

struct perf_stream perf_stream_over(struct bytes content, size_t start, size_t end, bool is_big_endian);
bool perf_stream_next(struct perf_stream *stream, struct perf_batch *out);
void perf_stream_free(struct perf_stream *stream);

/* Leaves the cursor as it is unless there is a whole record. */
static inline bool perf_record_next(struct cursor *in, struct perf_record *out)
{
	struct cursor ahead = *in;

	out->type = cursor_u32(&ahead);
	out->misc = cursor_u16(&ahead);
	out->size = cursor_u16(&ahead);
	out->body = cursor_split(&ahead, out->size - sizeof(uint64_t));
	if (!ahead.overrun)
		*in = ahead;
	return !ahead.overrun;
}

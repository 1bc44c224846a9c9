/* The records of a perf.data file in the order in which they were written, decompressed, in batches. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "convert/model/perf_format.h"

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
	size_t consumed_size;
	char *problem; /* why it has ended early, or NULL */
};

struct perf_stream perf_stream_over(struct bytes content, size_t start, size_t end, bool is_big_endian);
bool perf_stream_next(struct perf_stream *stream, struct perf_batch *out);
void perf_stream_free(struct perf_stream *stream);

/* Leaves the cursor as it is unless there is a whole record. */
static inline __attribute__((always_inline)) bool perf_record_next(struct cursor *in, struct perf_record *out)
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

/* To be called after each record, with its size. Each says where the next is, so the processor would otherwise wait for
 * memory at every one. */
static inline void perf_record_prefetch(const struct cursor *in, size_t size)
{
	enum { DISTANCE = 2048, CACHE_LINE_SIZE = 64 };

	for (size_t offset = DISTANCE; offset < MIN(DISTANCE + MIN(size, DISTANCE), in->left);
	     offset += CACHE_LINE_SIZE)
		__builtin_prefetch(in->next + offset);
}

/* Tells whether a stream in pipe mode has been cut between two records. Such a stream has neither a size nor an end
 * mark, but `perf record` follows all that it takes from the kernel with a record that ends the round. All zeroes is an
 * empty one. */
struct perf_rounds {
	bool is_open; /* records with a time have come since the last round ended */
	bool has_any;
	/* Old versions of perf write no rounds, and `perf inject` may put them all before the records. */
	bool are_expected;
};

static inline void perf_rounds_note(struct perf_rounds *rounds, uint32_t type, bool has_time)
{
	rounds->is_open |= has_time;
	if (type == PERF_TOOL_FINISHED_INIT && !rounds->has_any)
		rounds->are_expected = true;
	if (type != PERF_TOOL_FINISHED_ROUND)
		return;
	rounds->are_expected = rounds->is_open || (rounds->has_any && rounds->are_expected);
	rounds->has_any = true;
	rounds->is_open = false;
}

static inline bool perf_rounds_are_cut(const struct perf_rounds *rounds)
{
	return rounds->are_expected && rounds->is_open;
}

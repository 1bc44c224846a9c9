/* A file's header, the blocks after it, and their rows. Versions 4 and 5 wrap each in a serialized object; version 6
 * does not. */
#pragma once

#include "convert/source/input.h"

enum { NETTRACE_PLAIN_VERSION = 6 };

struct nettrace_header {
	struct bytes content;
	size_t size;
	uint32_t version;
	uint8_t pointer_size;
	int32_t pid;
	int64_t sync_unix_ns; /* or 0 */
	uint64_t sync_ticks, ticks_per_second;
	uint64_t sample_period_ns;
};

/* With the numbers of version 6. */
enum nettrace_block_kind {
	BLOCK_END,
	BLOCK_TRACE,
	BLOCK_EVENTS,
	BLOCK_METADATA,
	BLOCK_SEQUENCE_POINT,
	BLOCK_STACKS,
	BLOCK_THREADS,
	BLOCK_ENDED_THREADS,
	BLOCK_LABELS,
	BLOCK_UNKNOWN,
};

struct nettrace_block {
	enum nettrace_block_kind kind;
	struct bytes data;
	bool is_cut; /* by the file's end */
};

enum nettrace_ending { NETTRACE_OPEN, NETTRACE_WHOLE, NETTRACE_CUT, NETTRACE_DAMAGED };

struct nettrace_blocks {
	const struct nettrace_header *header;
	struct cursor in;
	enum nettrace_ending ending;
	size_t end_offset; /* of what could be read */
};

/* Also true of the older .netperf files, so that they can be refused by name. */
bool nettrace_has_signature(const struct input *input);
struct error *nettrace_header_read(struct bytes content, struct nettrace_header *out);
/* Gives BLOCK_END once there are no more, for whichever reason. */
struct error *nettrace_blocks_next(struct nettrace_blocks *blocks, struct nettrace_block *out);
/* Whether the file has a long run of zeroes from this place on. Where a row or a stack starts, that is damage, although
 * it would read as many empty stacks, or as many repeats of the row before at one time. */
bool nettrace_is_zeroed(const struct nettrace_header *header, const uint8_t *place);
/* A string of version 6: its length, and UTF-8. */
struct bytes nettrace_take_string(struct cursor *in);

/* The rows of a block of events, or of the metadata of versions 4 and 5, with their ids as the file has them. */

struct nettrace_row {
	uint64_t ticks;
	uint64_t thread, capture_thread; /* the one that it is about, and the one that wrote it */
	uint32_t metadata, sequence, cpu, stack, labels;
	const uint8_t *activity, *related_activity; /* GUIDs, or NULL */
	struct bytes payload;
};

struct nettrace_rows {
	const struct nettrace_header *header;
	struct cursor in;
	const uint8_t *start; /* of the block */
	const uint8_t *end;   /* of the last whole row */
	bool is_compressed, is_serialized;
	struct nettrace_row row; /* a compressed one says only how it differs from the one before */
};

struct nettrace_rows nettrace_rows_start(const struct nettrace_header *header, struct bytes block);
/* False at the block's end, and for a row that is not whole, which leaves the cursor overrun. */
bool nettrace_rows_next(struct nettrace_rows *rows);

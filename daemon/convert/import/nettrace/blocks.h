/* A file's header, and the blocks after it. Versions 4 and 5 wrap each in a serialized object; version 6 does not. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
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
struct nettrace_blocks nettrace_blocks_start(const struct nettrace_header *header);
/* Gives BLOCK_END once there are no more, for whichever reason. */
struct error *nettrace_blocks_next(struct nettrace_blocks *blocks, struct nettrace_block *out);
/* Whether the file has a long run of zeroes from this place on. Where a row or a stack starts, that is damage, although
 * it would read as many empty stacks, or as many repeats of the row before at one time. */
bool nettrace_is_zeroed(const struct nettrace_header *header, const uint8_t *place);
/* A string of version 6: its length, and UTF-8. */
struct bytes nettrace_take_string(struct cursor *in);

/* The rows of a block of events, or of the metadata of versions 4 and 5, with their ids as the file has them. */
#pragma once

#include "convert/import/nettrace/blocks.h"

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

/* A report's data follows its page as script elements that the browser does not run. blocks.js reads them. Nothing in
 * them can end the element, whatever was traced. */
#pragma once

#include "base/json.h"
#include "base/varint.h"

/* Bytes that go into the page compressed, in blocks that have this name as their class. */
struct block_series {
	const char *name;
	byte_vector pending;
	uint64_t flushed_size;
};

/* Both append the pending bytes to `out` as a block; the first only if there are enough to be worth it. */
void blocks_flush_if_full(struct block_series *series, byte_vector *out);
void blocks_flush(struct block_series *series, byte_vector *out);
/* Consumes the object. */
void blocks_append_json(byte_vector *out, const char *id, json_t *object);
/* Traced bytes as a JSON string that shows their control characters. */
json_t *blocks_text(struct bytes text);

static inline void blocks_add_number(struct block_series *series, uint64_t number)
{
	varint_append(&series->pending, number);
}

/* The sign goes into the lowest bit. */
static inline void blocks_add_signed(struct block_series *series, int64_t number)
{
	blocks_add_number(series, (uint64_t)number << 1 ^ (uint64_t)(number >> 63));
}

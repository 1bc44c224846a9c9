/* Call stacks, from a sequence's interned frames and mappings to the model's frames, each distinct one kept once. */
#pragma once

#include "convert/import/perfetto/sequence.h"

/* All zeroes but the pool is an empty one. */
struct call_stacks {
	struct pool *pool;
	struct intern_table lists; /* of frames; a stack is its list's id plus one */
	/* What `traceconv symbolize` appends: for a build id and an address, a list of frames. */
	MAP(uint32_t) symbols;
	VECTOR(struct frame) frames;
};

/* 0 where there is none. */
uint32_t call_stacks_find(struct call_stacks *stacks, struct sequence *sequence, uint64_t id);
/* Of a stack that has its frames in it, and nothing interned. */
uint32_t call_stacks_read_inline(struct call_stacks *stacks, struct bytes stack);
void call_stacks_read_symbols(struct call_stacks *stacks, struct bytes module);
/* They last until the next call. */
struct bytes call_stacks_frames(struct call_stacks *stacks, uint32_t stack);
void call_stacks_free(struct call_stacks *stacks);

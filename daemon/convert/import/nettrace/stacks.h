/* A file's distinct stacks, which it repeats after each sequence point, and their frames' names. */
#pragma once

#include "convert/import/nettrace/universal.h"

/* One stack in one process. */
struct nettrace_stack {
	VECTOR(struct frame) frames;
	int64_t until_ns;  /* from when other methods may lie at its addresses */
	uint32_t resolved; /* what the resolver has made of the frames, or 0 */
};

/* All zeroes but for the first three members is an empty one. */
struct nettrace_stacks {
	uint8_t pointer_size;
	const struct clr_code *code;
	const struct nettrace_universal *universal;
	struct intern_table addresses;
	struct numbering numbering; /* of a process and a stack */
	VECTOR(struct nettrace_stack) named;
	size_t frame_count;
};

/* Gives an id, which is 0 for an empty stack. */
uint32_t nettrace_stacks_add(struct nettrace_stacks *stacks, struct bytes addresses);
/* Times must not go back. The result lasts until the next call. */
struct nettrace_stack *nettrace_stacks_name(struct nettrace_stacks *stacks, uint32_t id, int32_t pid, int64_t time_ns);
void nettrace_stacks_free(struct nettrace_stacks *stacks);

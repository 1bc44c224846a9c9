/* Has the workers prepare the next few pieces of a source while the main thread uses the current one. The pieces come
 * out in the order in which they went in. Each lies in a slot: a structure of the importer's own, which starts as all
 * zeroes and is used again for later pieces, so that its buffers are allocated once. */
#pragma once

#include "convert/model/workers.h"

#include <stdbool.h>

struct read_ahead_methods {
	size_t slot_size;
	/* On the main thread: puts the next piece's input into the slot, or says that there is no more. */
	bool (*fill)(void *context, void *slot);
	/* On any thread. */
	void (*prepare)(void *slot);
	/* Frees what a slot holds. */
	void (*free)(void *slot);
};

/* All zeroes but the first two members is a new one. */
struct read_ahead {
	const struct read_ahead_methods *methods;
	void *context;
	size_t slot_count, filled_count, taken_count;
	bool has_ended;
	struct work *works;
	char *slots;
};

/* The slot of the next piece, prepared, which lasts until the next call; or NULL at the end. */
void *read_ahead_next(struct read_ahead *ahead);
void read_ahead_free(struct read_ahead *ahead);

/* The kernel's cache of stacks. A record gives only a key, and the trace tells the key's stack later: when the cache
 * drops it, or at the end. Keys are used again. All zeroes is an empty one. */
#pragma once

#include "base/intern.h"
#include "convert/import/etl/records.h"

struct etl_stack_keys {
	struct intern_table keys, stacks;
	VECTOR(struct key_meanings) meanings; /* for each key */
};

/* In the first pass, which etl_stack_keys_finish() ends. */
void etl_stack_keys_note(struct etl_stack_keys *keys, const struct etl_record *record, bool is_start);
void etl_stack_keys_finish(struct etl_stack_keys *keys);
/* The addresses, as the trace has them, for which the key stood at that time; or no bytes. */
struct bytes etl_stack_keys_find(const struct etl_stack_keys *keys, uint64_t key, int64_t ticks);
void etl_stack_keys_free(struct etl_stack_keys *keys);

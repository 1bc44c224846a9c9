#include "base/intern.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BLOCK_SIZE_MIN = 1024, BLOCK_SIZE_MAX = 256 * 1024, SPARSE_SLOTS_MAX = 1 << 16 };

uint32_t intern_hash_bytes(const void *key, size_t size)
{
	return XXH3_64bits(key, size);
}

static void place(struct intern_table *table, struct intern_slot slot)
{
	size_t index = slot.hash;

	while (table->slots[index & (table->slot_count - 1)].id_plus_one)
		index++;
	table->slots[index & (table->slot_count - 1)] = slot;
}

static void grow_slots(struct intern_table *table)
{
	AUTO_FREE struct intern_slot *old = table->slots;
	size_t old_count = table->slot_count;

	table->slot_count = old_count ? old_count * 2 : 16;
	table->slots = memory_allocate(table->slot_count, sizeof(*table->slots));
	for (size_t index = 0; index < old_count; index++)
		if (old[index].id_plus_one)
			place(table, old[index]);
}

static struct bytes store_key(struct intern_table *table, const void *key, size_t size)
{
	size_t needed = ALIGN_8(size + 1);

	if (needed > table->free_size) {
		table->free_size = MAX(needed, MIN(table->stored_size + BLOCK_SIZE_MIN, BLOCK_SIZE_MAX));
		table->free_space = memory_allocate(table->free_size, 1);
		vector_push(&table->blocks, table->free_space);
	}
	uint8_t *stored = table->free_space;

	if (size)
		memcpy(stored, key, size);
	table->free_space += needed;
	table->free_size -= needed;
	table->stored_size += needed;
	return (struct bytes){stored, size};
}

uint32_t intern_add(struct intern_table *table, const void *key, size_t size, uint32_t hash)
{
	/* A key that is not in its first slot costs a mispredicted branch. Small tables can afford more free slots. */
	if (table->keys.count >= table->slot_count / (table->slot_count < SPARSE_SLOTS_MAX ? 8 : 2))
		grow_slots(table);
	vector_push(&table->keys, store_key(table, key, size));
	place(table, (struct intern_slot){hash, table->keys.count});
	return table->keys.count - 1;
}

void intern_table_free(struct intern_table *table)
{
	vector_for_each(block, &table->blocks)
		free(*block);
	vector_free(&table->blocks);
	vector_free(&table->keys);
	free(table->slots);
	*table = (struct intern_table){0};
}

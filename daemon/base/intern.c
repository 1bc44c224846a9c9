#include "base/intern.h"

#include <sys/param.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BLOCK_SIZE_MIN = 1024, BLOCK_SIZE_MAX = 256 * 1024 };

struct intern_slot {
	uint32_t hash;
	uint32_t id_plus_one;
};

static struct intern_slot *find_slot(const struct intern_table *table, const void *key, size_t size, uint32_t hash)
{
	for (size_t index = hash;; index++) {
		struct intern_slot *slot = &table->slots[index & (table->slot_count - 1)];

		if (!slot->id_plus_one)
			return slot;
		if (slot->hash != hash)
			continue;
		struct bytes stored = table->keys.items[slot->id_plus_one - 1];

		if (stored.size == size && (!size || !memcmp(stored.data, key, size)))
			return slot;
	}
}

static void grow_slots(struct intern_table *table)
{
	AUTO_FREE struct intern_slot *old = table->slots;
	size_t old_count = table->slot_count;

	table->slot_count = old_count ? old_count * 2 : 16;
	table->slots = memory_allocate(table->slot_count, sizeof(*table->slots));
	for (size_t from = 0; from < old_count; from++) {
		size_t to = old[from].hash;

		if (!old[from].id_plus_one)
			continue;
		while (table->slots[to & (table->slot_count - 1)].id_plus_one)
			to++;
		table->slots[to & (table->slot_count - 1)] = old[from];
	}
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

uint32_t intern(struct intern_table *table, const void *key, size_t size)
{
	uint32_t hash = XXH3_64bits(key, size);

	if (table->keys.count >= table->slot_count / 2)
		grow_slots(table);
	struct intern_slot *slot = find_slot(table, key, size, hash);

	if (!slot->id_plus_one) {
		vector_push(&table->keys, store_key(table, key, size));
		*slot = (struct intern_slot){hash, table->keys.count};
	}
	return slot->id_plus_one - 1;
}

uint32_t intern_find(const struct intern_table *table, const void *key, size_t size)
{
	if (!table->slot_count)
		return INTERN_MISSING;
	return find_slot(table, key, size, XXH3_64bits(key, size))->id_plus_one - 1;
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

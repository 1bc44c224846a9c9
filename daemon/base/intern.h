/* Gives each distinct key an id, counting from 0. All zeroes is an empty table. A stored key never moves, is aligned
 * to 8 bytes and has a NUL byte behind it. A structure used as a key must have no padding. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

#define INTERN_MISSING UINT32_MAX

struct intern_slot {
	uint32_t hash;
	uint32_t id_plus_one;
};

struct intern_table {
	VECTOR(struct bytes) keys;
	struct intern_slot *slots;
	size_t slot_count;
	VECTOR(uint8_t *) blocks;
	uint8_t *free_space;
	size_t free_size, stored_size;
};

uint32_t intern_hash_bytes(const void *key, size_t size);
/* For a key that the table lacks. */
uint32_t intern_add(struct intern_table *table, const void *key, size_t size, uint32_t hash);
void intern_table_free(struct intern_table *table);

/* Each event takes a dozen look-ups, most of a few ids that have just been stored one by one. So these are inlined, and
 * read such keys a word at a time: a wider load would wait for the stores. */
#define INTERN_INLINE static inline __attribute__((always_inline))

INTERN_INLINE bool intern_is_short(size_t size)
{
	return size <= 40 && size % sizeof(uint32_t) == 0;
}

INTERN_INLINE uint32_t intern_word(const void *key, size_t offset)
{
	uint32_t word;

	memcpy(&word, (const uint8_t *)key + offset, sizeof(word));
	return word;
}

INTERN_INLINE uint32_t intern_hash(const void *key, size_t size)
{
	uint64_t hash = size;

	if (!intern_is_short(size))
		return intern_hash_bytes(key, size);
#pragma GCC unroll 10
	for (size_t offset = 0; offset < size; offset += sizeof(uint32_t))
		hash = ((hash << 23 | hash >> 41) ^ intern_word(key, offset)) * 0x9e3779b97f4a7c15ULL;
	return hash >> 32;
}

INTERN_INLINE bool intern_are_equal(const void *stored, const void *key, size_t size)
{
	if (size && !intern_is_short(size))
		return !memcmp(stored, key, size);
#pragma GCC unroll 10
	for (size_t offset = 0; offset < size; offset += sizeof(uint32_t))
		if (intern_word(stored, offset) != intern_word(key, offset))
			return false;
	return true;
}

INTERN_INLINE uint32_t intern_look_up(const struct intern_table *table, const void *key, size_t size, uint32_t hash)
{
	for (size_t index = hash; table->slot_count; index++) {
		struct intern_slot slot = table->slots[index & (table->slot_count - 1)];
		uint32_t id = slot.id_plus_one - 1;

		if (id == INTERN_MISSING || (slot.hash == hash && table->keys.items[id].size == size &&
					     intern_are_equal(table->keys.items[id].data, key, size)))
			return id;
	}
	return INTERN_MISSING;
}

INTERN_INLINE uint32_t intern_find(const struct intern_table *table, const void *key, size_t size)
{
	return intern_look_up(table, key, size, intern_hash(key, size));
}

INTERN_INLINE uint32_t intern(struct intern_table *table, const void *key, size_t size)
{
	uint32_t hash = intern_hash(key, size), id = intern_look_up(table, key, size, hash);

	return id < table->keys.count ? id : intern_add(table, key, size, hash);
}

/* The same where each id has a row that starts with a copy of its key. Comparing with that touches less memory. */
INTERN_INLINE uint32_t intern_by_rows(struct intern_table *table, const void *key, size_t size, const void *rows,
				      size_t row_size)
{
	uint32_t hash = intern_hash(key, size);

	for (size_t index = hash; rows && table->slot_count; index++) {
		struct intern_slot slot = table->slots[index & (table->slot_count - 1)];

		if (!slot.id_plus_one)
			break;
		if (slot.hash == hash &&
		    intern_are_equal((const char *)rows + (slot.id_plus_one - 1) * row_size, key, size))
			return slot.id_plus_one - 1;
	}
	return intern_add(table, key, size, hash);
}

/* For a table that serves as a set: adds the key, and says whether it was new. */
static inline bool intern_insert(struct intern_table *table, const void *key, size_t size)
{
	size_t count = table->keys.count;

	return intern(table, key, size) == count;
}

static inline const void *intern_key(const struct intern_table *table, uint32_t id)
{
	return table->keys.items[id].data;
}

static inline uint32_t intern_count(const struct intern_table *table)
{
	return table->keys.count;
}

/* A vector with one item for each distinct key, in the order in which the keys were first seen. All zeroes is an empty
 * one. */
#define MAP(type)                         \
	struct {                          \
		type *items;              \
		size_t count, capacity;   \
		struct intern_table keys; \
	}

/* The item of a key, which is a variable or an array. A new item is all zeroes. */
#define map_slot(map, key) vector_slot(map, intern(&(map)->keys, &(key), sizeof(key)))

/* The item of a key, or NULL. Like a slot, it lasts until the map grows. */
#define map_find(map, key)                                                          \
	({                                                                          \
		uint32_t found_id = intern_find(&(map)->keys, &(key), sizeof(key)); \
		found_id < (map)->count ? &(map)->items[found_id] : NULL;           \
	})

#define map_free(map)                            \
	do {                                     \
		intern_table_free(&(map)->keys); \
		vector_free(map);                \
	} while (0)

/* Gives each distinct key an id, counting from 0. All zeroes is an empty table. A stored key never moves, is aligned
 * to 8 bytes and has a NUL byte behind it. A structure used as a key must have no padding. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

#define INTERN_MISSING UINT32_MAX

struct intern_table {
	VECTOR(struct bytes) keys;
	struct intern_slot *slots;
	size_t slot_count;
	VECTOR(uint8_t *) blocks;
	uint8_t *free_space;
	size_t free_size, stored_size;
};

uint32_t intern(struct intern_table *table, const void *key, size_t size);
uint32_t intern_find(const struct intern_table *table, const void *key, size_t size);
void intern_table_free(struct intern_table *table);

static inline const void *intern_key(const struct intern_table *table, uint32_t id)
{
	return table->keys.items[id].data;
}

static inline uint32_t intern_count(const struct intern_table *table)
{
	return table->keys.count;
}

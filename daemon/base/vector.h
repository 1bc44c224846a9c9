/* A growing array. All zeroes is an empty one; growing moves the items. */
#pragma once

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

#define VECTOR(type)                    \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

#define vector_reserve(vector, wanted)                                                                        \
	do {                                                                                                  \
		size_t wanted_count = (wanted);                                                               \
		if (wanted_count > (vector)->capacity || !(vector)->items) {                                  \
			(vector)->capacity = wanted_count + (vector)->capacity + 4;                           \
			(vector)->items =                                                                     \
				memory_resize((vector)->items, (vector)->capacity, sizeof(*(vector)->items)); \
		}                                                                                             \
	} while (0)

#define vector_push(vector, ...)                               \
	do {                                                   \
		typeof(*(vector)->items) pushed = __VA_ARGS__; \
		vector_reserve(vector, (vector)->count + 1);   \
		(vector)->items[(vector)->count++] = pushed;   \
	} while (0)

/* Adds uninitialised items, and gives the first. */
#define vector_extend(vector, added)                                   \
	({                                                             \
		size_t added_count = (added);                          \
		vector_reserve(vector, (vector)->count + added_count); \
		(vector)->count += added_count;                        \
		(vector)->items + (vector)->count - added_count;       \
	})

/* The item at an index, after growing with zeroed items as far as needed: for tables indexed by an id. */
#define vector_slot(vector, index)                                                                     \
	({                                                                                             \
		size_t slot_index = (index);                                                           \
		if (slot_index >= (vector)->count) {                                                   \
			size_t missing = slot_index + 1 - (vector)->count;                             \
			memset(vector_extend(vector, missing), 0, missing * sizeof(*(vector)->items)); \
		}                                                                                      \
		(vector)->items + slot_index;                                                          \
	})

#define vector_for_each(item, vector)                                                                                  \
	for (typeof(*(vector)->items) *(item) = (vector)->items; (item) && (item) < (vector)->items + (vector)->count; \
	     (item)++)

#define vector_sort(vector, compare)                                                                \
	do {                                                                                        \
		if ((vector)->count > 1)                                                            \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare); \
	} while (0)

/* In a vector sorted by an integer member, the number of items whose member is at most the value. */
#define vector_count_up_to(vector, member, value)                      \
	({                                                             \
		size_t low = 0, high = (vector)->count;                \
		while (low < high) {                                   \
			size_t middle = low + (high - low) / 2;        \
			if ((vector)->items[middle].member <= (value)) \
				low = middle + 1;                      \
			else                                           \
				high = middle;                         \
		}                                                      \
		low;                                                   \
	})

#define vector_free(vector)                               \
	do {                                              \
		free((vector)->items);                    \
		(vector)->items = NULL;                   \
		(vector)->count = (vector)->capacity = 0; \
	} while (0)

/* Borrows the memory of its items. */
#define vector_bytes(vector) \
	((struct bytes){(const uint8_t *)(vector)->items, (vector)->count * sizeof(*(vector)->items)})

/* Guards any vector: its items pointer comes first. */
#define AUTO_VECTOR AUTO_FREE

typedef VECTOR(uint8_t) byte_vector;
typedef VECTOR(uint32_t) id_vector;
typedef VECTOR(int) int_vector;
/* Owns its strings. */
typedef VECTOR(char *) string_vector;

static inline void byte_vector_append(byte_vector *vector, const void *data, size_t size)
{
	if (size)
		memcpy(vector_extend(vector, size), data, size);
}

static inline void string_vector_free(string_vector *vector)
{
	vector_for_each(text, vector)
		free(*text);
	vector_free(vector);
}

#define AUTO_STRINGS CLEANUP(string_vector_free)

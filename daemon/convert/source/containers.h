/* Ways to look into the vectors and maps of base/. */
#pragma once

#include "base/intern.h"

/* The item of a key, or NULL. Like a slot, it lasts until the map grows. */
#define map_find(map, key)                                                          \
	({                                                                          \
		uint32_t found_id = intern_find(&(map)->keys, &(key), sizeof(key)); \
		found_id < (map)->count ? &(map)->items[found_id] : NULL;           \
	})

/* These borrow the memory of a vector's items, and of a variable. */
#define vector_bytes(vector) \
	((struct bytes){(const uint8_t *)(vector)->items, (vector)->count * sizeof(*(vector)->items)})
#define bytes_of_object(object) ((struct bytes){(const uint8_t *)(object), sizeof(*(object))})

/* Where one process has code, in the form that a reducer needs to test many words quickly. */
#pragma once

#include "base/range_map.h"
#include "capture/stacks/word_scan.h"

/* All zeroes is an empty one. */
struct code_map {
	VECTOR(uint64_t) starts, ends; /* in order */
	/* Its first ranges cover all code, and as little else as they can. The last is left for the stack. */
	struct word_scan scan;
};

/* Makes it the union of the two. The second may be NULL. */
void code_map_set(struct code_map *map, const range_map *mappings, const range_map *more_mappings);
void code_map_free(struct code_map *map);

/* The end counts too: a call that never returns may be a mapping's last instruction. */
static inline bool code_map_has(const struct code_map *map, uint64_t address)
{
	size_t index = 0;

	if (!map->starts.count)
		return false;
	/* A binary search without a branch that depends on the address. */
	for (size_t left = map->starts.count; left > 1; left -= left / 2)
		index += map->starts.items[index + left / 2] <= address ? left / 2 : 0;
	return address - map->starts.items[index] <= map->ends.items[index] - map->starts.items[index];
}

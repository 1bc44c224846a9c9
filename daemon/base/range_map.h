/* Sorted address ranges that never overlap: as with mmap(), a new range replaces what it covers. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

struct range {
	uint64_t start, end;
	uint64_t offset; /* of `start` within the thing mapped; follows when the range's front is cut off */
	uint64_t time_ns;
	uint32_t id;
	bool is_unconfirmed; /* something else may have replaced it without a report */
};

typedef VECTOR(struct range) range_map;

void range_map_insert(range_map *map, struct range range);
const struct range *range_map_find(const range_map *map, uint64_t address);
void range_map_assign(range_map *to, const range_map *from);

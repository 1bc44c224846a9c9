#include "capture/stacks/code_map.h"

#include "base/processor/processor.h"

enum { CODE_RANGES = SCAN_RANGES - 1 };

static uint64_t gap_before(const struct code_map *map, size_t index)
{
	return map->starts.items[index] - map->ends.items[index - 1];
}

/* Code lies in clusters, such as the program and its libraries, and the heap between them. */
static void split_at_widest_gaps(struct code_map *map)
{
	size_t widest = 0, second = 0, count = map->starts.count;

	for (size_t index = 1; index < count; index++) {
		if (!widest || gap_before(map, index) > gap_before(map, widest)) {
			second = widest;
			widest = index;
		} else if (!second || gap_before(map, index) > gap_before(map, second)) {
			second = index;
		}
	}
	size_t bounds[CODE_RANGES + 1] = {0, widest < second ? widest : second, widest < second ? second : widest,
					  count};

	for (size_t range = 0; range < CODE_RANGES; range++) {
		if (bounds[range] == bounds[range + 1])
			continue;
		map->scan.starts[range] = map->starts.items[bounds[range]];
		map->scan.sizes[range] = map->ends.items[bounds[range + 1] - 1] + 1 - map->scan.starts[range];
	}
}

void code_map_set(struct code_map *map, const range_map *mappings, const range_map *more_mappings)
{
	AUTO_VECTOR range_map both = {0};

	if (more_mappings) {
		range_map_assign(&both, more_mappings);
		vector_for_each(mapping, mappings)
			range_map_insert(&both, *mapping);
		mappings = &both;
	}
	map->starts.count = map->ends.count = 0;
	map->scan = (struct word_scan){.mask = UINT64_MAX};
	vector_for_each(mapping, mappings) {
		/* Nothing returns to the kernel's page of old system calls. */
		if ((int64_t)mapping->start < 0)
			break;
		vector_push(&map->starts, mapping->start);
		vector_push(&map->ends, mapping->end);
	}
	split_at_widest_gaps(map);
	/* arm64 signs a return address in the bits that no address uses. The vDSO lies near the top of those in use. */
	if (PROCESSOR_NATIVE.link_register && map->ends.count)
		map->scan.mask >>= __builtin_clzll(map->ends.items[map->ends.count - 1]);
}

void code_map_free(struct code_map *map)
{
	vector_free(&map->starts);
	vector_free(&map->ends);
}

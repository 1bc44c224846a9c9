#include "base/range_map.h"

void range_map_insert(range_map *map, struct range range)
{
	struct range pieces[3];
	size_t piece_count = 0;

	if (range.start >= range.end)
		return;
	size_t first = vector_count_up_to(map, end, range.start);
	size_t after = vector_count_up_to(map, start, range.end - 1);

	if (first < after && map->items[first].start < range.start) {
		pieces[piece_count] = map->items[first];
		pieces[piece_count++].end = range.start;
	}
	pieces[piece_count++] = range;
	if (first < after && map->items[after - 1].end > range.end) {
		struct range tail = map->items[after - 1];

		tail.offset += range.end - tail.start;
		tail.start = range.end;
		pieces[piece_count++] = tail;
	}
	vector_reserve(map, map->count + piece_count);
	memmove(map->items + first + piece_count, map->items + after, (map->count - after) * sizeof(range));
	memcpy(map->items + first, pieces, piece_count * sizeof(range));
	map->count = map->count - (after - first) + piece_count;
}

const struct range *range_map_find(const range_map *map, uint64_t address)
{
	size_t count = vector_count_up_to(map, start, address);

	return count && address < map->items[count - 1].end ? &map->items[count - 1] : NULL;
}

void range_map_assign(range_map *to, const range_map *from)
{
	if (to == from)
		return;
	to->count = 0;
	if (from->count)
		memcpy(vector_extend(to, from->count), from->items, from->count * sizeof(*from->items));
}

#include "convert/export/report/grid.h"

enum { BUCKETS_MAX = 1 << 14, BUCKETS_MIN = 1 << 6, CELLS_WANTED = 200000 };

struct grid grid_new(uint64_t duration_ns)
{
	struct grid grid = {duration_ns};

	while (duration_ns >> grid.shift > BUCKETS_MAX)
		grid.shift++;
	return grid;
}

static void add_to_cell(struct grid *grid, struct grid_key key, struct grid_sum sum)
{
	struct grid_sum *cell = map_slot(&grid->sums, key);

	cell->count += sum.count;
	cell->weight += sum.weight;
}

static void widen(struct grid *grid)
{
	CLEANUP(grid_free) struct grid narrow = *grid;

	*grid = (struct grid){narrow.duration_ns, narrow.shift + 1};
	for (uint32_t id = 0; id < narrow.sums.count; id++) {
		struct grid_key key = *(const struct grid_key *)intern_key(&narrow.sums.keys, id);

		key.bucket >>= 1;
		add_to_cell(grid, key, narrow.sums.items[id]);
	}
}

void grid_add(struct grid *grid, struct grid_key key, struct grid_sum sum)
{
	key.bucket >>= grid->shift;
	add_to_cell(grid, key, sum);
	if (grid->sums.count > CELLS_WANTED && grid->duration_ns >> (grid->shift + 1) >= BUCKETS_MIN)
		widen(grid);
}

void grid_free(struct grid *grid)
{
	map_free(&grid->sums);
}

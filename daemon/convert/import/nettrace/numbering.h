/* Counts a file's ids from 0, as they are met, to index tables with. Each record looks up several, so the recent ones
 * are remembered in front of the interning table. All zeroes is an empty one. */
#pragma once

#include "base/intern.h"

enum { NUMBERING_RECENT_COUNT = 4096 };

struct numbering {
	struct intern_table ids;
	struct {
		uint64_t id;
		uint32_t number_plus_one;
	} recent[NUMBERING_RECENT_COUNT];
};

static __attribute__((noinline, unused)) void numbering_look_up(struct numbering *numbering, uint64_t id)
{
	typeof(*numbering->recent) *recent = &numbering->recent[id % NUMBERING_RECENT_COUNT];

	*recent = (typeof(*recent)){id, intern(&numbering->ids, &id, sizeof(id)) + 1};
}

static inline __attribute__((always_inline)) uint32_t numbering_find(struct numbering *numbering, uint64_t id)
{
	const typeof(*numbering->recent) *recent = &numbering->recent[id % NUMBERING_RECENT_COUNT];

	if (recent->id != id || !recent->number_plus_one)
		numbering_look_up(numbering, id);
	return recent->number_plus_one - 1;
}

static inline void numbering_clear(struct numbering *numbering)
{
	if (intern_count(&numbering->ids))
		memset(numbering->recent, 0, sizeof(numbering->recent));
	intern_table_free(&numbering->ids);
}

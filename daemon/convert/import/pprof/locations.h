/* A pprof file's mappings, functions and locations, as the pool's. All zeroes is an empty table. */
#pragma once

#include "convert/source/source.h"
#include "daemon/convert/model/pprof.pb-c.h"

struct pprof_locations {
	MAP(uint32_t) locations;
	uint32_t unknown;
};

void pprof_locations_read(struct pprof_locations *table, struct pool *pool, const Pprof__Profile *message);
uint32_t pprof_locations_find(const struct pprof_locations *table, uint64_t id);

static inline const char *pprof_text(const Pprof__Profile *message, int64_t index)
{
	return (uint64_t)index < message->n_string_table ? message->string_table[index] : "";
}

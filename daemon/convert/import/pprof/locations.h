/* A pprof file's mappings, functions and locations, as the trace's. All zeroes is an empty table. */
#pragma once

#include "convert/source/source.h"
#include "daemon/convert/model/pprof.pb-c.h"

struct pprof_locations {
	struct intern_table ids;
	id_vector locations;
	uint32_t unknown;
};

void pprof_locations_read(struct pprof_locations *table, struct source *source, const Pprof__Profile *message);
uint32_t pprof_locations_find(const struct pprof_locations *table, uint64_t id);
void pprof_locations_free(struct pprof_locations *table);

static inline const char *pprof_text(const Pprof__Profile *message, int64_t index)
{
	return (uint64_t)index < message->n_string_table ? message->string_table[index] : "";
}

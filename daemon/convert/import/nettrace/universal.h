/* Names frames by the provider Universal.System, in which `dotnet-trace collect-linux` writes each process's mappings
 * and the symbols in those. All are gathered in the first pass. */
#pragma once

#include "convert/decode/clr/clr_code.h"
#include "convert/import/nettrace/kinds.h"

/* All zeroes but the pool is an empty one. A sighting's module_id is the id of a mapping. */
struct nettrace_universal {
	struct pool *pool;
	clr_sightings mappings, unloads;
	struct clr_code symbols;
	MAP(uint32_t) assembly_paths; /* by a pid and the string of a name */
};

/* For a record of a mapping, of its unloading, or of a symbol. */
void nettrace_universal_note(struct nettrace_universal *universal, const struct nettrace_kind *kind,
			     const struct nettrace_record *record, int64_t time_ns);
/* Comes between the last note and the first search. */
void nettrace_universal_finish(struct nettrace_universal *universal);
/* Sets what is known of the frame's name and module, and lowers `until_ns` as clr_code_find() does. In a mapped file,
 * the frame's address becomes its offset there. */
void nettrace_universal_find(const struct nettrace_universal *universal, int32_t pid, int64_t time_ns,
			     struct frame *frame, int64_t *until_ns);
void nettrace_universal_free(struct nettrace_universal *universal);

/* A compact index of what a binary's symbols and DWARF data have said of its addresses: functions, files, lines and
 * inlined calls. It is kept in the cache, and grows with each conversion that asks about a new address. One that asks
 * only about known addresses neither sorts the symbols nor opens the debug information.
 *
 * Indexing all of a large binary in advance would take longer than most conversions do. */
#pragma once

#include "base/intern.h"
#include "cache/cache.h"
#include "convert/resolve/symbolizers.h"

/* All zeroes is one that finds nothing and keeps nothing. */
struct name_index {
	struct cache_key key;
	struct bytes cached;
	/* The parts of that. */
	const struct indexed_place *items;
	size_t count;
	struct bytes data;
	/* What is to be added to those parts. */
	VECTOR(struct indexed_place) new_places;
	byte_vector new_data;
	MAP(uint32_t) new_texts; /* their positions */
};

/* The key must stand for all the files that names come from. */
void name_index_open(struct name_index *index, struct cache_key key);
/* The part of that which parses an entry. It borrows the bytes, which are aligned to 8, and leaves out a malformed one.
 */
void name_index_read(struct name_index *index, struct bytes entry);
/* The texts last as long as the index. */
bool name_index_find(const struct name_index *index, uint64_t offset, struct code_name *out);
void name_index_add(struct name_index *index, uint64_t offset, const struct code_name *name);
/* Puts it into the cache if it has grown, and frees it. */
void name_index_close(struct name_index *index);

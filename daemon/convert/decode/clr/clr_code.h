/* Where each process's managed methods lie. A trace may name a method only at its very end, so all are gathered in a
 * first pass. Times are by any one clock. All zeroes is an empty one. */
#pragma once

#include "convert/decode/clr/clr_events.h"
#include "convert/source/source.h"

/* One event's word on a method, or on a module, whose id then stands for its start. */
struct clr_sighting {
	uint64_t start, end;
	uint64_t reach; /* the greatest end up to here, in its process */
	uint64_t module_id;
	uint64_t file_offset; /* of a mapping */
	int64_t time_ns;
	int32_t pid;
	uint32_t name, module; /* ids of strings */
	uint32_t assembly;     /* a string, for a method whose module is only the memory that it lies in; or 0 */
	bool is_end;
};

typedef VECTOR(struct clr_sighting) clr_sightings;

struct clr_code {
	clr_sightings methods, modules;
	struct value_list values;
	byte_vector text;
};

/* Comes before any search of the list. */
void clr_sightings_sort(clr_sightings *list);
/* The last one up to a time that covers the address, or NULL. For `until_ns`, see clr_code_find(). */
const struct clr_sighting *clr_sightings_latest(const clr_sightings *list, int32_t pid, uint64_t address,
						int64_t time_ns, int64_t *until_ns);

void clr_code_add_module(struct clr_code *code, struct clr_sighting module);
void clr_code_add_method(struct clr_code *code, struct clr_sighting method);
/* Takes any event, and keeps what it says of a method or a module. */
void clr_code_note(struct clr_code *code, struct pool *pool, enum clr_role role, const struct layout *layout,
		   int32_t pid, int64_t time_ns, struct bytes payload);
/* Comes between the last note and the first search. */
void clr_code_finish(struct clr_code *code);
/* Sets the frame's name, "Namespace.Type.Method", and its module, the assembly's path, if a method lay at its address.
 * For a return address, give the byte before. Addresses are used again: `until_ns`, unless it is NULL, is lowered to
 * the time from which the answer may differ. */
bool clr_code_find(const struct clr_code *code, int32_t pid, int64_t time_ns, struct frame *frame, int64_t *until_ns);
/* The same search, which gives the method itself or NULL. */
const struct clr_sighting *clr_code_find_method(const struct clr_code *code, int32_t pid, uint64_t address,
						int64_t time_ns, int64_t *until_ns);
void clr_code_free(struct clr_code *code);

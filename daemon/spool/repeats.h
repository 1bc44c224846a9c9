/* Most events come from a stack that an earlier one had. A chunk stores each reduced stack once, and later records
 * refer to it. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "spool/record.h"

enum { REPEATS_SLOTS = 1 << 13 };

/* The stacks of the chunk that is being filled, by hash. A slot may be out of date, which the comparison finds. */
struct repeats {
	struct stack_reference slots[REPEATS_SLOTS];
};

/* Gives a record's user frames and all after them, wherever in the chunk's records they are. It fails for a record that
 * is malformed. */
bool repeats_find_stack(const uint8_t *chunk, struct bytes record, struct bytes *out);
/* Appends a record with this stack to a chunk's records. */
void repeats_append(struct repeats *repeats, byte_vector *chunk, const struct event_record *record, struct bytes stack);

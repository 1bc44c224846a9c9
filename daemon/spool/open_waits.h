/* A wait's record is made at its end, so an excerpt would lack the waits that are open at its own end. They are found
 * in the records that follow, and turned into notes that reach up to there. */
#pragma once

#include "spool/inventory.h"

/* Appends the notes, as the records of one chunk, for an excerpt that ends in this segment of the inventory. */
void open_waits_collect(const struct inventory *inventory, const struct listed_segment *segment, int64_t end_ns,
			byte_vector *out);

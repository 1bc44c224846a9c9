/* A session's marks, the breaks between its runs, and the times when it could not be written. */
#pragma once

#include "convert/source/source.h"
#include "spool/inventory.h"

void moments_read_marks(struct source *source, const struct segment_summary *summary, const struct chunk *chunk);
/* Tells of the outages that reach into the range, and leaves the description only those. */
void moments_add_outages(struct source *source);
/* Adds each break that reaches into the range as a pause, and says how long they were. Marks must have been read. */
void moments_add_breaks(struct source *source, const struct inventory *inventory);

/* All segments of a session, by their summaries. */
#pragma once

#include "spool/archive.h"
#include "spool/summary.h"

struct listed_segment {
	const char *name;
	uint32_t number;
	struct bytes content; /* the archive's */
	struct segment_summary summary;
};

/* All zeroes is an empty one. */
struct inventory {
	VECTOR(struct listed_segment) segments;
	struct timeline timeline;
};

/* A segment that does not say when it was written gets the end of the one before it. */
struct error *inventory_take(struct inventory *inventory, struct archive *archive);
/* Sets the counts, the size and the times in a description. */
void inventory_describe(const struct inventory *inventory, json_t *description);
/* Sets only the counts of what has rolled off. Those that the oldest segment does not tell stay as they are. */
void inventory_describe_expired(const struct inventory *inventory, json_t *description);
void inventory_free(struct inventory *inventory);

static inline bool segment_touches(const struct listed_segment *segment, const windows *list)
{
	return windows_touch(list, segment->summary.oldest_ns, segment->summary.end_ns);
}

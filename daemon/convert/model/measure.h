/* Where a view has one number for each stack: which events add up to it, and in what unit. */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/stream.h"

/* What tracectl's own profiles say about themselves, so that they read back as they were. */
#define PPROF_ROOTS_COMMENT "# The two frames at the root are the process and the thread"
#define PPROF_FOLDED_COMMENT "# Read from folded stacks"
#define PPROF_SEPARATE_COMMENT "# The sample types are those of the profile that was read"
/* Where there are too many events for each to have its own sample types: the rest's type, and the label that names
 * each.
 */
#define PPROF_POOL_NAME "other-events"
#define PPROF_POOL_LABEL "tracectl::event"

/* All zeroes includes nothing. */
struct measure {
	enum { MEASURE_NOTHING, MEASURE_ALL, MEASURE_LIKE_FIRST, MEASURE_ONE, MEASURE_WALL_CLOCK } kind;
	enum weight_kind weight; /* WEIGHT_NONE counts records */
	uint32_t first, second;	 /* schemas */
	uint8_t decimals;	 /* of its weights */
};

/* --weight decides, or else the first event that has records. These two warn of the events that they leave out. */
struct measure measure_choose(const struct stream *stream, struct diagnostics *diagnostics);
/* Nanoseconds where there are waits; else the number of all records. A profile with separate measures has its own. */
struct measure measure_of_waits(const struct stream *stream, struct diagnostics *diagnostics);
/* Time on a CPU and off it; nothing unless the selection has both. */
struct measure measure_wall_clock(const struct stream *stream);
bool measure_includes(const struct measure *measure, const struct stream *stream, uint32_t schema);
const char *measure_unit(const struct measure *measure);
const char *schema_weight_unit(const struct schema *schema);
/* Appends a sum of weights as the number that it stands for, such as 10.5. */
void text_append_weight(byte_vector *out, uint64_t weight, uint8_t decimals);

/* The sample types of a pprof file that was read, and the events that they became. They are kept so that the file can
 * be written again with the same names, units and totals. All zeroes is what any other source has. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

enum sample_type_role {
	SAMPLE_TYPE_COUNT,
	SAMPLE_TYPE_WEIGHT,
	/* tracectl's own files end with these sums of other types. They belong to no one event. */
	SAMPLE_TYPE_CALL_TIME,
	SAMPLE_TYPE_WALL_CLOCK,
};

struct sample_type {
	uint32_t name, unit; /* ids of strings */
	enum sample_type_role role;
	uint32_t schema; /* of a count or a weight */
	uint64_t factor; /* a weight is the file's value times this */
};

struct sample_types {
	VECTOR(struct sample_type) list; /* in the file's order */
	size_t default_index;
	uint32_t period_name, period_unit; /* ids of strings */
	int64_t period;
};

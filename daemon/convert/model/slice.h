/* A slice is a named span on a track, where it may lie inside another. Its event is derived, and comes when it ends.
 * The weight is the time that its children leave, and the stack is the names of it and of those around it. */
#pragma once

#include "convert/model/schema.h"

/* Ids count from 1, in the order of starting. */
enum slice_field {
	SLICE_NAME,
	SLICE_CATEGORY,
	SLICE_TRACK,
	SLICE_DEPTH,
	SLICE_ID,
	SLICE_PARENT_ID,
	SLICE_PARENT,
	SLICE_EXCLUSIVE_NS,
	SLICE_CPU_NS,
	SLICE_ARGUMENTS,
	SLICE_FIELD_COUNT,
};

static const struct {
	const char *name;
	enum value_kind kind;
} slice_fields[SLICE_FIELD_COUNT] __attribute__((unused)) = {
	{"name", VALUE_TEXT},	   {"category", VALUE_TEXT},	     {"track", VALUE_TEXT},
	{"depth", VALUE_UNSIGNED}, {"id", VALUE_UNSIGNED},	     {"parent_id", VALUE_UNSIGNED},
	{"parent", VALUE_TEXT},	   {"exclusive_ns", VALUE_UNSIGNED}, {"cpu_ns", VALUE_UNSIGNED},
	{"args", VALUE_JSON},
};

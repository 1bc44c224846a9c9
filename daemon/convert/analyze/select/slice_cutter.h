/* Cuts the weight of slices to the selected time. A slice weighs the time that its children leave, so what it has in
 * a window is its own part of the window less theirs. Children end, and so pass, before their parent. */
#pragma once

#include "convert/model/stream.h"

/* All zeroes is a new one. */
struct slice_cutter {
	MAP(uint64_t) children_ns; /* in the windows, by the id of their parent */
};

/* It must see every slice. Says whether any of this one is in a window. */
bool slice_cutter_take(struct slice_cutter *cutter, const windows *list, const struct schema *schema,
		       struct event *event);
void slice_cutter_free(struct slice_cutter *cutter);

/* --group-by: an event's group is the list of its values of the chosen fields. All zeroes groups nothing. */
#pragma once

#include "convert/analyze/select/operands.h"
#include "options/view.h"

struct grouping {
	VECTOR(struct operand) operands;
	id_vector names; /* of the operands, as strings */
	byte_vector text;
	VECTOR(struct group_label) labels;
};

/* Even after a failure, the grouping is to be freed. */
struct error *grouping_open(struct grouping *grouping, const struct stream *stream, const struct view *view);
/* For an event that has its task. A call's exit has the group of its enter. */
void grouping_set(struct grouping *grouping, const struct stream *stream, struct event *event);
void grouping_free(struct grouping *grouping);

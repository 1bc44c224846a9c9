/* --weight: a field's value takes the place of a record's own weight. Sums cannot be negative in a profile, so values
 * that are, like the results of failed calls, add nothing and are counted. All zeroes weighs nothing. */
#pragma once

#include "convert/analyze/select/operands.h"
#include "convert/model/diagnostics.h"

struct weighing {
	const char *name; /* of the field */
	struct operand operand;
	uint8_t decimals;
	uint64_t total;
	bool has_overflowed;
	uint64_t negative_count, missing_count, rounded_count, sampled_count;
};

/* Notes the field and its unit in the stream. With `replaces`, only the events that have the field stay selected, and
 * get that unit as their weight's. Even after a failure, the weighing is to be freed. */
struct error *weighing_open(struct weighing *weighing, struct stream *stream, const char *name, bool replaces);
/* Sets the event's field_weight, and says whether it has one. */
bool weighing_read(struct weighing *weighing, const struct stream *stream, struct event *event);
/* Tells of the records that added nothing, and fails if the sum has grown too large. */
struct error *weighing_finish(const struct weighing *weighing, struct diagnostics *diagnostics);
void weighing_free(struct weighing *weighing);

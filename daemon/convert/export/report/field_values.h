/* The values of a report's fields, each a line of text that rows refer to by its number. values.js reads them.
 *
 * A line is a letter for the kind, the value as it is shown, a tab and its meaning. Where the text that is shown
 * differs from the traced bytes, another tab and those bytes in hexadecimal follow, for the filter. */
#pragma once

#include "convert/export/report/blocks.h"
#include "convert/model/stream.h"

struct field_values {
	struct block_series lines;
	/* Only recent lines are remembered, so that memory stays small. An older one may so be written again. */
	struct intern_table recent;
	uint32_t first_recent;
	byte_vector line, meaning;
};

/* Both give the line's number. */
uint32_t field_values_add(struct field_values *values, const struct stream *stream, const struct event *event,
			  uint32_t field);
uint32_t field_values_add_text(struct field_values *values, struct bytes text);
void field_values_free(struct field_values *values);

/* A copy of an event's values, for a stage that holds the event back. Its payload cannot be kept for that: it is
 * borrowed, and may point into its importer. Unpacked, the values are a payload as value_list.h describes. */
#pragma once

#include "convert/model/stream.h"

typedef VECTOR(struct value) value_vector;

/* Appends a value of the event's field. A number comes with its meaning, and with `names_pointers` so does a pointer
 * with its variable. */
void packed_values_append(byte_vector *out, const struct stream *stream, const struct event *event,
			  const struct field *field, struct value value, bool names_pointers);
void packed_values_append_null(byte_vector *out);
/* Appends them all. They borrow their bytes. */
void packed_values_unpack(struct bytes packed, value_vector *out);
/* Makes a copy of a field one that is read from such a payload. */
struct field packed_field(struct field field);

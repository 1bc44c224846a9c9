/* Fields' values, and stacks, as text. */
#pragma once

#include "convert/model/stream.h"

/* In the style TEXT_JSON the result is JSON, and pointers and integers that a double cannot hold are strings. */
void value_append(byte_vector *out, struct value value, enum text_style style);
/* Says whether the value is a number. A long double holds any integer of 64 bits exactly. */
bool value_to_number(struct value value, long double *out);
void value_append_signed(byte_vector *out, int64_t number);
/* Appends, as raw bytes, what the value means: a constant's name, or the variable that a pointer points into. Says
 * whether there was anything. */
bool value_append_meaning(byte_vector *out, const struct stream *stream, const struct event *event,
			  const struct field *field, struct value value);
/* As tables show a length of time, such as 1.50 ms. */
void text_append_time(byte_vector *out, double time_ns);
/* The functions of a stack from the leaf on, with the separator between them. */
void value_append_stack(byte_vector *out, const struct stream *stream, uint32_t stack, const char *separator,
			enum text_style style);
/* In JSON that is being written: a comma unless this is the first item, and that with a member's name. */
void json_append_comma(byte_vector *out);
void json_append_key(byte_vector *out, const char *name);
/* The members of a JSON object, each after a comma: "duration_ns" and "clipped" where they apply, "fields", and
 * "decoded" and "meta" unless they would be empty. */
void event_append_json_members(byte_vector *out, const struct stream *stream, const struct event *event);
/* " name=value (meaning)" for each field, and for the duration, in a form that is safe on a terminal. */
void event_append_fields(byte_vector *out, const struct stream *stream, const struct event *event,
			 byte_vector *scratch);

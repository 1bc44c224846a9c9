/* A field's value as text. */
#pragma once

#include "convert/model/trace.h"

/* In the style TEXT_JSON the result is JSON, and pointers and integers that a double cannot hold are strings. */
void value_append(byte_vector *out, struct value value, enum text_style style);
void value_append_signed(byte_vector *out, int64_t number);
/* The functions of a stack from the leaf on, with the separator between them. */
void value_append_stack(byte_vector *out, const struct trace *trace, uint32_t stack, const char *separator,
			enum text_style style);

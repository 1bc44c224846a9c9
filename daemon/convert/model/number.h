/* A field's value as a number to compute with. Integers stay exact from -2^63 up to 2^64, and so do their sums. */
#pragma once

#include "convert/model/schema.h"

/* The kind is NUMBER_NONE for null, text, an array, a structure, and a real number that is not finite. */
struct number {
	enum number_kind { NUMBER_NONE, NUMBER_INTEGER, NUMBER_REAL } kind;
	__int128 integer;
	double real;
};

/* Reads a number in the form of JSON, with nothing around it. An integer may have up to 38 digits. */
struct number number_parse(struct bytes text);
/* As a table's cell. An integer past 64 bits becomes its digits. The value's bytes lie in `text`, which it replaces. */
struct value number_to_value(struct number number, byte_vector *text);
void text_append_integer(byte_vector *out, __int128 integer);

static inline struct number number_of_value(struct value value)
{
	switch (value.kind) {
	case VALUE_NULL:
	case VALUE_TEXT:
	case VALUE_ARRAY:
		return (struct number){NUMBER_NONE};
	case VALUE_JSON:
		return number_parse(value.bytes);
	case VALUE_SIGNED:
	case VALUE_BOOLEAN:
		return (struct number){NUMBER_INTEGER, (int64_t)value.number};
	default:
		return (struct number){NUMBER_INTEGER, value.number};
	}
}

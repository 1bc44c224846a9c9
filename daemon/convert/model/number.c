#include "convert/model/number.h"

#include "base/text.h"
#include "convert/model/value_list.h"

#include <math.h>

enum { INTEGER_DIGITS_MAX = 38, NUMBER_LENGTH_MAX = 63 };

struct number number_parse(struct bytes text)
{
	char copy[NUMBER_LENGTH_MAX + 1] = "", *end;

	if (!text.size || text.size > NUMBER_LENGTH_MAX)
		return (struct number){NUMBER_NONE};
	memcpy(copy, text.data, text.size);
	bool is_negative = *copy == '-';
	size_t digit_count = strspn(copy + is_negative, "0123456789");

	if (!digit_count || strspn(copy, "0123456789+-.eE") != text.size)
		return (struct number){NUMBER_NONE};
	if (is_negative + digit_count == text.size && digit_count <= INTEGER_DIGITS_MAX) {
		__int128 size = 0;

		for (const char *digit = copy + is_negative; *digit; digit++)
			size = size * 10 + (*digit - '0');
		return (struct number){NUMBER_INTEGER, is_negative ? -size : size};
	}
	double real = strtod(copy, &end);

	return (struct number){!*end && isfinite(real) ? NUMBER_REAL : NUMBER_NONE, .real = real};
}

void text_append_integer(byte_vector *out, __int128 integer)
{
	unsigned __int128 size = integer < 0 ? -(unsigned __int128)integer : (unsigned __int128)integer;
	char digits[INTEGER_DIGITS_MAX + 1], *end = digits + sizeof(digits), *first = end;

	do {
		*--first = (char)('0' + size % 10);
		size /= 10;
	} while (size);
	byte_vector_append(out, "-", integer < 0);
	byte_vector_append(out, first, end - first);
}

struct value number_to_value(struct number number, byte_vector *text)
{
	bool is_real = number.kind == NUMBER_REAL;

	if (number.kind == NUMBER_NONE)
		return (struct value){VALUE_NULL};
	if (!is_real && number.integer >= INT64_MIN && number.integer <= UINT64_MAX)
		return (struct value){number.integer < 0 ? VALUE_SIGNED : VALUE_UNSIGNED, (uint64_t)number.integer};
	text->count = 0;
	if (is_real)
		json_append_real(text, number.real, false);
	else
		text_append_integer(text, number.integer);
	return (struct value){is_real ? VALUE_JSON : VALUE_TEXT, .bytes = vector_bytes(text)};
}

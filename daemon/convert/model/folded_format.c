#include "convert/model/folded_format.h"

#include "convert/model/lines.h"

enum { NUMBER_SIZE_MAX = 64, EXPONENT_DIGITS_MAX = 3 };

#define DIGITS "0123456789"
/* Sums are signed 64-bit integers in the outputs. */
#define NUMBER_LIMIT 1e18L

static const struct folded_unit units[] = {
	{.weight = WEIGHT_DELAY_NS, .comment = "# The unit is nanoseconds.", .event = "wait"},
	{.weight = WEIGHT_CPU_NS, .comment = "# The unit is nanoseconds of CPU time.", .event = "cpu-sample"},
	{.weight = WEIGHT_BYTES, .comment = "# The unit is bytes.", .event = "memory"},
};

const struct folded_unit *folded_unit_of_weight(enum weight_kind weight)
{
	for (size_t index = 0; index < ARRAY_LENGTH(units); index++)
		if (units[index].weight == weight)
			return &units[index];
	return NULL;
}

const struct folded_unit *folded_unit_of_comment(struct bytes line)
{
	for (size_t index = 0; index < ARRAY_LENGTH(units); index++)
		if (bytes_equal(line, units[index].comment))
			return &units[index];
	return NULL;
}

/* strtold() alone would also take signs, "inf" and hexadecimal. */
static bool parse_number(const char *text, struct folded_number *out)
{
	size_t whole_digits = strspn(text, DIGITS);
	const char *fraction = text + whole_digits + (text[whole_digits] == '.');
	size_t fraction_digits = strspn(fraction, DIGITS);
	const char *end = fraction + fraction_digits;
	long exponent = 0;

	if (!whole_digits && !fraction_digits)
		return false;
	/* Most counts are whole, and strtold() is slow. */
	if (!text[whole_digits]) {
		*out = (struct folded_number){.value = strtoull(text, NULL, 10)};
		return out->value < NUMBER_LIMIT;
	}
	if (*end == 'e' || *end == 'E') {
		const char *digits = end + 1 + (end[1] == '+' || end[1] == '-');
		size_t count = strspn(digits, DIGITS);

		if (!count || count > EXPONENT_DIGITS_MAX)
			return false;
		exponent = strtol(end + 1, NULL, 10);
		end = digits + count;
	}
	if (*end)
		return false;
	while (fraction_digits && fraction[fraction_digits - 1] == '0')
		fraction_digits--;
	out->value = strtold(text, NULL);
	out->decimals = (int)MAX(0, (long)fraction_digits - exponent);
	return out->value < NUMBER_LIMIT;
}

bool folded_take_number(struct bytes *line, struct folded_number *out)
{
	char text[NUMBER_SIZE_MAX + 1] = {0};
	size_t start = line->size;

	while (start && !is_blank(line->data[start - 1]))
		start--;
	if (start == line->size || line->size - start > NUMBER_SIZE_MAX)
		return false;
	memcpy(text, line->data + start, line->size - start);
	if (!parse_number(text, out))
		return false;
	*line = bytes_trim((struct bytes){line->data, start});
	return true;
}

#include "convert/analyze/hist/labels.h"

#include "base/text.h"

#include <float.h>
#include <math.h>

enum { TIME_DECIMALS = 2, REAL_DIGITS = 4 };

static char *label_integer(__int128 integer)
{
	AUTO_VECTOR byte_vector digits = {0};
	byte_vector label = {0};
	size_t first = integer < 0;

	text_append_integer(&digits, integer);
	for (size_t index = 0; index < digits.count; index++) {
		byte_vector_append(&label, ",", index > first && (digits.count - index) % 3 == 0);
		vector_push(&label, digits.items[index]);
	}
	return text_terminate(&label);
}

/* How many digits there are from the unit's down to the step's. */
static int count_places(exact_value unit, exact_value step)
{
	return step > 0 ? (int)floorl(log10l(unit)) - (int)floorl(log10l(step)) : 0;
}

static char *label_time(struct label_style style, exact_value time_ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	exact_value unit_ns = 1;
	size_t unit = 0;

	for (; fabsl(time_ns) >= 1000 * unit_ns && unit + 1 < ARRAY_LENGTH(units); unit++)
		unit_ns *= 1000;
	int decimals = unit || time_ns != floorl(time_ns) ? MAX(TIME_DECIMALS, count_places(unit_ns, style.step)) : 0;

	return string_format("%.*Lf %s", decimals, time_ns / unit_ns, units[unit]);
}

char *label_value(struct label_style style, exact_value value)
{
	struct number number = number_of_exact(value);

	if (style.is_time)
		return label_time(style, value);
	if (number.kind == NUMBER_INTEGER)
		return label_integer(number.integer);
	int digits = MAX(REAL_DIGITS, count_places(fabsl(value), style.step > 0 ? MIN(style.step, 1) : 1) + 2);

	return string_format("%.*Lg", MIN(digits, DBL_DIG), value);
}

char *label_bound(struct label_style style, exact_value bound)
{
	static const char prefixes[] = "KMGTPE";

	if (style.is_time || style.step > 0 || fabsl(bound) < 1024)
		return label_value(style, bound);
	int power = ilogbl(bound) / 10;

	if (power > (int)strlen(prefixes))
		return string_format("%.*Lg", REAL_DIGITS, bound);
	return string_format("%.0Lf%c", ldexpl(bound, -10 * power), prefixes[power - 1]);
}

char *label_sum(struct label_style style, struct number sum)
{
	style.step = 0;
	if (sum.kind == NUMBER_REAL)
		return label_value(style, sum.real);
	return style.is_time ? label_time(style, (exact_value)sum.integer) : label_integer(sum.integer);
}

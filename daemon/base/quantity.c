#include "base/quantity.h"

#include "base/clock.h"
#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

struct unit {
	const char *spellings; /* each between bars */
	uint64_t factor;
};

static const struct unit time_units[] = {
	{"|ns|nsec|", 1},
	{"|us|usec|", 1000},
	{"|ms|msec|", NS_PER_MS},
	{"||s|sec|secs|second|seconds|", NS_PER_SECOND},
	{"|m|min|mins|minute|minutes|", 60 * NS_PER_SECOND},
	{"|h|hr|hour|hours|", 3600 * NS_PER_SECOND},
	{"|d|day|days|", 86400 * NS_PER_SECOND},
	{"|w|week|weeks|", 86400 * NS_PER_SECOND * 7},
	{NULL, 0},
};

static const struct unit size_units[] = {
	{"||b|byte|bytes|", 1},	    {"|k|kb|kib|", 1ULL << 10}, {"|m|mb|mib|", 1ULL << 20},
	{"|g|gb|gib|", 1ULL << 30}, {"|t|tb|tib|", 1ULL << 40}, {NULL, 0},
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* One number and its unit. A number without a unit must end the text: "1 30s" is ambiguous. */
static bool parse_term(const char **text, const struct unit *units, long double *sum)
{
	size_t digits = strspn(*text, "0123456789.");
	AUTO_FREE char *number = memory_copy(*text, digits);
	const char *name = skip_blanks(*text + digits);
	char *end;
	long double value = strtold(number, &end);
	int letters = 0;

	while (isalpha((unsigned char)name[letters]))
		letters++;
	*text = skip_blanks(name + letters);
	if (!digits || *end || (!letters && **text))
		return false;
	AUTO_FREE char *spelling = string_format("|%.*s|", letters, name);

	for (; units->spellings; units++) {
		if (strcasestr(units->spellings, spelling)) {
			*sum += value * units->factor;
			return *sum < (long double)INT64_MAX;
		}
	}
	return false;
}

struct error *duration_parse(const char *text, uint64_t *out_ns)
{
	const char *next = skip_blanks(text);
	long double sum = 0;

	do {
		if (!parse_term(&next, time_units, &sum))
			return error_usage("'%s' is not a duration; write it like 250ms, 1.5s, 1h 30min or 7d", text);
	} while (*next);
	*out_ns = (uint64_t)(sum + 0.5L);
	return NULL;
}

struct error *size_parse(const char *text, uint64_t *out_bytes)
{
	const char *next = skip_blanks(text);
	long double sum = 0;

	if (!parse_term(&next, size_units, &sum) || *next)
		return error_usage("'%s' is not a size; write it like 4096, 64K or 512MiB", text);
	*out_bytes = (uint64_t)sum;
	return NULL;
}

struct error *integer_parse(const char *text, int64_t minimum, int64_t maximum, int64_t *out)
{
	char *end;

	errno = 0;
	*out = strtoll(text, &end, 10);
	if (end == text || *skip_blanks(end) || errno || *out < minimum || *out > maximum)
		return error_usage("'%s' is not a whole number from %" PRId64 " to %" PRId64, text, minimum, maximum);
	return NULL;
}

struct short_text count_text(uint64_t count)
{
	struct short_text result = {0};
	char digits[24], *out = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int index = 0; index < length; index++) {
		if (index && (length - index) % 3 == 0)
			*out++ = ',';
		*out++ = digits[index];
	}
	return result;
}

struct short_text size_text(uint64_t bytes)
{
	static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB"};
	struct short_text result;
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 1024 && unit + 1 < ARRAY_LENGTH(names); unit++)
		value /= 1024;
	snprintf(result.text, sizeof(result.text), "%.*f %s", unit > 0, value, names[unit]);
	return result;
}

struct short_text duration_text(uint64_t duration_ns)
{
	struct short_text result;
	uint64_t seconds = duration_ns / NS_PER_SECOND;

	if (seconds >= 3600)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 "h %dmin", seconds / 3600,
			 (int)(seconds / 60 % 60));
	else if (seconds >= 60)
		snprintf(result.text, sizeof(result.text), "%dmin %ds", (int)(seconds / 60), (int)(seconds % 60));
	else
		snprintf(result.text, sizeof(result.text), "%.3fs", (double)duration_ns / NS_PER_SECOND);
	return result;
}

struct short_text local_time_text(int64_t unix_ns)
{
	struct short_text result;
	struct tm parts;

	strftime(result.text, sizeof(result.text), "%Y-%m-%d %H:%M:%S",
		 localtime_r(&(time_t){unix_ns / NS_PER_SECOND}, &parts));
	return result;
}

struct short_text date_text(int64_t unix_ns)
{
	struct short_text result;
	time_t seconds = unix_ns / NS_PER_SECOND;
	struct tm parts;
	size_t length = strftime(result.text, sizeof(result.text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));

	snprintf(result.text + length, sizeof(result.text) - length, ".%06dZ",
		 abs((int)(unix_ns % NS_PER_SECOND / 1000)));
	return result;
}

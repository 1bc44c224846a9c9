#include "client/view_options.h"

#include "base/clock.h"
#include "base/quantity.h"

#include <ctype.h>

/* Nanoseconds since 1970 end in 2262. */
enum { YEAR_MAX = 2261 };

struct moment {
	struct tm parts;
	int64_t fraction_ns;
	bool has_zone, has_day;
};

static const char *read_first(const char *text, const char *const *formats, struct tm *parts)
{
	for (; *formats; formats++) {
		struct tm read = *parts;
		const char *rest = strptime(text, *formats, &read);

		if (rest) {
			*parts = read;
			return rest;
		}
	}
	return NULL;
}

#define READ_FIRST(text, parts, ...) read_first(text, (const char *const[]){__VA_ARGS__, NULL}, parts)

static const char *read_day(const char *text, struct moment *out)
{
	/* strptime() would take "0312" for a year and "26-12-25" for a date. */
	size_t digits = strspn(text, "0123456789");
	const char *rest = digits == 4 || digits == 8 ? READ_FIRST(text, &out->parts, "%Y-%m-%d", "%Y%m%d") : NULL;

	if (!rest && (rest = READ_FIRST(text, &out->parts, "YESTERDAY", "TODAY"))) {
		out->parts.tm_mday -= *text == 'Y';
		timegm(&out->parts);
	}
	out->has_day = rest;
	return rest ? rest + (*rest == 'T') : text;
}

/* The text is in upper case, and the moment starts as today's midnight. */
static bool read_moment(const char *text, struct moment *out)
{
	const char *day_end = read_day(text, out);
	const char *rest = READ_FIRST(day_end, &out->parts, " %H:%M:%S", " %H:%M");

	if (!rest && out->has_day)
		rest = READ_FIRST(day_end, &out->parts, "%H%M%S", "%H%M", "");
	if (!rest)
		return false;
	if (*rest == '.' || *rest == ',')
		for (int64_t unit_ns = NS_PER_SECOND / 10; isdigit((unsigned char)*++rest); unit_ns /= 10)
			out->fraction_ns += (*rest - '0') * unit_ns;
	out->parts.tm_gmtoff = 0;
	const char *zone_end = READ_FIRST(rest, &out->parts, " %z", " UTC");
	struct tm checked = out->parts;

	out->has_zone = zone_end;
	rest = zone_end ?: rest;
	checked.tm_sec = 0;
	timegm(&checked);
	return !rest[strspn(rest, " \t\r\n")] && checked.tm_mday == out->parts.tm_mday && checked.tm_year >= 70 &&
	       checked.tm_year + 1900 <= YEAR_MAX;
}

static int64_t unix_ns_of(struct moment moment, int days_later)
{
	long zone_seconds = moment.parts.tm_gmtoff;

	moment.parts.tm_mday += days_later;
	moment.parts.tm_isdst = -1;
	return (moment.has_zone ? timegm(&moment.parts) - zone_seconds : mktime(&moment.parts)) * NS_PER_SECOND +
	       moment.fraction_ns;
}

/* A time without a day is the first after `after_ns`, or if that is 0, the last that has been. */
static struct error *parse_wall_time(const char *text, int64_t now_ns, int64_t after_ns, int64_t *out_ns)
{
	AUTO_FREE char *upper = string_copy(text);
	struct moment moment = {0};
	int days = after_ns ? -1 : 1;

	for (char *next = upper; *next; next++)
		*next = (char)toupper((unsigned char)*next);
	localtime_r(&(time_t){(after_ns && isdigit((unsigned char)*text) ? after_ns : now_ns) / NS_PER_SECOND},
		    &moment.parts);
	moment.parts.tm_hour = moment.parts.tm_min = moment.parts.tm_sec = 0;
	if (!read_moment(upper, &moment))
		return error_usage(
			"'%s' is not a time; write it like 2026-03-01T03:12:30, 03:12, yesterday 03:12 or -2h", text);
	while (!moment.has_day && (after_ns ? unix_ns_of(moment, days) <= after_ns : unix_ns_of(moment, days) > now_ns))
		days += after_ns ? 1 : -1;
	*out_ns = unix_ns_of(moment, moment.has_day ? 0 : days);
	return NULL;
}

static struct error *parse_when(const char *name, const char *text, int64_t now_ns, int64_t after_ns, json_t *out,
				int64_t *unix_ns)
{
	text += strspn(text, " \t");
	const char *ago = strcasestr(text, " ago");
	bool is_now = !strcasecmp(text, "now"), is_relative = *text == '-' || ago || is_now;
	AUTO_FREE char *key = string_format("%s_%s_ns", name, is_relative ? "ago" : "unix");
	AUTO_FREE char *length =
		ago ? memory_copy(text, ago - text) : string_copy(is_now ? "0" : text + (*text == '-'));
	uint64_t ago_ns = 0;

	TRY_WRAP(is_relative ? duration_parse(length, &ago_ns) : parse_wall_time(text, now_ns, after_ns, unix_ns),
		 "--%s", name);
	if (is_relative)
		*unix_ns = now_ns - (int64_t)ago_ns;
	json_set_integer(out, key, is_relative ? (int64_t)ago_ns : *unix_ns);
	return NULL;
}

struct error *view_options_parse(const struct invocation *invocation, json_t **out)
{
	const char *since = invocation_value(invocation, "--since"), *until = invocation_value(invocation, "--until");
	int64_t now_ns = clock_read_ns(CLOCK_REALTIME), since_ns = 0, until_ns = INT64_MAX;
	json_t *view = *out = json_object();

	if (invocation_value(invocation, "--last") && (since || until))
		return error_usage("--last counts back from the end; leave it out, or --since and --until");
	TRY(invocation_to_parameters(invocation, OWNER_VIEW, view));
	if (json_object_get(view, "end_ns") && json_get_integer(view, "end_ns") <= json_get_integer(view, "start_ns"))
		return error_usage("--time-end must be later than --time-start");
	if (since)
		TRY(parse_when("since", since, now_ns, 0, view, &since_ns));
	if (until)
		TRY(parse_when("until", until, now_ns, since_ns, view, &until_ns));
	return since && until_ns <= since_ns ? error_usage("--until must be later than --since") : NULL;
}

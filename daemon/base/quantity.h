/* Durations, sizes, counts and dates, as people type and read them. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* "90", "1.5s", "250 ms", "1h 30min". A bare number is seconds. */
struct error *duration_parse(const char *text, uint64_t *out_ns);
/* "4096", "512M", "1.5 GiB". Every unit is a power of 1024. */
struct error *size_parse(const char *text, uint64_t *out_bytes);
struct error *integer_parse(const char *text, int64_t minimum, int64_t maximum, int64_t *out);

/* Returned by value, so that `count_text(n).text` can be an argument. */
struct short_text {
	char text[48];
};

struct short_text count_text(uint64_t count);
struct short_text size_text(uint64_t bytes);
struct short_text duration_text(uint64_t duration_ns);
/* RFC 3339, in UTC. */
struct short_text date_text(int64_t unix_ns);
/* To the second, as --since reads it. */
struct short_text local_time_text(int64_t unix_ns);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Turns the times that logs write into nanoseconds. A time without a zone is taken as UTC. */
#pragma once

#include "base/clock.h"
#include "base/cursor.h"

/* Threads write a little out of order. A longer step back means that the clock was set. */
#define LOG_DISORDER_MAX_NS NS_PER_SECOND

/* Times can be compared only within one of these. The first says the most. */
enum log_clock { LOG_CLOCK_DATED, LOG_CLOCK_YEARLESS, LOG_CLOCK_BOOT, LOG_CLOCK_NONE, LOG_CLOCK_COUNT };

/* The numbers in a line, which may not be a real time. */
struct written_time {
	bool has_year, has_day;
	bool is_in_seconds; /* since the boot, or since 1970 */
	int64_t year, month, day, hour, minute, second, fraction_ns, zone_minutes;
};

/* What the times of one file's earlier entries say about the next. All zeroes is the file's start. */
struct time_reader {
	bool has_yearless, has_leap_day;
	int64_t year_start_ns, last_in_year_ns;
};

enum log_clock written_time_clock(const struct written_time *time);
/* False for a time such as the 30th of February, or one outside the years 1969 to 2100. */
bool written_time_is_valid(const struct written_time *time);
/* The time must be valid. Gives it by its own clock. */
int64_t time_reader_read(struct time_reader *reader, const struct written_time *time);

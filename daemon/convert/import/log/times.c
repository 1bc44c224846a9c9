#include "convert/import/log/times.h"

#include "convert/source/recording.h"

#define DAY_NS (24 * 3600 * NS_PER_SECOND)

/* A time without a year is first read in this leap year, which has every day that there can be. */
enum { LEAP_YEAR = 1972, DAYS_TO_LEAP_YEAR = 730, DAYS_PER_YEAR = 365 };
enum { YEAR_MIN = 1969, YEAR_MAX = 2100 };
/* No machine has been up for 31 years, so more seconds than the first count from 1970. */
#define UPTIME_MAX_SECONDS 1000000000LL
#define UNIX_TIME_MAX_SECONDS 4133980800LL

enum log_clock written_time_clock(const struct written_time *time)
{
	if (time->is_in_seconds)
		return time->second < UPTIME_MAX_SECONDS ? LOG_CLOCK_BOOT : LOG_CLOCK_DATED;
	if (time->has_year)
		return LOG_CLOCK_DATED;
	return time->has_day ? LOG_CLOCK_YEARLESS : LOG_CLOCK_NONE;
}

/* Says whether the calendar has that day. */
static bool find_midnight(const struct written_time *time, int64_t *out_seconds)
{
	struct tm parts = {.tm_year = (int)(time->has_year ? time->year : LEAP_YEAR) - 1900,
			   .tm_mon = (int)time->month - 1,
			   .tm_mday = (int)time->day};

	*out_seconds = timegm(&parts);
	return parts.tm_mon == time->month - 1 && parts.tm_mday == time->day;
}

bool written_time_is_valid(const struct written_time *time)
{
	if (!time->has_day)
		return time->second < UNIX_TIME_MAX_SECONDS;
	if (time->has_year && (time->year < YEAR_MIN || time->year > YEAR_MAX))
		return false;
	return time->hour < 24 && time->minute < 60 && time->second <= 60 && find_midnight(time, &(int64_t){0});
}

static int64_t written_time_ns(const struct written_time *time)
{
	int64_t seconds = 0;

	if (time->has_day)
		find_midnight(time, &seconds);
	seconds += (time->hour * 60 + time->minute - time->zone_minutes) * 60 + time->second;
	return seconds * NS_PER_SECOND + time->fraction_ns;
}

/* A step back of more than half a year is a new year. A year has a leap day only if the log shows one. */
static int64_t place_in_year(struct time_reader *reader, const struct written_time *time)
{
	int64_t in_year_ns = written_time_ns(time) - DAYS_TO_LEAP_YEAR * DAY_NS;
	int64_t step_ns = reader->has_yearless ? in_year_ns - reader->last_in_year_ns : 0;

	/* An entry of the old year's last day has come after the first of the new. */
	if (step_ns > DAYS_PER_YEAR * DAY_NS)
		return reader->year_start_ns + in_year_ns - (DAYS_PER_YEAR + 1) * DAY_NS;
	if (step_ns < -DAYS_PER_YEAR / 2 * DAY_NS) {
		reader->year_start_ns =
			recording_clamp_time(reader->year_start_ns + (DAYS_PER_YEAR + reader->has_leap_day) * DAY_NS);
		reader->has_leap_day = false;
	}
	reader->has_yearless = true;
	reader->has_leap_day |= time->month == 2 && time->day == 29;
	reader->last_in_year_ns = in_year_ns;
	return reader->year_start_ns + in_year_ns - (time->month > 2 && !reader->has_leap_day ? DAY_NS : 0);
}

int64_t time_reader_read(struct time_reader *reader, const struct written_time *time)
{
	return written_time_clock(time) == LOG_CLOCK_YEARLESS ? place_in_year(reader, time) : written_time_ns(time);
}

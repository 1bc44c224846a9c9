/* A source's own time, which counts from its start and never goes back, and how that relates to the wall clock. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

struct window {
	int64_t start_ns, end_ns; /* the end is not included */
};

/* In order, and apart. */
typedef VECTOR(struct window) windows;

/* From its start to the next one's, the wall clock read the source's time plus the offset. */
struct clock_piece {
	int64_t start_ns, offset_ns;
};

typedef VECTOR(struct clock_piece) clock_pieces;

struct timeline {
	clock_pieces clocks;
	struct window kept; /* the part that there still is */
	bool is_live;	    /* that part ends now */
};

#define TIME_UNSET INT64_MIN

/* What --since, --until and --last ask for. Any member may be TIME_UNSET. */
struct time_request {
	int64_t since_unix_ns, until_unix_ns, since_ago_ns, until_ago_ns; /* by the wall clock */
	int64_t since_ns, until_ns, last_ns;				  /* by the source's own */
};

#define TIME_REQUEST_NONE \
	((struct time_request){TIME_UNSET, TIME_UNSET, TIME_UNSET, TIME_UNSET, TIME_UNSET, TIME_UNSET, TIME_UNSET})

/* A request, and the stretches of a source's own time that it comes to. */
struct time_range {
	struct time_request request;
	windows windows;
	bool is_resolved;
};

/* Adds a piece only if the clock was set, or the machine slept. */
void clock_pieces_add(clock_pieces *clocks, struct clock_piece piece);
int64_t clock_pieces_unix_ns(const clock_pieces *clocks, int64_t time_ns);

bool time_request_is_set(struct time_request request);
/* Does nothing the second time, so that all readings of a growing source agree. A clock that was set back has shown
 * some times twice, and both count. */
void time_range_resolve(struct time_range *range, const struct timeline *timeline);
/* An error that says what there is, unless the windows reach into it. */
struct error *time_range_check(const struct time_range *range, const struct timeline *timeline);

static inline void time_range_free(struct time_range *range)
{
	vector_free(&range->windows);
}

/* Adds what two windows have in common, if anything. */
void windows_add_overlap(windows *out, struct window first, struct window second);
/* Both times are included. */
static inline bool windows_touch(const windows *list, int64_t first_ns, int64_t last_ns)
{
	size_t count = vector_count_up_to(list, start_ns, last_ns);

	return count && list->items[count - 1].end_ns > first_ns;
}

/* How much of a stretch of time lies in the windows. */
uint64_t windows_overlap(const windows *list, int64_t start_ns, uint64_t duration_ns);

static inline int64_t saturated_sum(int64_t a, int64_t b)
{
	int64_t sum;

	return !__builtin_add_overflow(a, b, &sum) ? sum : b > 0 ? INT64_MAX : INT64_MIN;
}

static inline int64_t saturated_difference(int64_t a, int64_t b)
{
	int64_t difference;

	return !__builtin_sub_overflow(a, b, &difference) ? difference : b < 0 ? INT64_MAX : INT64_MIN;
}

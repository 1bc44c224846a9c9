#include "base/timeline.h"
#include "base/text.h"

#include "base/clock.h"
#include "unit.h"

#define S NS_PER_SECOND

/* The wall clock showed 1000 s at the start, was set back by 30 s after 100 s, and forward by 500 s after 200 s. */
static struct timeline stepped_timeline(void)
{
	struct timeline timeline = {.kept = {0, 300 * S}};

	clock_pieces_add(&timeline.clocks, (struct clock_piece){0, 1000 * S});
	clock_pieces_add(&timeline.clocks, (struct clock_piece){50 * S, 1000 * S + 1000});
	clock_pieces_add(&timeline.clocks, (struct clock_piece){100 * S, 970 * S});
	clock_pieces_add(&timeline.clocks, (struct clock_piece){200 * S, 1470 * S});
	return timeline;
}

static void check(int64_t since_s, int64_t until_s, const char *expected)
{
	CLEANUP(time_range_free) struct time_range range = {TIME_REQUEST_NONE};
	struct timeline timeline = stepped_timeline();
	AUTO_VECTOR byte_vector text = {0};

	range.request.since_unix_ns = since_s * S;
	range.request.until_unix_ns = until_s * S;
	time_range_resolve(&range, &timeline);
	vector_for_each(window, &range.windows)
		text_append_format(&text, "%lld-%lld ", window->start_ns / S, window->end_ns / S);
	assert_string_equal(text_terminate(&text), expected);
	vector_free(&timeline.clocks);
}

static void a_time_is_found_on_either_side_of_a_step(void **state)
{
	check(1010, 1020, "10-20 ");
	check(1150, 1160, "180-190 ");
	check(1700, 1710, "230-240 ");
	check(1160, 1680, "190-210 ");
}

static void a_time_that_was_shown_twice_is_found_twice(void **state)
{
	check(1080, 1090, "80-90 110-120 ");
}

static void a_time_that_was_skipped_is_not_found(void **state)
{
	check(1300, 1400, "");
}

static void last_is_not_moved_by_steps(void **state)
{
	CLEANUP(time_range_free) struct time_range range = {TIME_REQUEST_NONE};
	struct timeline timeline = stepped_timeline();

	range.request.last_ns = 250 * S;
	time_range_resolve(&range, &timeline);
	assert_int_equal(range.windows.count, 1);
	assert_int_equal(range.windows.items[0].start_ns, 50 * S);
	vector_free(&timeline.clocks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_time_is_found_on_either_side_of_a_step),
		cmocka_unit_test(a_time_that_was_shown_twice_is_found_twice),
		cmocka_unit_test(a_time_that_was_skipped_is_not_found),
		cmocka_unit_test(last_is_not_moved_by_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

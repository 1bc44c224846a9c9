#include "convert/source/sorter.h"
#include "unit.h"

struct received {
	int64_t time_ns;
	uint64_t order, count;
};

static struct error *expect_order(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	struct received *last = context;
	uint64_t order = batch->tag << 32 | item->offset;

	assert_true(item->time_ns > last->time_ns || (item->time_ns == last->time_ns && order > last->order));
	*last = (struct received){item->time_ns, order, last->count + 1};
	return NULL;
}

static struct error *count(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	++*(int *)context;
	return NULL;
}

static void records_come_out_in_order_and_ties_as_they_went_in(void **state)
{
	struct received last = {INT64_MIN};
	struct sorter sorter = {0};
	uint64_t seed = 7, total = 0;

	for (int64_t round = 0; round < 200; round++) {
		struct sorter_batch *batch = NEW(struct sorter_batch);

		batch->tag = round;
		for (uint32_t index = 0, size = next_random(&seed, 50); index < size; index++, total++)
			vector_push(&batch->items, {round * 10 - 100 + next_random(&seed, 40), index});
		sorter_add(&sorter, batch);
		assert_succeeds(sorter_release(&sorter, round * 10 - 90, expect_order, &last));
		assert_true(total - last.count < 200);
	}
	assert_succeeds(sorter_release(&sorter, INT64_MAX, expect_order, &last));
	assert_int_equal(last.count, total);
	assert_int_equal(sorter.late_count, 0);
	sorter_free(&sorter);
}

static void a_record_from_before_the_watermark_is_kept_and_counted(void **state)
{
	struct sorter sorter = {0};
	int received = 0;

	for (int64_t time_ns = 20; time_ns > 0; time_ns -= 10) {
		struct sorter_batch *batch = NEW(struct sorter_batch);

		vector_push(&batch->items, {time_ns, 0});
		sorter_add(&sorter, batch);
		assert_succeeds(sorter_release(&sorter, 30, count, &received));
	}
	assert_int_equal(received, 2);
	assert_int_equal(sorter.late_count, 1);
	sorter_free(&sorter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_out_in_order_and_ties_as_they_went_in),
		cmocka_unit_test(a_record_from_before_the_watermark_is_kept_and_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

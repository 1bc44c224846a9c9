#include "base/memory.h"
#include "convert/source/read_ahead.h"
#include "unit.h"

enum { PIECE_COUNT = 2000 };

struct slot {
	uint64_t number, sum;
	char *buffer; /* which the sanitizer misses if a slot is not freed */
};

static bool fill(void *context, void *place)
{
	uint64_t *next = context;

	((struct slot *)place)->number = *next;
	return (*next)++ < PIECE_COUNT;
}

/* Pieces take very different times, so that later ones are often done first. */
static void add_up(void *place)
{
	struct slot *slot = place;
	volatile uint64_t sum = 0;

	for (uint64_t term = 1; term <= slot->number * (slot->number % 7); term++)
		sum += term;
	slot->sum = sum;
	slot->buffer = slot->buffer ?: string_copy("buffer");
}

static void free_slot(void *place)
{
	free(((struct slot *)place)->buffer);
}

static const struct read_ahead_methods methods = {
	.slot_size = sizeof(struct slot), .fill = fill, .prepare = add_up, .free = free_slot};

static void pieces_come_out_prepared_and_in_order_for_any_number_of_workers(void **state)
{
	for (size_t worker_count = 0; worker_count <= 5; worker_count++) {
		uint64_t next = 0, count = 0;
		struct read_ahead ahead = {.methods = &methods, .context = &next};

		workers_start(worker_count);
		assert_int_equal(workers_count(), worker_count);
		for (const struct slot *slot; (slot = read_ahead_next(&ahead)); count++) {
			uint64_t last_term = count * (count % 7);

			assert_int_equal(slot->number, count);
			assert_int_equal(slot->sum, last_term * (last_term + 1) / 2);
		}
		assert_int_equal(count, PIECE_COUNT);
		read_ahead_free(&ahead);
		workers_stop();
	}
}

static void a_reader_that_stops_early_has_read_only_a_little_ahead(void **state)
{
	uint64_t next = 1000;
	struct read_ahead ahead = {.methods = &methods, .context = &next};

	workers_start(3);
	assert_int_equal(((const struct slot *)read_ahead_next(&ahead))->number, 1000);
	read_ahead_free(&ahead);
	assert_in_range(next, 1002, 1020);
	workers_stop();
}

static void set_flag(void *flag)
{
	*(bool *)flag = true;
}

static void work_that_is_cancelled_before_it_starts_never_runs(void **state)
{
	bool has_first_run = false, has_second_run = false;
	struct work first, second;

	work_begin(&first, set_flag, &has_first_run);
	work_begin(&second, set_flag, &has_second_run);
	work_cancel(&first);
	work_finish(&second);
	work_finish(&first);
	assert_false(has_first_run);
	assert_true(has_second_run);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pieces_come_out_prepared_and_in_order_for_any_number_of_workers),
		cmocka_unit_test(a_reader_that_stops_early_has_read_only_a_little_ahead),
		cmocka_unit_test(work_that_is_cancelled_before_it_starts_never_runs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

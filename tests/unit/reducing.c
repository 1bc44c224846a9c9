#include "base/processor/processor.h"
#include "base/sparse_words.h"
#include "capture/stacks/reducer.h"
#include "spool/repeats.h"
#include "unit.h"

enum { WORDS_MAX = 700, ROUNDS = 300 };

#define STACK_START 0x7ffd00001000ULL

static const struct range CODE[] = {{0x400000, 0x480000},
				    {0x555555554000, 0x555555558000},
				    {0x7f0000000000, 0x7f0000100000},
				    {0x7f0000200000, 0x7f0000201000},
				    {0x7ffd00400000, 0x7ffd00402000}};

/* Most lie within a few bytes of where code or the stack starts or ends. */
static uint64_t random_word(uint64_t *seed, size_t word_count)
{
	const struct range *code = &CODE[next_random(seed, ARRAY_LENGTH(CODE))];
	uint64_t places[] = {code->start, code->end, STACK_START, STACK_START + word_count * 8, 0x7f0000180000, 0};

	return places[next_random(seed, ARRAY_LENGTH(places))] + next_random(seed, 5) - 2;
}

static bool is_needed(uint64_t word, size_t word_count)
{
	for (size_t index = 0; index < ARRAY_LENGTH(CODE); index++)
		if (word >= CODE[index].start && word <= CODE[index].end)
			return true;
	return word >= STACK_START && word <= STACK_START + word_count * 8;
}

static void the_scan_finds_what_a_plain_loop_does(void **state)
{
	uint64_t seed = 1, words[SCAN_WORDS_MAX];
	struct word_scan scan = {
		.mask = UINT64_MAX >> 1, .starts = {0, 100, 1ULL << 62, 5}, .sizes = {3, 50, 1ULL << 62, 0}};

	for (int round = 0; round < ROUNDS; round++) {
		size_t count = next_random(&seed, SCAN_WORDS_MAX + 1);
		uint64_t expected = 0;

		for (size_t index = 0; index < count; index++) {
			uint64_t low = next_random(&seed, 160), top = next_random(&seed, 4);

			words[index] = top << 62 | low;
			expected |= (uint64_t)(top % 2 || low < 3 || (low >= 100 && low < 150)) << index;
		}
		assert_int_equal(word_scan_find(&scan, words, count), expected);
	}
}

static void a_reduced_copy_has_the_addresses_of_code_and_of_itself_and_no_other_word(void **state)
{
	const struct processor *processor = &PROCESSOR_NATIVE;
	CLEANUP(reducer_free) struct reducer reducer = {0};
	AUTO_VECTOR range_map mappings = {0};
	uint64_t seed = 2;
	struct {
		struct event_record header;
		uint64_t leaf, mask, frame_pointer, stack_pointer, program_counter, words[WORDS_MAX];
	} record = {.header = {.pid = 1, .flags = RECORD_HAS_REGISTERS, .user_frame_count = 1},
		    .leaf = CODE->start,
		    .mask = 1ULL << processor->frame_pointer | 1ULL << processor->stack_pointer |
			    1ULL << processor->program_counter,
		    .frame_pointer = 0x6f70656e73657361,
		    .stack_pointer = STACK_START,
		    .program_counter = CODE->start};
	size_t fixed_size = offsetof(typeof(record), words);

	for (size_t index = 0; index < ARRAY_LENGTH(CODE); index++)
		range_map_insert(&mappings, CODE[index]);
	for (int round = 0; round < ROUNDS; round++) {
		AUTO_VECTOR byte_vector reduced = {0};
		AUTO_VECTOR byte_vector expanded = {0};
		size_t count = 1 + next_random(&seed, WORDS_MAX), density = 1 + next_random(&seed, 200);

		for (size_t index = 0; index < count; index++)
			record.words[index] = next_random(&seed, density) ? 42 : random_word(&seed, count);
		record.header.size = fixed_size + count * 8;
		reducer_append(&reducer, &record.header, (struct process_code){.mappings = &mappings}, &reduced);
		assert_int_equal(((typeof(record) *)reduced.items)->frame_pointer, 0);
		sparse_words_expand((struct bytes){reduced.items + fixed_size, reduced.count - fixed_size}, &expanded);
		assert_int_equal(expanded.count, count * 8);
		for (size_t index = 0; index < count; index++)
			assert_int_equal(((uint64_t *)expanded.items)[index],
					 is_needed(record.words[index], count) ? record.words[index] : 0);
	}
}

static void sparse_words_that_overrun_their_array_are_refused(void **state)
{
	struct {
		struct sparse_header header;
		uint64_t word;
		uint8_t gap;
	} sparse = {{.word_count = 3, .kept_count = 1}, 7, 2};
	AUTO_VECTOR byte_vector out = {0};

	sparse_words_expand((struct bytes){(uint8_t *)&sparse, sizeof(sparse)}, &out);
	assert_memory_equal(out.items, ((uint64_t[]){0, 0, 7}), 24);
	sparse.gap = 3;
	sparse_words_expand((struct bytes){(uint8_t *)&sparse, sizeof(sparse)}, &out);
	assert_int_equal(out.count, 0);
}

static void a_stack_that_repeats_is_stored_once_and_found_again(void **state)
{
	AUTO_FREE struct repeats *repeats = NEW(struct repeats);
	AUTO_VECTOR byte_vector chunk = {0};
	const struct event_record header = {.flags = RECORD_STACK_REDUCED};
	const uint64_t stacks[2][4] = {{1, 2, 3, 4}, {1, 2, 3, 5}};
	struct bytes found;

	for (int index = 0; index < 10; index++) {
		size_t start = chunk.count;

		repeats_append(repeats, &chunk, &header, (struct bytes){(const uint8_t *)stacks[index % 2], 32});
		assert_true(repeats_find_stack(chunk.items, (struct bytes){chunk.items + start, chunk.count - start},
					       &found));
		assert_int_equal(found.size, 32);
		assert_memory_equal(found.data, stacks[index % 2], 32);
	}
	assert_int_equal(chunk.count, 10 * sizeof(header) + sizeof(stacks) + 8 * sizeof(struct stack_reference));
	/* A reference may not point at or past its own record. */
	uint8_t *last = chunk.items + chunk.count - sizeof(header) - sizeof(struct stack_reference);

	((struct stack_reference *)(last + sizeof(header)))->offset = last - chunk.items - 8;
	assert_false(repeats_find_stack(chunk.items, (struct bytes){last, chunk.items + chunk.count - last}, &found));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_scan_finds_what_a_plain_loop_does),
		cmocka_unit_test(a_reduced_copy_has_the_addresses_of_code_and_of_itself_and_no_other_word),
		cmocka_unit_test(sparse_words_that_overrun_their_array_are_refused),
		cmocka_unit_test(a_stack_that_repeats_is_stored_once_and_found_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

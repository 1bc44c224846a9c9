#include "base/quantity.h"
#include "base/range_map.h"
#include "base/text.h"
#include "unit.h"

static void durations_and_sizes_read_as_people_type_them(void **state)
{
	static const struct {
		struct error *(*parse)(const char *text, uint64_t *out);
		const char *text;
		uint64_t value;
	} cases[] = {
		{duration_parse, "90", 90000000000},   {duration_parse, " 1.5S\r\n", 1500000000},
		{duration_parse, "250 ms", 250000000}, {duration_parse, "1h 30min", 5400000000000},
		{duration_parse, "0.000000001", 1},    {size_parse, "512M", 536870912},
		{size_parse, "1.5 kib", 1536},	       {size_parse, "4096", 4096},
	};
	uint64_t value;

	for (size_t index = 0; index < ARRAY_LENGTH(cases); index++) {
		assert_succeeds(cases[index].parse(cases[index].text, &value));
		assert_int_equal(value, cases[index].value);
	}
}

static void ambiguous_quantities_are_refused(void **state)
{
	static const char *const texts[] = {"",	     "-1",  "1,5",	 "1 30s",
					    "1.2.3", "1e3", "5 parsecs", "99999999999999999999999"};
	uint64_t value;

	for (size_t index = 0; index < ARRAY_LENGTH(texts); index++) {
		assert_fails(duration_parse(texts[index], &value));
		assert_fails(size_parse(texts[index], &value));
	}
}

static void bytes_that_are_not_text_are_escaped(void **state)
{
	static const struct {
		enum text_style style;
		const char *bytes, *text;
	} cases[] = {
		{TEXT_PLAIN, "é\n\xc3", "é\n\\xc3"},
		{TEXT_PLAIN, "\xed\xa0\x80\xc0\x80", "\\xed\\xa0\\x80\\xc0\\x80"},
		{TEXT_TERMINAL, "\033\xc2\x9b\x7f", "\\x1b\\xc2\\x9b\\x7f"},
		{TEXT_QUOTED, "a\"\\", "\"a\\\"\\\\\""},
		{TEXT_JSON, "\t\xff", "\"\\u0009\\\\xff\""},
	};

	for (size_t index = 0; index < ARRAY_LENGTH(cases); index++) {
		AUTO_FREE char *text = text_clean(bytes_of_string(cases[index].bytes), cases[index].style);

		assert_string_equal(text, cases[index].text);
	}
}

static void ranges_replace_what_they_cover_as_in_a_plain_array(void **state)
{
	enum { SIZE = 200 };
	AUTO_VECTOR range_map map = {0};
	uint64_t seed = 1, offsets[SIZE] = {0};
	uint32_t owners[SIZE] = {0};

	for (uint32_t id = 1; id < 500; id++) {
		uint64_t start = next_random(&seed, SIZE), end = start + next_random(&seed, (SIZE - start) / 2 + 1);

		range_map_insert(&map, (struct range){start, end, 1000, .id = id});
		for (uint64_t address = 0; address < SIZE; address++) {
			const struct range *found = range_map_find(&map, address);

			if (address >= start && address < end) {
				owners[address] = id;
				offsets[address] = 1000 + address - start;
			}
			assert_int_equal(found ? found->id : 0, owners[address]);
			assert_int_equal(found ? found->offset + address - found->start : 0, offsets[address]);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_and_sizes_read_as_people_type_them),
		cmocka_unit_test(ambiguous_quantities_are_refused),
		cmocka_unit_test(bytes_that_are_not_text_are_escaped),
		cmocka_unit_test(ranges_replace_what_they_cover_as_in_a_plain_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

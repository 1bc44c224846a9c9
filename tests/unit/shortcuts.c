/* Each faster path beside the plain one. */
#include "convert/import/perf/plain_samples.h"
#include "convert/import/perf/stacks.h"
#include "convert/resolve/unwind/frame_rule.h"
#include "unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <uniwidth.h>

static uint64_t random_word(void)
{
	static uint64_t seed = 1;

	next_random(&seed, 1);
	return seed ^ seed >> 29;
}

static void numbers_are_written_as_printf_writes_them(void **state)
{
	for (uint64_t round = 0, power = 1; round < 10000; round++, power *= 10) {
		const uint64_t values[] = {power - 1, power, random_word() >> round % 64, UINT64_MAX};

		for (size_t index = 0; index < ARRAY_LENGTH(values); index++) {
			AUTO_FREE char *expected = string_format("%1$llu0x%1$llx", (unsigned long long)values[index]);
			AUTO_VECTOR byte_vector text = {0};

			text_append_decimal(&text, values[index]);
			text_append_hex(&text, values[index]);
			assert_string_equal(text_terminate(&text), expected);
		}
	}
}

static void widths_are_those_of_libunistring(void **state)
{
	static const char *const texts[] = {"",		 "plain ~",	     "a\tb\x7f",
					    "e\xcc\x81", "ab\xe6\x97\xa5 c", "\xe6\x97\xa5x"};

	for (size_t index = 0; index < ARRAY_LENGTH(texts); index++)
		assert_int_equal(text_width(bytes_of_string(texts[index])),
				 u8_strwidth((const uint8_t *)texts[index], "UTF-8"));
}

static void a_sample_has_the_same_time_however_much_of_it_is_read(void **state)
{
	size_t timed_count = 0;

	for (int round = 0; round < 100000; round++) {
		struct perf_attributes event = {.sample_type = random_word(), .flags = random_word()};
		struct perf_header header = {.events = {&event, 1}};
		uint64_t words[] = {random_word(), random_word(), random_word(), random_word(), random_word()};
		struct bytes body = {(const uint8_t *)words, random_word() % (sizeof(words) + 1)};
		struct perf_record record = {round % 4 ? PERF_RECORD_SAMPLE : PERF_RECORD_COMM,
					     .body = cursor_in_order(body, round % 3 == 0)},
				   copy = record;
		struct perf_sample whole, part;

		perf_sample_read(&header, &record, &whole);
		assert_int_equal(perf_sample_read_head(&header, &copy, &part), record.type == PERF_RECORD_SAMPLE);
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		assert_int_equal(part.cpu, whole.cpu);
		assert_int_equal(part.period, whole.period);
		assert_int_equal(part.has_time, whole.has_time);
		assert_int_equal(part.time_ns, whole.time_ns);
		timed_count += whole.has_time;
	}
	assert_true(timed_count > 10000);
}

/* Chains of up to five entries, half of which are markers of contexts. */
static void frames_that_are_used_in_place_are_those_that_would_be_copied(void **state)
{
	static const uint64_t entries[] = {PERF_CONTEXT_KERNEL, PERF_CONTEXT_USER, PERF_CONTEXT_GUEST, 1, 2, 3};
	struct perf_attributes event = {.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN};
	struct perf_header header = {.events = {&event, 1}};
	CLEANUP(perf_stacks_free) struct perf_stacks stacks = {0};
	MAP(uint64_t) meanings = {0};

	for (int round = 0; round < 50000; round++) {
		uint64_t length = random_word() % 6, size = (4 + length) * sizeof(uint64_t);
		uint64_t words[9] = {PERF_RECORD_SAMPLE | random_word() % 4 << 32 | size << 48, random_word() % 3, 7,
				     length};
		struct perf_record record;
		struct perf_sample sample;

		for (size_t index = 0; index < length; index++)
			words[4 + index] = entries[random_word() % ARRAY_LENGTH(entries)];
		struct cursor in = cursor_over((struct bytes){(const uint8_t *)words, size});
		struct sorter_batch *batch =
			perf_parse_batch((struct perf_layout){&header, &(struct perf_schema){0}}, in, 0);
		struct perf_parsed_sample parsed = *(const struct perf_parsed_sample *)batch->details;

		sorter_batch_free(batch);
		if (!parsed.is_parsed)
			continue;
		assert_true(perf_record_next(&in, &record));
		perf_sample_read(&header, &record, &sample);
		struct raw_stack copied = perf_stacks_read(&stacks, &header, &sample);
		const uint8_t *start = (const uint8_t *)words;
		uint64_t meaning = fingerprint_extend(fingerprint_of(copied.kernel_frames), copied.user_frames).low;
		uint64_t *known = map_slot(&meanings, parsed.stack);

		assert_true(bytes_are_equal(copied.kernel_frames, (struct bytes){start + parsed.kernel_frames.offset,
										 parsed.kernel_frames.size}));
		assert_true(bytes_are_equal(copied.user_frames, (struct bytes){start + parsed.user_frames.offset,
									       parsed.user_frames.size}));
		/* One fingerprint never stands for two stacks. */
		*known = *known ?: meaning;
		assert_int_equal(*known, meaning);
	}
	assert_true(meanings.count > 200);
	map_free(&meanings);
}

/* What a step says that it has not needed is changed, and the step must still lead to the same caller. */
static void vary_unneeded(const struct frame_rule *rule, struct machine before, const struct machine *after)
{
	uint64_t stack[64], leading = leading_registers(before.processor);

	memcpy(stack, before.memory.data, sizeof(stack));
	before.memory.data = (const uint8_t *)stack;
	for (size_t index = 0; index < ARRAY_LENGTH(stack); index++)
		stack[index] += after->needed_words >> index & 1 ? 0 : 8;
	for (size_t index = 0; index < PROCESSOR_REGISTERS_MAX; index++)
		before.registers[index] += leading >> index & 1 ? 0 : 8;
	frame_rule_apply(rule, &before);
	assert_int_equal(before.known, after->known);
	for (; leading; leading &= leading - 1)
		assert_int_equal(before.registers[__builtin_ctzll(leading)],
				 after->registers[__builtin_ctzll(leading)]);
}

/* Gives the number of the rule's expressions that have a shortcut. */
static size_t compare_ways(struct frame_rule *rule, const struct processor *processor)
{
	enum { STACK_START = 0x10000 };
	uint64_t stack[64];
	struct machine quick = {processor, random_word() | random_word() >> 1,
				.memory = {(const uint8_t *)stack, sizeof(stack)}, STACK_START};
	size_t count = 0;

	for (size_t index = 0; index < ARRAY_LENGTH(stack); index++)
		stack[index] = quick.registers[index % PROCESSOR_REGISTERS_MAX] = STACK_START + random_word() % 32 * 8;
	struct machine plain = quick;
	bool has_stepped = frame_rule_apply(rule, &quick);

	if (!(quick.needed_words & NEEDS_MORE))
		vary_unneeded(rule, plain, &quick);
	for (size_t index = 0; index < rule->expression_count; index++) {
		count += rule->expressions[index].is_sum;
		rule->expressions[index].is_sum = false;
	}
	assert_int_equal(has_stepped, frame_rule_apply(rule, &plain));
	assert_int_equal(quick.known, plain.known);
	assert_memory_equal(quick.registers, plain.registers, sizeof(quick.registers));
	return count;
}

static void the_frame_rules_of_the_c_library_step_as_the_interpreter_does(void **state)
{
	Dl_info library;
	GElf_Ehdr header;
	size_t count = 0;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
	AUTO_CLOSE int fd = open(library.dli_fname, O_RDONLY);

	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *information = dwarf_getcfi_elf(elf);
	const struct processor *processor =
		gelf_getehdr(elf, &header)->e_machine == EM_AARCH64 ? &processor_arm64 : &processor_x86_64;

	for (uint64_t address = 0; address < 1 << 21; address += 13) {
		AUTO_FREE struct frame_rule *rule = frame_rule_find(information, processor, address);

		count += rule ? compare_ways(rule, processor) : 0;
	}
	assert_true(count > 100000);
	dwarf_cfi_end(information);
	elf_end(elf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_written_as_printf_writes_them),
		cmocka_unit_test(widths_are_those_of_libunistring),
		cmocka_unit_test(a_sample_has_the_same_time_however_much_of_it_is_read),
		cmocka_unit_test(frames_that_are_used_in_place_are_those_that_would_be_copied),
		cmocka_unit_test(the_frame_rules_of_the_c_library_step_as_the_interpreter_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

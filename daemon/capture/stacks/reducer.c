#include "capture/stacks/reducer.h"

#include "base/processor/processor.h"
#include "base/sparse_words.h"

#include <sys/param.h>

/* Some code in assembly, such as OpenSSL's, finds its caller by a count in a register. */
enum { COUNT_MAX = 1024, GAP_SIZE_MAX = 3 };

/* The user stack of a record that has not been reduced. */
struct stack {
	const struct code_map *code;
	const struct runtime_words *runtime;
	const uint64_t *chain, *registers, *words;
	uint64_t register_mask, start;
	size_t chain_count, word_count;
	size_t unbroken_count; /* of the chain's frames before its first gap */
	/* The first frame of the chain that lies outside the copy, as on the way from C code into Go; or 0. */
	uint64_t outer_frame;
};

static const struct code_map *find_code(struct reducer *reducer, int pid, struct process_code code)
{
	static const struct code_map nothing = {.scan.mask = UINT64_MAX};
	struct known_code *known = &reducer->known[(unsigned)pid % REDUCER_MAPS];

	if (!code.mappings)
		return &nothing;
	if (known->pid != pid || known->round != reducer->round || known->more_mappings != code.more_mappings) {
		code_map_set(&known->map, code.mappings, code.more_mappings);
		known->pid = pid;
		known->round = reducer->round;
		known->more_mappings = code.more_mappings;
	}
	return &known->map;
}

static uint64_t register_value(const struct stack *stack, uint8_t number)
{
	return stack->registers[__builtin_popcountll(stack->register_mask & ((1ULL << number) - 1))];
}

static bool is_in_copy(const struct stack *stack, uint64_t word)
{
	return word - stack->start <= stack->word_count * sizeof(uint64_t);
}

static bool chain_has_code(const struct stack *stack, size_t index)
{
	return index < stack->chain_count && code_map_has(stack->code, stack->chain[index] & stack->code->scan.mask);
}

/* Go has two kinds of gap, which are stored as 0: before a chain that does not start at the frame pointer, and where C
 * calls Go through a frame record without a return address. */
static bool chain_has_gap(const struct stack *stack, size_t index)
{
	return chain_has_code(stack, index + 1) && (index > 1 || !stack->chain[index]);
}

/* A register that was no frame pointer has led to data, and not to return addresses. */
static void check_chain(struct stack *stack)
{
	uint64_t frame = register_value(stack, PROCESSOR_NATIVE.frame_pointer);
	size_t count = MIN(stack->chain_count, 1);

	for (; chain_has_code(stack, count); count++) {
		size_t index = (frame - stack->start) / sizeof(uint64_t);

		if (!stack->outer_frame && index < stack->word_count)
			frame = stack->words[index];
		else
			stack->outer_frame = frame;
	}
	stack->unbroken_count = count;
	while (chain_has_code(stack, count) || chain_has_gap(stack, count))
		count++;
	stack->chain_count = count;
}

/* Gives what is to be stored for a word, which is 0 if nothing is. */
static inline uint64_t reduce_word(const struct stack *stack, uint64_t word)
{
	uint64_t address = word & stack->code->scan.mask;

	if (is_in_copy(stack, word) || word == stack->outer_frame)
		return word;
	return code_map_has(stack->code, address) ? address : 0;
}

static struct stack_copy_view view_of(const struct stack *stack)
{
	return (struct stack_copy_view){.words = stack->words,
					.count = stack->word_count,
					.start = stack->start,
					.frame_pointer = register_value(stack, PROCESSOR_NATIVE.frame_pointer)};
}

static bool runtime_keeps_register(const struct stack *stack, int number, uint64_t value)
{
	struct stack_copy_view copy = view_of(stack);

	return stack->runtime->keeps_register(&copy, number, value);
}

static uint64_t find_runtime_words(const struct stack *stack, size_t first)
{
	struct stack_copy_view copy = view_of(stack);

	return stack->runtime->find(&copy, first);
}

static uint64_t *write_registers(const struct stack *stack, uint64_t *out)
{
	const struct processor *processor = &PROCESSOR_NATIVE;
	bool was_interrupted = __builtin_popcountll(stack->register_mask) == processor->register_count;
	const uint64_t *value = stack->registers;
	uint64_t *mask = out++;

	*mask = 0;
	for (uint64_t left = stack->register_mask; left; left &= left - 1, value++) {
		int number = __builtin_ctzll(left);
		bool is_count = was_interrupted && *value < COUNT_MAX && number != processor->frame_pointer;

		*out = number == processor->program_counter || is_count ? *value : reduce_word(stack, *value);
		if (stack->runtime && runtime_keeps_register(stack, number, *value))
			*out = *value;
		if (*out || number == processor->frame_pointer || number == processor->program_counter ||
		    number == processor->stack_pointer) {
			*mask |= 1ULL << number;
			out++;
		}
	}
	return out;
}

static uint64_t find_equal(const uint64_t *words, size_t count, uint64_t value)
{
	return word_scan_find(&(struct word_scan){.mask = UINT64_MAX, .starts = {value}, .sizes = {1}}, words, count);
}

/* Writes sparse words, and returns their end. The gaps are gathered behind the room for all words, and then moved. */
static uint8_t *write_words(const struct stack *stack, uint64_t *out)
{
	uint64_t *kept = out + 1, *next = kept;
	uint8_t *gaps = (uint8_t *)(kept + stack->word_count + 1), *next_gap = gaps;
	struct word_scan scan = stack->code->scan;
	size_t place = 0;

	scan.starts[SCAN_RANGES - 1] = stack->start & scan.mask;
	scan.sizes[SCAN_RANGES - 1] = stack->word_count * sizeof(uint64_t) + 1;
	for (size_t first = 0; first < stack->word_count; first += SCAN_WORDS_MAX) {
		size_t count = MIN(stack->word_count - first, SCAN_WORDS_MAX);
		uint64_t of_runtime = stack->runtime ? find_runtime_words(stack, first) : 0;
		uint64_t found = word_scan_find(&scan, stack->words + first, count) | of_runtime;

		if (stack->outer_frame)
			found |= find_equal(stack->words + first, count, stack->outer_frame);
		for (; found; found &= found - 1) {
			size_t index = first + __builtin_ctzll(found), gap = index - place;

			*next = of_runtime & found & -found ? stack->words[index]
							    : reduce_word(stack, stack->words[index]);
			if (!*next)
				continue;
			next++;
			place = index + 1;
			for (; gap >= 0x80; gap >>= 7)
				*next_gap++ = (uint8_t)(gap | 0x80);
			*next_gap++ = (uint8_t)gap;
		}
	}
	size_t gaps_size = next_gap - gaps;

	memcpy(out, &(struct sparse_header){.word_count = stack->word_count, .kept_count = next - kept}, sizeof(*out));
	memset(next_gap, 0, sizeof(uint64_t));
	memmove(next, gaps, ALIGN_8(gaps_size));
	return (uint8_t *)next + ALIGN_8(gaps_size);
}

void reducer_append(struct reducer *reducer, const struct event_record *record, struct process_code code,
		    byte_vector *out)
{
	size_t head_size = event_record_head_size(record);
	struct stack stack = {.code = find_code(reducer, record->pid, code),
			      .runtime = code.runtime_words,
			      .chain = (const uint64_t *)((const uint8_t *)record + head_size),
			      .chain_count = record->user_frame_count};

	stack.register_mask = stack.chain[stack.chain_count];
	stack.registers = stack.chain + stack.chain_count + 1;
	stack.words = stack.registers + __builtin_popcountll(stack.register_mask);
	stack.word_count = (const uint64_t *)((const uint8_t *)record + record->size) - stack.words;
	stack.start = register_value(&stack, PROCESSOR_NATIVE.stack_pointer);
	check_chain(&stack);

	vector_reserve(out, out->count + record->size + stack.word_count * GAP_SIZE_MAX + 4 * sizeof(uint64_t));
	struct event_record *reduced = memcpy(out->items + out->count, record, head_size);
	uint64_t *chain = (uint64_t *)((uint8_t *)reduced + head_size);

	for (size_t index = 0; index < stack.chain_count; index++)
		chain[index] = stack.chain[index] & (index ? stack.code->scan.mask : UINT64_MAX);
	for (size_t index = stack.unbroken_count; index < stack.chain_count; index++)
		if (!chain_has_code(&stack, index))
			chain[index] = 0;
	reduced->size = write_words(&stack, write_registers(&stack, chain + stack.chain_count)) - (uint8_t *)reduced;
	reduced->flags |= RECORD_STACK_REDUCED;
	if (stack.chain_count < record->user_frame_count)
		reduced->flags &= ~RECORD_STACK_CUT;
	reduced->user_frame_count = stack.chain_count;
	out->count += reduced->size;
}

void reducer_free(struct reducer *reducer)
{
	for (size_t index = 0; index < REDUCER_MAPS; index++)
		code_map_free(&reducer->known[index].map);
}

#include "capture/perf/stack_thinning.h"

#include <stdbool.h>

#include "base/processor/processor.h"

enum { STACK_SIZE_MAX = 8 << 20 };

/* Neighbouring words mostly point between the same two mappings, so the last such gap is looked at first. */
struct code_finder {
	const range_map *code;
	uint64_t gap_start, gap_size;
};

static bool is_code(struct code_finder *finder, uint64_t word)
{
	const range_map *code = finder->code;
	uint64_t address = word & PROCESSOR_NATIVE.address_mask;

	if (address < code->items[0].start || address - finder->gap_start < finder->gap_size)
		return false;
	size_t count = vector_count_up_to(code, start, address);

	/* A call that never returns may be a mapping's last instruction. */
	if (address <= code->items[count - 1].end)
		return true;
	finder->gap_start = code->items[count - 1].end + 1;
	finder->gap_size = (count < code->count ? code->items[count].start : UINT64_MAX) - finder->gap_start;
	return false;
}

void stack_thin(uint64_t *words, size_t count, const range_map *code)
{
	uint64_t stack_pointer = words[PROCESSOR_NATIVE.stack_pointer];
	struct code_finder finder = {code};
	bool is_below_code = false;

	if (!code->count)
		return;
	for (size_t index = count; index-- > 0;) {
		bool is_register = index < PROCESSOR_NATIVE.register_count;
		/* A frame pointer may lead to another stack, as from C code into Go. */
		bool may_be_frame_pointer = is_register ? index == PROCESSOR_NATIVE.frame_pointer : is_below_code;

		is_below_code = is_code(&finder, words[index]);
		if (!is_below_code && !may_be_frame_pointer && words[index] - stack_pointer >= STACK_SIZE_MAX &&
		    index != PROCESSOR_NATIVE.program_counter)
			words[index] = 0;
	}
}

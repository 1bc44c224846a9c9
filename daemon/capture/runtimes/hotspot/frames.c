#include "capture/runtimes/hotspot/frames.h"

#include "capture/stacks/word_scan.h"

/* The first and the last slot tell places in the stack. They are kept so that the frame still has its shape. */
static uint64_t find_words(const struct stack_copy_view *copy, size_t first)
{
	static const size_t slots[] = {HOTSPOT_SLOT_CALLER_STACK, HOTSPOT_SLOT_METHOD, HOTSPOT_SLOT_BYTECODE,
				       HOTSPOT_SLOT_MONITORS};
	struct hotspot_stack stack = hotspot_stack_of(copy);
	uint64_t found = 0;

	for (size_t frame = first; frame < first + SCAN_WORDS_MAX + HOTSPOT_SLOT_MONITORS; frame++) {
		if (!hotspot_has_whole_frame_at(&stack, frame))
			continue;
		for (const size_t *slot = slots; slot < slots + sizeof(slots) / sizeof(*slots); slot++)
			if (frame - *slot - first < SCAN_WORDS_MAX)
				found |= 1ULL << (frame - *slot - first);
	}
	return found;
}

uint64_t hotspot_running_method(const struct stack_copy_view *copy, uint64_t r13)
{
	struct hotspot_stack stack = hotspot_stack_of(copy);
	size_t frame = (copy->frame_pointer - copy->start) / sizeof(uint64_t);

	if (!hotspot_has_frame_at(&stack, frame) ||
	    !hotspot_may_be_same_method(copy->words[frame - HOTSPOT_SLOT_BYTECODE], r13))
		return 0;
	return copy->words[frame - HOTSPOT_SLOT_METHOD];
}

static bool keeps_register(const struct stack_copy_view *copy, int number, uint64_t value)
{
	struct hotspot_stack stack = hotspot_stack_of(copy);

	return number == HOTSPOT_REGISTER_BYTECODE && hotspot_running_method(copy, value) &&
	       hotspot_has_whole_frame_at(&stack, (copy->frame_pointer - copy->start) / sizeof(uint64_t));
}

const struct runtime_words hotspot_words = {.find = find_words, .keeps_register = keeps_register};

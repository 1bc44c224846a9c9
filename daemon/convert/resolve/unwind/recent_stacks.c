#include "convert/resolve/unwind/recent_stacks.h"

#include "base/sparse_words.h"

/* A slot keeps no more than this, so that the table stays small. */
enum { REDUCED_SIZE_MAX = 4096 };

/* All that an unwinding depends on, but for the chain of frame pointers and the words of the copy. */
struct outline {
	uint64_t generation, register_mask, memory_size, frames_size;
	uint32_t is_cut, is_sparse;
	uint64_t leading[4];
};

static uint64_t word_at(struct bytes bytes, size_t index)
{
	struct cursor in = cursor_at(bytes, index * sizeof(uint64_t));

	return cursor_u64(&in);
}

static bool take_equal(struct cursor *in, struct bytes bytes)
{
	return bytes_are_equal(cursor_take(in, bytes.size), bytes);
}

static bool matches(const struct recent_stack *slot, const struct outline *outline, const struct raw_stack *stack)
{
	struct cursor in =
		cursor_over((struct bytes){(uint8_t *)slot->words.items, slot->given_count * sizeof(uint64_t)});

	if (!take_equal(&in, (struct bytes){(const uint8_t *)outline, sizeof(*outline)}) ||
	    !take_equal(&in, stack->user_frames))
		return false;
	if (stack->is_sparse)
		return take_equal(&in, stack->registers) && take_equal(&in, stack->memory);
	for (uint64_t left = slot->unwinding.needed_words; left; left &= left - 1)
		if (cursor_u64(&in) != word_at(stack->memory, __builtin_ctzll(left)))
			return false;
	return true;
}

static void append_words(address_vector *words, const void *data, size_t size)
{
	if (size)
		memcpy(vector_extend(words, size / sizeof(uint64_t)), data, size);
}

static void remember(struct recent_stack *slot, const struct outline *outline, const struct raw_stack *stack)
{
	slot->words.count = 0;
	append_words(&slot->words, outline, sizeof(*outline));
	append_words(&slot->words, stack->user_frames.data, stack->user_frames.size);
	if (stack->is_sparse) {
		append_words(&slot->words, stack->registers.data, stack->registers.size);
		append_words(&slot->words, stack->memory.data, stack->memory.size);
	}
	for (uint64_t left = slot->unwinding.needed_words; left; left &= left - 1)
		vector_push(&slot->words, word_at(stack->memory, __builtin_ctzll(left)));
	slot->given_count = slot->words.count;
}

static struct unwinding unwind_any(struct recent_stacks *recent, struct sites *sites, const struct process *process,
				   struct raw_stack stack, address_vector *out)
{
	if (!stack.is_sparse)
		return unwind(sites, process, &stack, false, out);
	bool is_large = stack.memory.size > REDUCED_SIZE_MAX;

	sparse_words_expand(stack.memory, &recent->expanded);
	stack.memory = (struct bytes){recent->expanded.items, recent->expanded.count};
	struct unwinding unwinding = unwind(sites, process, &stack, false, out);

	unwinding.needed_words = is_large ? NEEDS_MORE : 0;
	return unwinding;
}

enum stack_ending recent_stacks_unwind(struct recent_stacks *recent, struct sites *sites, const struct process *process,
				       const struct raw_stack *stack, address_vector *out)
{
	struct bytes frames = stack->user_frames;
	size_t first = out->count;

	if (!stack->registers.size)
		return unwind(sites, process, stack, false, out).ending;
	struct outline outline = {process->generation, stack->register_mask, stack->memory.size,
				  frames.size,	       stack->is_cut,	     stack->is_sparse};
	uint64_t hash = intern_hash_bytes(frames.data, frames.size), *value = outline.leading;
	uint64_t leading = leading_registers(sites->naming->trace->processor);
	struct cursor registers = cursor_over(stack->registers);

	if (stack->is_sparse)
		hash ^= intern_hash_bytes(stack->memory.data, stack->memory.size);
	for (uint64_t left = stack->register_mask; left; left &= left - 1) {
		uint64_t word = cursor_u64(&registers);

		if (left & -left & leading)
			hash = (hash ^ (*value++ = word)) * 0x9e3779b97f4a7c15ULL;
	}
	struct recent_stack *slot = &recent->slots[(hash >> 40) % RECENT_STACKS];

	if (matches(slot, &outline, stack)) {
		append_words(out, slot->words.items + slot->given_count,
			     (slot->words.count - slot->given_count) * sizeof(uint64_t));
		return slot->unwinding.ending;
	}
	struct unwinding unwinding = unwind_any(recent, sites, process, *stack, out);

	if (!(unwinding.needed_words & NEEDS_MORE)) {
		slot->unwinding = unwinding;
		remember(slot, &outline, stack);
		append_words(&slot->words, out->items + first, (out->count - first) * sizeof(uint64_t));
	}
	return unwinding.ending;
}

void recent_stacks_free(struct recent_stacks *recent)
{
	for (size_t index = 0; index < RECENT_STACKS; index++)
		vector_free(&recent->slots[index].words);
	vector_free(&recent->expanded);
}

#include "convert/import/perf/stacks.h"

/* Stands for the frames of a guest or a hypervisor, whose addresses mean nothing on the host. */
#define NOWHERE (1ULL << 62)

struct deferred_key {
	uint64_t tid, cookie;
};

void perf_stacks_note_deferred(struct perf_stacks *stacks, struct perf_record record, int32_t tid)
{
	struct deferred_key key = {tid, cursor_u64(&record.body)};
	struct bytes chain = cursor_take_array(&record.body, cursor_u64(&record.body), sizeof(uint64_t));

	*map_slot(&stacks->deferred, key) = intern(&stacks->deferred_chains, chain.data, chain.size);
}

static void add_deferred(struct perf_stacks *stacks, struct deferred_key key, bool is_big_endian)
{
	const uint32_t *chain = map_find(&stacks->deferred, key);

	if (!chain)
		return;
	for (struct cursor in = cursor_in_order(stacks->deferred_chains.keys.items[*chain], is_big_endian); in.left;) {
		uint64_t address = cursor_u64(&in);

		if (address < PERF_CONTEXT_MAX)
			vector_push(&stacks->user, address);
	}
}

static inline void add_frame(struct perf_stacks *stacks, uint64_t context, uint64_t address)
{
	if (context == PERF_CONTEXT_KERNEL)
		vector_push(&stacks->kernel, address);
	else
		vector_push(&stacks->user, context == PERF_CONTEXT_USER ? address : NOWHERE);
}

static uint64_t context_of(const struct perf_sample *sample)
{
	if (sample->mode == PERF_RECORD_MISC_KERNEL)
		return PERF_CONTEXT_KERNEL;
	return sample->mode == PERF_RECORD_MISC_USER || !sample->mode ? PERF_CONTEXT_USER : PERF_CONTEXT_GUEST;
}

static void add_chain(struct perf_stacks *stacks, const struct perf_sample *sample)
{
	uint64_t context = context_of(sample);

	for (struct cursor in = sample->chain; in.left;) {
		typeof(stacks->user) *frames = context == PERF_CONTEXT_KERNEL ? &stacks->kernel : &stacks->user;
		bool is_on_host = context == PERF_CONTEXT_KERNEL || context == PERF_CONTEXT_USER;
		uint64_t *next = vector_extend(frames, in.left / sizeof(uint64_t)), entry = 0;

		while (in.left && (entry = cursor_u64(&in)) < PERF_CONTEXT_MAX)
			*next++ = is_on_host ? entry : NOWHERE;
		frames->count = next - frames->items;
		if (entry == PERF_CONTEXT_DEFERRED)
			add_deferred(stacks, (struct deferred_key){sample->tid, cursor_u64(&in)}, in.is_big_endian);
		else
			context = entry;
	}
}

/* The newest call leads to the leaf. A caller's address is taken to lie behind its call, as in a chain. */
static void use_calls(struct perf_stacks *stacks, struct cursor in)
{
	for (stacks->user.count = 0; in.left; cursor_u64(&in)) {
		uint64_t from = cursor_u64(&in), to = cursor_u64(&in);

		if (!stacks->user.count)
			vector_push(&stacks->user, to);
		vector_push(&stacks->user, from + 1);
	}
}

static void use_copy(struct perf_stacks *stacks, const struct processor *processor, uint64_t mask,
		     const struct perf_sample *sample, struct raw_stack *out)
{
	uint64_t values[64];
	struct cursor in = sample->registers;
	size_t count = 0;

	if (!stacks->can_unwind || sample->register_abi != PERF_SAMPLE_REGS_ABI_64) {
		stacks->unwindless_count++;
		return;
	}
	for (uint64_t left = mask; left; left &= left - 1)
		values[__builtin_ctzll(left)] = cursor_u64(&in);
	for (int number = 0; number < processor->register_count; number++) {
		if (!(mask >> processor->perf_registers[number] & 1))
			continue;
		out->register_mask |= 1ULL << number;
		stacks->registers[count++] = values[processor->perf_registers[number]];
	}
	out->registers = (struct bytes){(const uint8_t *)stacks->registers, count * sizeof(uint64_t)};
	out->memory = sample->stack;
}

struct raw_stack perf_stacks_read(struct perf_stacks *stacks, const struct perf_header *header,
				  const struct perf_sample *sample)
{
	const struct perf_attributes *event =
		&header->events.items[sample->event == INTERN_MISSING ? 0 : sample->event];
	struct raw_stack stack = {0};

	stacks->kernel.count = stacks->user.count = 0;
	add_chain(stacks, sample);
	if (event->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK && sample->branches.left)
		use_calls(stacks, sample->branches);
	else if (sample->stack.size)
		use_copy(stacks, header->source->trace.processor, event->user_registers, sample, &stack);
	if (!stacks->kernel.count && !stacks->user.count && sample->ip)
		add_frame(stacks, context_of(sample), sample->ip);
	stack.kernel_frames = vector_bytes(&stacks->kernel);
	stack.user_frames = vector_bytes(&stacks->user);
	return stack;
}

void perf_stacks_free(struct perf_stacks *stacks)
{
	vector_free(&stacks->kernel);
	vector_free(&stacks->user);
	intern_table_free(&stacks->deferred_chains);
	map_free(&stacks->deferred);
}

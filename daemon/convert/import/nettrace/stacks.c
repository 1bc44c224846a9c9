#include "convert/import/nettrace/stacks.h"

enum { KEPT_FRAMES_MAX = 1 << 20 };

uint32_t nettrace_stacks_add(struct nettrace_stacks *stacks, struct bytes addresses)
{
	return addresses.size ? intern(&stacks->addresses, addresses.data, addresses.size) + 1 : 0;
}

static void forget_names(struct nettrace_stacks *stacks)
{
	vector_for_each(stack, &stacks->named)
		vector_free(&stack->frames);
	vector_free(&stacks->named);
	numbering_clear(&stacks->numbering);
	stacks->frame_count = 0;
}

/* A return address may lie just past a native function. The runtime's compiler keeps one inside its method. */
static struct frame name_frame(const struct nettrace_stacks *stacks, int32_t pid, int64_t time_ns, uint64_t address,
			       bool is_return, int64_t *until_ns)
{
	struct frame native = {.address = address - is_return}, managed = {.address = address};

	nettrace_universal_find(stacks->universal, pid, time_ns, &native, until_ns);
	if (native.name)
		return native;
	clr_code_find(stacks->code, pid, time_ns, &managed, until_ns);
	return managed.name || !native.module ? managed : native;
}

static bool is_in_kernel(uint64_t address)
{
	return address > INT64_MAX;
}

/* Not inlined, so that the usual case, a stack that has its names, saves no registers. */
static __attribute__((noinline)) struct nettrace_stack *
name_frames(struct nettrace_stacks *stacks, struct nettrace_stack *stack, uint32_t id, int32_t pid, int64_t time_ns)
{
	stacks->frame_count -= stack->frames.count;
	stack->frames.count = stack->resolved = 0;
	stack->until_ns = INT64_MAX;
	uint64_t callee = 0;

	for (struct cursor in = cursor_over(stacks->addresses.keys.items[id - 1]); in.left;) {
		uint64_t address = cursor_integer(&in, stacks->pointer_size);
		/* The first frame beneath the kernel's is where the thread was interrupted. */
		bool is_return = address && stack->frames.count && is_in_kernel(address) == is_in_kernel(callee);
		struct frame frame = name_frame(stacks, pid, time_ns, address, is_return, &stack->until_ns);

		vector_push(&stack->frames, frame);
		callee = address;
	}
	stacks->frame_count += stack->frames.count;
	return stack;
}

struct nettrace_stack *nettrace_stacks_name(struct nettrace_stacks *stacks, uint32_t id, int32_t pid, int64_t time_ns)
{
	if (stacks->frame_count > KEPT_FRAMES_MAX)
		forget_names(stacks);
	struct nettrace_stack *stack =
		vector_slot(&stacks->named, numbering_find(&stacks->numbering, (uint64_t)pid << 32 | id));

	return time_ns < stack->until_ns ? stack : name_frames(stacks, stack, id, pid, time_ns);
}

void nettrace_stacks_free(struct nettrace_stacks *stacks)
{
	forget_names(stacks);
	intern_table_free(&stacks->addresses);
}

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

/* The compiler keeps a return address inside its method, so that needs no correction. */
struct nettrace_stack *nettrace_stacks_name(struct nettrace_stacks *stacks, const struct clr_code *code, uint32_t id,
					    int32_t pid, int64_t time_ns)
{
	if (stacks->frame_count > KEPT_FRAMES_MAX)
		forget_names(stacks);
	struct nettrace_stack *stack =
		vector_slot(&stacks->named, numbering_find(&stacks->numbering, (uint64_t)pid << 32 | id));

	if (time_ns < stack->until_ns)
		return stack;
	stacks->frame_count -= stack->frames.count;
	stack->frames.count = stack->resolved = 0;
	stack->until_ns = INT64_MAX;
	for (struct cursor in = cursor_over(stacks->addresses.keys.items[id - 1]); in.left;) {
		struct given_frame frame = {cursor_integer(&in, stacks->pointer_size)};

		clr_code_find(code, pid, time_ns, &frame, &stack->until_ns);
		vector_push(&stack->frames, frame);
	}
	stacks->frame_count += stack->frames.count;
	return stack;
}

void nettrace_stacks_free(struct nettrace_stacks *stacks)
{
	forget_names(stacks);
	intern_table_free(&stacks->addresses);
}

#include "convert/resolve/unwind/go_steps.h"

#include "convert/resolve/unwind/chain.h"

enum {
	WORD = sizeof(uint64_t),
	/* On arm64 an injected call first saves the link register, in so many bytes. */
	INJECTED_SAVE_SIZE = 16,
};

/* On x86-64 the frame record is at the top of the frame. On arm64 it starts one word below the stack pointer. */
static uint64_t record_offset(const struct machine *machine, const struct go_frame *frame)
{
	return (machine->processor->link_register ? 0 : (uint64_t)frame->size) - WORD;
}

static uint64_t record_address(const struct machine *machine, const struct go_frame *frame)
{
	return machine->registers[machine->processor->stack_pointer] + record_offset(machine, frame);
}

static bool read_return_address(struct unwinder *unwinder, const struct go_frame *frame, uint64_t *out)
{
	struct machine *machine = &unwinder->machine;
	uint8_t link = machine->processor->link_register;

	*out = machine->registers[link];
	if (link && !frame->size ? !unwinder->is_interrupted || !machine_knows(machine, link)
				 : !machine_read(machine, record_address(machine, frame) + WORD, out))
		return false;
	*out &= machine->address_mask;
	return true;
}

static enum go_relation relation_to(struct unwinder *unwinder, uint64_t return_address)
{
	return sites_go_callee(unwinder->sites, unwinder->process, return_address, unwinder_address(unwinder)).relation;
}

/* In a prologue or an epilogue, the frame pointer may be the caller's. On x86-64, the runtime's routines that copy and
 * clear memory have no frame, but their caller makes them a record below the stack pointer. */
static bool has_own_record(const struct unwinder *unwinder, const struct go_frame *frame)
{
	const struct machine *machine = &unwinder->machine;

	if (!unwinder->is_interrupted)
		return frame->size > 0;
	return (frame->size || !machine->processor->link_register) &&
	       machine->registers[machine->processor->frame_pointer] == record_address(machine, frame);
}

/* The leaf's saved frame pointer may lie below the copy, as it does on arm64. It follows from the stack pointer if the
 * caller is on the same stack, and is otherwise left 0. */
static void infer_frame_pointer(struct unwinder *unwinder, uint64_t record, uint64_t return_address)
{
	struct machine *machine = &unwinder->machine;
	struct go_frame caller;
	uint32_t site = sites_find(unwinder->sites, unwinder->process, return_address - 1);
	bool is_same_stack = sites_go_frame(unwinder->sites, site, &caller) && !caller.switches_stacks;
	uint64_t value = is_same_stack ? record_address(machine, &caller) : 0;

	machine_set(machine, machine->processor->frame_pointer, value);
	if (unwinder->chain_frame == record) {
		cursor_u64(&unwinder->chain);
		unwinder->chain_frame = value;
	}
}

static bool step_in_copy(struct unwinder *unwinder, const struct go_frame *frame)
{
	struct machine *machine = &unwinder->machine;
	const struct processor *processor = machine->processor;
	uint64_t *frame_pointer = &machine->registers[processor->frame_pointer];
	uint64_t *stack_pointer = &machine->registers[processor->stack_pointer];
	uint64_t record = record_address(machine, frame), return_address, link;
	bool has_record = has_own_record(unwinder, frame);

	if (!read_return_address(unwinder, frame, &return_address))
		return false;
	*stack_pointer += frame->size + (processor->link_register ? 0 : WORD);
	if (has_record && !machine_read(machine, record, frame_pointer))
		infer_frame_pointer(unwinder, record, return_address);
	/* Go functions preserve no other register. */
	machine->known = 1ULL << processor->stack_pointer | 1ULL << processor->frame_pointer;
	machine_set(machine, processor->program_counter, return_address);
	unwinder->is_interrupted = frame->role == GO_INJECTED;
	if (unwinder->is_interrupted && processor->link_register) {
		if (machine_read(machine, *stack_pointer, &link))
			machine_set(machine, processor->link_register, link);
		*stack_pointer += INJECTED_SAVE_SIZE;
	}
	return true;
}

/* Skips the records of the frames that were unwound in the copy. */
static bool catch_up(struct unwinder *unwinder)
{
	const struct machine *machine = &unwinder->machine;
	uint64_t stack_pointer = machine->registers[machine->processor->stack_pointer];

	return chain_skip_below(unwinder, stack_pointer - (machine->processor->link_register ? WORD : 0),
				&(uint64_t){0});
}

static bool step_or_join_chain(struct unwinder *unwinder, const struct go_frame *frame)
{
	if (step_in_copy(unwinder, frame))
		return true;
	bool is_in_chain = catch_up(unwinder) && (unwinder->is_interrupted ||
						  unwinder->chain_frame == record_address(&unwinder->machine, frame));

	return unwinder_end(unwinder, is_in_chain ? chain_follow(unwinder) : ENDING_OPEN);
}

/* For a function that switches stacks: whether it has not done so yet, or has switched back. */
static bool is_on_callers_stack(struct unwinder *unwinder, const struct go_frame *frame)
{
	const struct machine *machine = &unwinder->machine;
	uint64_t return_address;

	if (frame->size && machine->registers[machine->processor->frame_pointer] == record_address(machine, frame))
		return true;
	return read_return_address(unwinder, frame, &return_address) &&
	       relation_to(unwinder, return_address) == GO_CALLEE_SAME;
}

/* Whether the chain goes on from the current frame's frame pointer. C code may have used that register for something
 * else at capture, and then it does not. */
static bool is_chain_intact(struct unwinder *unwinder)
{
	uint64_t frame_pointer = unwinder->machine.registers[unwinder->machine.processor->frame_pointer];

	if (!catch_up(unwinder))
		return false;
	/* A saved frame pointer that points into another stack may not have been kept. */
	return frame_pointer == unwinder->chain_frame ||
	       (!frame_pointer && relation_to(unwinder, chain_peek(unwinder)) != GO_CALLEE_UNKNOWN);
}

/* The chain was found by a search, so it counts only if its first call leads to the current function. */
static void take_goroutine_chain(struct unwinder *unwinder)
{
	unwinder->chain = unwinder->goroutine_chain;
	enum go_relation relation = relation_to(unwinder, chain_peek(unwinder));

	if (relation != GO_CALLEE_SAME && relation != GO_CALLEE_CALLS_IT)
		unwinder->chain.left = 0;
}

/* The chain leads back through the C functions, as far as they keep frame pointers. The goroutine's stack has the Go
 * functions that called C, beneath a placeholder. */
static bool step_out_of_callback(struct unwinder *unwinder, const struct go_frame *frame)
{
	address_vector *out = unwinder->out;
	size_t first = out->count;
	bool is_intact = catch_up(unwinder);
	struct unwinder through_c = *unwinder;
	enum stack_ending ending = is_intact ? chain_follow(&through_c) : ENDING_OPEN;
	struct go_frame placeholder;
	uint64_t address;

	if (ending == ENDING_WHOLE || !read_return_address(unwinder, frame, &address) ||
	    !sites_go_frame(unwinder->sites, sites_find(unwinder->sites, unwinder->process, address), &placeholder) ||
	    placeholder.role != GO_PLACEHOLDER)
		return unwinder_end(unwinder, ending);
	while (first < out->count && out->items[first] != UNKNOWN_CALLERS)
		first++;
	out->count = first;
	vector_push(out, UNKNOWN_CALLERS);
	unwinder->is_interrupted = false;
	unwinder->chain.left = 0;
	return (step_in_copy(unwinder, frame) && step_in_copy(unwinder, &placeholder)) ||
	       unwinder_end(unwinder, ENDING_CUT);
}

/* For a function without a record, whose frame pointer is that of its caller. */
static bool step_to_owner_of_record(struct unwinder *unwinder, struct go_callee owner)
{
	struct machine *machine = &unwinder->machine;
	const struct processor *processor = machine->processor;
	struct go_frame frame;

	if (owner.relation != GO_CALLEE_CALLS_IT ||
	    !sites_go_frame(unwinder->sites, sites_find(unwinder->sites, unwinder->process, owner.address), &frame) ||
	    !frame.size)
		return false;
	machine_set(machine, processor->stack_pointer,
		    machine->registers[processor->frame_pointer] - record_offset(machine, &frame));
	machine_set(machine, processor->program_counter, owner.address + 1);
	unwinder->is_interrupted = false;
	return true;
}

static bool step_across_stacks(struct unwinder *unwinder, const struct go_frame *frame)
{
	struct machine *machine = &unwinder->machine;
	const struct processor *processor = machine->processor;
	uint64_t record = machine->registers[processor->frame_pointer], return_address;
	struct go_callee owner = {.relation = GO_CALLEE_UNKNOWN};

	if (frame->role == GO_CLONE)
		return unwinder_end(unwinder, ENDING_WHOLE);
	if (frame->role == GO_CALLBACK && !unwinder->is_interrupted)
		return step_out_of_callback(unwinder, frame);
	/* A function that was called on the thread's stack stays there, and only aligns the stack pointer. */
	if (record >= machine->registers[processor->stack_pointer] &&
	    machine_read(machine, record + WORD, &return_address))
		owner = sites_go_callee(unwinder->sites, unwinder->process, return_address & machine->address_mask,
					unwinder_address(unwinder));
	if (!frame->size && frame->role != GO_MORESTACK && step_to_owner_of_record(unwinder, owner))
		return true;
	if (frame->size && owner.relation == GO_CALLEE_SAME) {
		machine_set(machine, processor->stack_pointer, record - record_offset(machine, frame));
		return step_or_join_chain(unwinder, frame);
	}
	if (unwinder->goroutine_chain.left)
		take_goroutine_chain(unwinder);
	else if (!is_chain_intact(unwinder))
		unwinder->chain.left = 0;
	return unwinder_end(unwinder, chain_follow(unwinder));
}

bool go_step(struct unwinder *unwinder, const struct go_frame *frame)
{
	struct machine *machine = &unwinder->machine;
	const struct processor *processor = machine->processor;

	unwinder->checks_records = true;
	unwinder->has_left_goroutine |= frame->role == GO_RESCHEDULES;
	if (frame->role == GO_OUTERMOST)
		return unwinder_end(unwinder, ENDING_WHOLE);
	if (unwinder->lacks_stack_pointer && !frame->switches_stacks)
		machine_set(machine, processor->stack_pointer,
			    machine->registers[processor->frame_pointer] - record_offset(machine, frame));
	unwinder->lacks_stack_pointer = false;
	if (frame->switches_stacks && !is_on_callers_stack(unwinder, frame))
		return step_across_stacks(unwinder, frame);
	return step_or_join_chain(unwinder, frame);
}

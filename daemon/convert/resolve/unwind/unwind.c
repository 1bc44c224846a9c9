#include "convert/resolve/unwind/unwind.h"

enum { FRAMES_MAX = 8192 };

struct unwinder {
	struct sites *sites;
	const struct process *process;
	struct machine machine;
	/* The chain's return addresses that are still ahead, and the frame that holds the first of them. */
	struct cursor chain;
	uint64_t chain_frame;
	bool chain_is_cut, keeps_chain;
};

static bool load_machine(struct machine *machine, const struct raw_stack *stack)
{
	const struct processor *processor = machine->processor;
	struct cursor values = cursor_over(stack->registers);

	for (uint64_t mask = stack->register_mask; mask && __builtin_ctzll(mask) < processor->register_count;
	     mask &= mask - 1)
		machine_set(machine, __builtin_ctzll(mask), cursor_u64(&values));
	if (!machine_knows(machine, processor->program_counter) || !machine_knows(machine, processor->stack_pointer) ||
	    !machine_knows(machine, processor->frame_pointer))
		return false;
	machine->memory = stack->memory;
	machine->memory_start = machine->registers[processor->stack_pointer];
	return true;
}

/* A register that was no frame pointer leads to addresses that are no code. */
static enum stack_ending follow_chain(struct unwinder *unwinder, address_vector *out)
{
	uint64_t mask = unwinder->machine.processor->address_mask,
		 *next = vector_extend(out, ALIGN_8(unwinder->chain.left) / sizeof(uint64_t));

	for (struct cursor in = cursor_over(cursor_rest(&unwinder->chain)); in.left; next++) {
		*next = (cursor_u64(&in) & mask) - 1;
		if (!unwinder->keeps_chain && sites_find(unwinder->sites, unwinder->process, *next) == SITE_UNMAPPED) {
			out->count = next - out->items;
			return ENDING_OPEN;
		}
	}
	return unwinder->chain_is_cut ? ENDING_CUT : ENDING_OPEN;
}

static enum stack_ending join_chain(struct unwinder *unwinder, address_vector *out)
{
	struct machine *machine = &unwinder->machine;
	uint8_t frame_pointer = machine->processor->frame_pointer;

	bool is_unrestored = machine->registers[frame_pointer] == unwinder->chain_frame;
	uint64_t passed = 0;

	while (unwinder->chain.left && unwinder->chain_frame < machine->registers[machine->processor->stack_pointer]) {
		passed = cursor_u64(&unwinder->chain) & machine->processor->address_mask;
		if (!machine_read(machine, unwinder->chain_frame, &unwinder->chain_frame))
			return ENDING_OPEN;
	}
	/* Go's call-frame information says nothing of the frame pointer, but there the chain has led to the same place.
	 */
	if (is_unrestored && passed - 1 == out->items[out->count - 1])
		return follow_chain(unwinder, out);
	if (!machine_knows(machine, frame_pointer) || machine->registers[frame_pointer] != unwinder->chain_frame)
		return ENDING_OPEN;
	return follow_chain(unwinder, out);
}

static bool step_by_frame_pointer(struct unwinder *unwinder)
{
	struct machine *machine = &unwinder->machine;
	const struct processor *processor = machine->processor;
	uint64_t frame = machine->registers[processor->frame_pointer], outer, address;

	if (!machine_knows(machine, processor->frame_pointer) || frame < machine->registers[processor->stack_pointer] ||
	    !machine_read(machine, frame, &outer) || !machine_read(machine, frame + sizeof(outer), &address))
		return false;
	machine_set(machine, processor->frame_pointer, outer);
	machine_set(machine, processor->stack_pointer, frame + 2 * sizeof(outer));
	machine_set(machine, processor->program_counter, address & processor->address_mask);
	return true;
}

/* Stubs, and the few instructions around clone(), have neither a frame nor call-frame information. */
static bool step_out_of_stub(struct unwinder *unwinder, uint32_t site)
{
	struct machine *machine = &unwinder->machine;
	const struct processor *processor = machine->processor;
	uint64_t *stack_pointer = &machine->registers[processor->stack_pointer],
		 address = machine->registers[processor->link_register];

	if (!sites_is_in_binary(unwinder->sites, site) ||
	    !(processor->link_register ? machine_knows(machine, processor->link_register)
				       : machine_read(machine, *stack_pointer, &address)))
		return false;
	address &= processor->address_mask;
	if (!sites_rule(unwinder->sites, sites_find(unwinder->sites, unwinder->process, address - 1)))
		return false;
	*stack_pointer += processor->link_register ? 0 : sizeof(address);
	machine_set(machine, processor->program_counter, address);
	return true;
}

static enum stack_ending walk(struct unwinder *unwinder, address_vector *out)
{
	struct machine *machine = &unwinder->machine;
	const uint64_t *program_counter = &machine->registers[machine->processor->program_counter];
	const uint64_t *stack_pointer = &machine->registers[machine->processor->stack_pointer];
	bool is_interrupted = true;

	for (size_t count = 0; count < FRAMES_MAX; count++) {
		uint64_t address = *program_counter - !is_interrupted, frame_start = *stack_pointer;
		uint32_t site = sites_find(unwinder->sites, unwinder->process, address);
		const struct frame_rule *rule = sites_rule(unwinder->sites, site);

		if (site == SITE_UNMAPPED && count)
			return *program_counter ? ENDING_CUT : ENDING_OPEN;
		/* A signal handler returns to the first instruction of its trampoline, which never called it. */
		vector_push(out, rule && rule->is_signal ? *program_counter : address);
		if (rule && rule->is_outermost)
			return ENDING_WHOLE;
		if (rule ? !frame_rule_apply(rule, machine)
			 : !(is_interrupted && site != SITE_UNMAPPED && step_out_of_stub(unwinder, site)) &&
				    !step_by_frame_pointer(unwinder))
			return join_chain(unwinder, out);
		if (!(rule && rule->is_signal) && *stack_pointer < frame_start + !is_interrupted)
			break;
		is_interrupted = rule && rule->is_signal;
	}
	return ENDING_CUT;
}

struct unwinding unwind(struct sites *sites, const struct process *process, const struct raw_stack *stack,
			bool keeps_chain, address_vector *out)
{
	struct unwinder unwinder = {
		sites,	       process,	   {sites->naming->trace->processor}, cursor_over(stack->user_frames), 0,
		stack->is_cut, keeps_chain};
	uint64_t leaf = cursor_u64(&unwinder.chain);

	if (load_machine(&unwinder.machine, stack)) {
		unwinder.chain_frame = unwinder.machine.registers[unwinder.machine.processor->frame_pointer];
		enum stack_ending ending = walk(&unwinder, out);

		return (struct unwinding){ending, unwinder.machine.needed_words, unwinder.machine.missed_end};
	}
	if (!stack->user_frames.size)
		return (struct unwinding){stack->is_cut ? ENDING_CUT : ENDING_WHOLE};
	vector_push(out, leaf);
	return (struct unwinding){follow_chain(&unwinder, out)};
}

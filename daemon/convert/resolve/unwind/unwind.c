#include "convert/resolve/unwind/unwind.h"

#include "convert/resolve/hotspot/steps.h"
#include "convert/resolve/unwind/chain.h"
#include "convert/resolve/unwind/go_steps.h"

enum { FRAMES_MAX = 8192 };

static int count_address_bits(const struct trace *trace, const struct process *process)
{
	const struct processor *processor = trace->processor;
	int bits = processor->address_bits_min;

	if (bits == processor->address_bits_max)
		return bits;
	if (trace->address_bits >= bits && trace->address_bits <= processor->address_bits_max)
		return (int)trace->address_bits;
	/* A signature lies above the machine's addresses, so a mask that just covers the mappings removes it. */
	for (size_t index = process->mappings.count; index--;) {
		uint64_t last = process->mappings.items[index].end - 1;

		if (last >> processor->address_bits_max)
			continue;
		while (last >> bits)
			bits++;
		break;
	}
	return bits;
}

uint64_t unwind_address_mask(const struct trace *trace, const struct process *process)
{
	return UINT64_MAX >> (64 - count_address_bits(trace, process));
}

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

static bool step_by_frame_pointer(struct unwinder *unwinder)
{
	struct machine *machine = &unwinder->machine;
	const struct processor *processor = machine->processor;
	uint64_t frame = machine->registers[processor->frame_pointer], outer, address, size;

	if (!machine_knows(machine, processor->frame_pointer) || frame < machine->registers[processor->stack_pointer] ||
	    !machine_read(machine, frame, &outer) || !machine_read(machine, frame + sizeof(outer), &address))
		return false;
	address &= machine->address_mask;
	if (chain_is_false_lead(unwinder, address))
		return false;
	bool has_size = processor->link_register && sites_arm64_frame_end(unwinder->sites, unwinder->process, address,
									  unwinder_address(unwinder), &size);

	unwinder->lacks_stack_pointer = processor->link_register && !has_size;
	machine_set(machine, processor->frame_pointer, outer);
	machine_set(machine, processor->stack_pointer, frame + (has_size ? size : FRAME_RECORD_SIZE));
	machine_set(machine, processor->program_counter, address);
	return true;
}

/* Whether a function that was interrupted has already put the link register into a frame record. */
static bool has_saved_link(struct machine *machine)
{
	const struct processor *processor = machine->processor;
	uint64_t saved;

	return machine_read(machine, machine->registers[processor->frame_pointer] + sizeof(saved), &saved) &&
	       !((saved ^ machine->registers[processor->link_register]) & machine->address_mask);
}

/* Stubs, and the few instructions around clone(), have neither a frame nor call-frame information. */
static bool step_out_of_stub(struct unwinder *unwinder, uint32_t site)
{
	struct machine *machine = &unwinder->machine;
	const struct processor *processor = machine->processor;
	uint64_t *stack_pointer = &machine->registers[processor->stack_pointer],
		 address = machine->registers[processor->link_register];

	if (!unwinder->is_interrupted || site == SITE_UNMAPPED || !sites_is_in_binary(unwinder->sites, site) ||
	    !(processor->link_register ? machine_knows(machine, processor->link_register) && !has_saved_link(machine)
				       : machine_read(machine, *stack_pointer, &address)))
		return false;
	address &= machine->address_mask;
	uint32_t caller = sites_find(unwinder->sites, unwinder->process, address - 1);

	if (!sites_go_frame(unwinder->sites, caller, &(struct go_frame){0}) && !sites_rule(unwinder->sites, caller))
		return false;
	if (chain_is_false_lead(unwinder, address))
		return false;
	*stack_pointer += processor->link_register ? 0 : sizeof(address);
	machine_set(machine, processor->program_counter, address);
	return true;
}

static bool step_by_rule(struct unwinder *unwinder, const struct frame_rule *rule)
{
	if (unwinder->lacks_stack_pointer && !frame_rule_find_stack_pointer(rule, &unwinder->machine))
		return false;
	unwinder->lacks_stack_pointer = false;
	return frame_rule_apply(rule, &unwinder->machine);
}

/* A handler may run on a stack of its own, as Go's do. The interrupted code's stack is then not in the copy, and the
 * chain goes on from the handler's record. */
static bool step_out_of_signal(struct unwinder *unwinder, const struct frame_rule *rule)
{
	struct machine *machine = &unwinder->machine;
	const struct processor *processor = machine->processor;
	uint64_t trampoline = unwinder_address(unwinder), context = machine->registers[processor->stack_pointer];
	uint64_t skipped = 0;

	if (unwinder->lacks_stack_pointer || !frame_rule_apply(rule, machine))
		return unwinder_end(unwinder, chain_join(unwinder));
	uint64_t address = machine->registers[processor->program_counter];
	bool was_interrupted = unwinder->is_interrupted;

	unwinder->is_interrupted = true;
	if (machine->registers[processor->stack_pointer] - machine->memory_start < machine->memory.size)
		return true;
	if (sites_find(unwinder->sites, unwinder->process, address) == SITE_UNMAPPED)
		return unwinder_end(unwinder, ENDING_CUT);
	vector_push(unwinder->out, address);
	if (!chain_skip_below(unwinder, context, &skipped) ||
	    !(was_interrupted || skipped == trampoline ||
	      machine->registers[processor->frame_pointer] == unwinder->chain_frame))
		return unwinder_end(unwinder, ENDING_OPEN);
	/* On arm64 the kernel adds a record of its own, which holds the link register. */
	if (processor->link_register)
		cursor_u64(&unwinder->chain);
	unwinder->checks_records = true;
	return unwinder_end(unwinder, chain_follow(unwinder));
}

/* Appends the current frame, and moves the machine to its caller. */
static bool step(struct unwinder *unwinder, uint32_t site, uint64_t address)
{
	struct machine *machine = &unwinder->machine;
	const uint64_t *stack_pointer = &machine->registers[machine->processor->stack_pointer];
	uint64_t lowest = *stack_pointer + !unwinder->is_interrupted;
	struct go_frame go;

	vector_push(unwinder->out, address);
	if (sites_go_frame(unwinder->sites, site, &go))
		return go_step(unwinder, &go);
	const struct frame_rule *rule = sites_rule(unwinder->sites, site);

	if (rule && rule->is_outermost)
		return unwinder_end(unwinder, ENDING_WHOLE);
	if (rule && rule->is_signal) {
		/* A signal handler returns to the first instruction of its trampoline, which never called it. */
		unwinder->out->items[unwinder->out->count - 1] += !unwinder->is_interrupted;
		return step_out_of_signal(unwinder, rule);
	}
	if (rule ? !step_by_rule(unwinder, rule)
		 : !step_out_of_stub(unwinder, site) && !step_by_frame_pointer(unwinder))
		return unwinder_end(unwinder, chain_join(unwinder));
	unwinder->is_interrupted = false;
	return *stack_pointer >= lowest || unwinder_end(unwinder, ENDING_CUT);
}

static enum stack_ending walk(struct unwinder *unwinder)
{
	const uint64_t *program_counter = &unwinder->machine.registers[unwinder->machine.processor->program_counter];

	for (size_t count = 0; count < FRAMES_MAX; count++) {
		uint64_t address = *program_counter - !unwinder->is_interrupted;
		uint32_t site = sites_find(unwinder->sites, unwinder->process, address);

		if (site == SITE_UNMAPPED && count)
			return *program_counter ? ENDING_CUT : ENDING_OPEN;
		if (!(hotspot_has_frame(unwinder, site) ? hotspot_step(unwinder, !count)
							: step(unwinder, site, address)))
			return unwinder->ending;
	}
	return ENDING_CUT;
}

struct unwinding unwind(struct sites *sites, const struct process *process, const struct raw_stack *stack,
			bool keeps_chain, address_vector *out)
{
	const struct trace *trace = sites->naming->trace;
	struct unwinder unwinder = {
		.sites = sites,
		.process = process,
		.machine = {.processor = trace->processor, .address_mask = unwind_address_mask(trace, process)},
		.out = out,
		.chain = cursor_over(stack->user_frames),
		.chain_is_cut = stack->is_cut,
		.keeps_chain = keeps_chain,
		.is_interrupted = true,
	};
	uint64_t leaf = cursor_u64(&unwinder.chain);

	if (load_machine(&unwinder.machine, stack)) {
		unwinder.chain_frame = unwinder.machine.registers[trace->processor->frame_pointer];
		chain_set_aside_if_detached(&unwinder);
		enum stack_ending ending = walk(&unwinder);

		return (struct unwinding){.ending = ending,
					  .needed_words = unwinder.machine.needed_words,
					  .missed_end = unwinder.machine.missed_end};
	}
	if (!stack->user_frames.size)
		return (struct unwinding){.ending = stack->is_cut ? ENDING_CUT : ENDING_WHOLE};
	vector_push(out, leaf);
	return (struct unwinding){.ending = chain_follow(&unwinder)};
}

#include "convert/resolve/unwind/chain.h"

bool chain_skip_below(struct unwinder *unwinder, uint64_t address, uint64_t *skipped)
{
	struct machine *machine = &unwinder->machine;

	while (unwinder->chain.left && unwinder->chain_frame >= machine->memory_start &&
	       unwinder->chain_frame < address) {
		*skipped = cursor_u64(&unwinder->chain) & machine->address_mask;
		if (!machine_read(machine, unwinder->chain_frame, &unwinder->chain_frame))
			return false;
	}
	return true;
}

uint64_t chain_peek(const struct unwinder *unwinder)
{
	struct cursor in = unwinder->chain;

	return cursor_u64(&in) & unwinder->machine.address_mask;
}

void chain_set_aside_if_detached(struct unwinder *unwinder)
{
	if (chain_peek(unwinder))
		return;
	cursor_u64(&unwinder->chain);
	unwinder->goroutine_chain = unwinder->chain;
	unwinder->chain.left = 0;
}

/* Go's own linker drops the call-frame information of C code, which keeps no frame pointer either. Only the runtime's
 * assembly calls such code. */
bool chain_is_false_lead(struct unwinder *unwinder, uint64_t return_address)
{
	struct sites *sites = unwinder->sites;
	uint32_t site = sites_find(sites, unwinder->process, unwinder_address(unwinder));
	struct go_frame caller;

	return sites_go_frame(sites, sites_find(sites, unwinder->process, return_address - 1), &caller) &&
	       !caller.is_assembly && site != SITE_UNMAPPED && sites_is_in_binary(sites, site) &&
	       !sites_go_frame(sites, site, &(struct go_frame){0}) && !sites_rule(sites, site);
}

/* Before Go 1.21 systemstack has no frame record. It runs a function literal, which its caller defines. */
static bool add_caller_of_systemstack(struct unwinder *unwinder)
{
	address_vector *out = unwinder->out;
	uint64_t call;

	if (unwinder->is_interrupted ||
	    !sites_go_enclosing_call(unwinder->sites, unwinder->process, out->items[out->count - 2],
				     unwinder_address(unwinder), &call))
		return false;
	vector_push(out, call);
	return true;
}

/* A function without a frame record leaves its caller out of the chain. The next return address follows the call of
 * that caller, though, and a direct call names it. `go` is NULL for code that is not Go's. */
static void add_skipped_caller(struct unwinder *unwinder, const struct go_frame *go, uint64_t return_address)
{
	struct go_callee callee =
		sites_go_callee(unwinder->sites, unwinder->process, return_address, unwinder_address(unwinder));
	bool has_record = go && go->size, is_plain_leaf = go && go->role == GO_ORDINARY && !go->switches_stacks;

	/* A prologue calls morestack, so its function is missing as well as that one's caller. */
	if (callee.relation == GO_CALLEE_CALLS_IT && go && go->role == GO_MORESTACK)
		callee.relation = GO_CALLEE_OTHER;
	if (callee.relation == GO_CALLEE_CALLS_IT) {
		vector_push(unwinder->out, callee.address);
		return;
	}
	if (callee.relation == GO_CALLEE_SAME || has_record)
		return;
	if (callee.relation == GO_CALLEE_UNKNOWN && go && go->role == GO_SYSTEMSTACK &&
	    add_caller_of_systemstack(unwinder))
		return;
	/* The compiler gives a frame to every function that calls, so only one is missing above a plain leaf. */
	if (callee.relation == GO_CALLEE_UNKNOWN || !is_plain_leaf)
		vector_push(unwinder->out, UNKNOWN_CALLERS);
	if (callee.relation == GO_CALLEE_OTHER)
		vector_push(unwinder->out, callee.address);
}

/* Go's runtime has functions without a frame record, and calls C, which often keeps none. */
static bool may_skip_caller(struct unwinder *unwinder, uint32_t site, const struct go_frame *go)
{
	if (go)
		return !go->size || unwinder->is_interrupted;
	const struct frame_rule *rule = sites_rule(unwinder->sites, site);

	return rule && (rule->is_signal || !frame_rule_has_record(rule, unwinder->machine.processor));
}

/* Whether the stack is whole with this frame. Since Go 1.21, and always on arm64, morestack cuts the chain as mcall
 * does. Before, the chain is out of date once the goroutine may run elsewhere. */
static bool ends_go_stack(struct unwinder *unwinder, const struct go_frame *go, bool has_next)
{
	unwinder->has_left_goroutine |= go->role == GO_RESCHEDULES;
	if (go->role == GO_MORESTACK && !unwinder->is_interrupted)
		return !has_next || unwinder->has_left_goroutine || unwinder->machine.processor->link_register;
	return go->role == GO_OUTERMOST;
}

/* On arm64, a function that switches stacks may load the other stack's frame pointer, which leads to other callers. */
static bool has_foreign_record(struct unwinder *unwinder, const struct go_frame *go, uint64_t return_address)
{
	return go->switches_stacks && unwinder->machine.processor->link_register &&
	       sites_go_callee(unwinder->sites, unwinder->process, return_address, unwinder_address(unwinder))
			       .relation == GO_CALLEE_OTHER;
}

/* In newer releases crosscall2 makes two frame records, and the inner one has no return address. */
static bool is_at_second_record(struct unwinder *unwinder)
{
	return unwinder->chain.left > sizeof(uint64_t) &&
	       sites_find(unwinder->sites, unwinder->process, chain_peek(unwinder) - 1) == SITE_UNMAPPED;
}

enum stack_ending chain_follow(struct unwinder *unwinder)
{
	struct sites *sites = unwinder->sites;
	uint32_t site = sites_find(sites, unwinder->process, unwinder_address(unwinder));

	while (unwinder->keeps_chain && unwinder->chain.left)
		vector_push(unwinder->out, (cursor_u64(&unwinder->chain) & unwinder->machine.address_mask) - 1);
	while (!unwinder->keeps_chain) {
		struct go_frame frame;
		const struct go_frame *go = sites_go_frame(sites, site, &frame) ? &frame : NULL;

		if (go && go->role == GO_ENTRY_FROM_C && is_at_second_record(unwinder))
			cursor_u64(&unwinder->chain);
		bool is_at_end = !unwinder->chain.left;
		uint64_t next = cursor_u64(&unwinder->chain) & unwinder->machine.address_mask;
		uint32_t next_site = is_at_end ? SITE_UNMAPPED : sites_find(sites, unwinder->process, next - 1);

		unwinder->checks_records |= go != NULL;
		if (go && ends_go_stack(unwinder, go, next_site != SITE_UNMAPPED))
			return ENDING_WHOLE;
		if (is_at_end)
			break;
		/* A register that was no frame pointer leads to addresses that are no code. */
		if (next_site == SITE_UNMAPPED)
			return ENDING_OPEN;
		if (go ? has_foreign_record(unwinder, go, next) : chain_is_false_lead(unwinder, next))
			return ENDING_CUT;
		if (unwinder->checks_records && may_skip_caller(unwinder, site, go))
			add_skipped_caller(unwinder, go, next);
		const struct frame_rule *rule = go && !sites_go_frame(sites, next_site, &(struct go_frame){0})
							? sites_rule(sites, next_site)
							: NULL;

		unwinder->is_interrupted = go && go->role == GO_INJECTED;
		if (unwinder->is_interrupted || (rule && rule->is_signal))
			next_site = sites_find(sites, unwinder->process, next);
		else
			next--;
		vector_push(unwinder->out, next);
		site = next_site;
	}
	return unwinder->chain_is_cut ? ENDING_CUT : ENDING_OPEN;
}

enum stack_ending chain_join(struct unwinder *unwinder)
{
	struct machine *machine = &unwinder->machine;
	uint8_t frame_pointer = machine->processor->frame_pointer;
	uint64_t stack_pointer = machine->registers[machine->processor->stack_pointer], skipped = 0;
	bool is_unrestored = machine->registers[frame_pointer] == unwinder->chain_frame;

	if (!chain_skip_below(unwinder, stack_pointer, &skipped) ||
	    (unwinder->chain.left && unwinder->chain_frame < stack_pointer))
		return ENDING_OPEN;
	/* The DWARF of Go before 1.18 says nothing of the frame pointer, but the chain has led to the same place. */
	if (is_unrestored && skipped - 1 == unwinder_address(unwinder))
		return chain_follow(unwinder);
	if (!machine_knows(machine, frame_pointer) || machine->registers[frame_pointer] != unwinder->chain_frame)
		return ENDING_OPEN;
	return chain_follow(unwinder);
}

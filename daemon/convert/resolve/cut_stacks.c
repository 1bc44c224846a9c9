#include "convert/resolve/cut_stacks.h"

#include "base/sparse_words.h"
#include "convert/resolve/doubtful_mappings.h"
#include "convert/resolve/hotspot/steps.h"
#include "convert/resolve/unwind/unwind.h"

/* A read that lies further past the copy's end is taken to come from a register that held no stack address. */
enum { FRAME_SIZE_MAX = 8 << 20, GUESSED_FRAME_SIZE_MAX = 4096 };

static bool is_32_bit(struct sites *sites, const struct process *process)
{
	vector_for_each(mapping, &process->mappings) {
		struct module_key key = sites->pool->modules.items[mapping->id].key;
		struct binary *binary = key.path == process->executable && mapping->id && key.kind == MODULE_BINARY
						? sites_binary(sites, mapping->id)
						: NULL;

		if (binary)
			return gelf_getclass(binary_elf(binary)) == ELFCLASS32;
	}
	return false;
}

/* What keeps the code at an address from being unwound, however much of the stack there is. */
static struct cut explain_code(struct sites *sites, const struct process *process, uint64_t address)
{
	uint32_t site = sites_find(sites, process, address), module = range_map_find(&process->mappings, address)->id;
	struct module_key key = sites->pool->modules.items[module].key;

	if (sites_rule(sites, site) || sites_go_frame(sites, site, &(struct go_frame){0}))
		return (struct cut){.reason = CUT_UNEXPLAINED};
	if (!strcmp(pool_string(sites->pool, key.path), UNKNOWN_CODE_NAME))
		return (struct cut){.reason = CUT_IN_DOUBT};
	if (key.kind == MODULE_GENERATED)
		return (struct cut){.reason = CUT_IN_GENERATED, .module = module};
	return (struct cut){.reason = sites_is_in_binary(sites, site) ? CUT_WITHOUT_RULES : CUT_WITHOUT_FILE,
			    .module = module};
}

static struct cut explain_java(const struct unwinding *unwinding, uint64_t copied)
{
	if (unwinding->missed_end > copied && unwinding->missed_end - copied <= GUESSED_FRAME_SIZE_MAX)
		return (struct cut){.reason = CUT_AT_COPY_END, .copied = copied, .needed = unwinding->missed_end};
	return (struct cut){.reason = CUT_IN_JAVA};
}

static struct cut explain_by_unwinding(struct sites *sites, const struct process *process,
				       const struct raw_stack *stack)
{
	AUTO_VECTOR address_vector addresses = {0};
	struct unwinding unwinding = unwind(sites, process, stack, false, &addresses);
	uint64_t copied = stack->registers.size ? stack->memory.size : 0;

	if (addresses.count && copied && hotspot_ends_stack(sites, process, addresses.items[addresses.count - 1]))
		return explain_java(&unwinding, copied);
	if (!addresses.count || sites_find(sites, process, addresses.items[addresses.count - 1]) == SITE_UNMAPPED)
		return (struct cut){.reason = CUT_UNEXPLAINED};
	struct cut cut = explain_code(sites, process, addresses.items[addresses.count - 1]);
	/* A chain that was cut at its greatest length says nothing of the code in which it ends. */
	bool is_chain_too_long = stack->is_cut && unwinding.ending == ENDING_CUT;
	bool may_be_frame = cut.reason == CUT_IN_GENERATED || cut.reason == CUT_WITHOUT_RULES;
	uint64_t reach = may_be_frame && !is_chain_too_long ? GUESSED_FRAME_SIZE_MAX : FRAME_SIZE_MAX;

	if (cut.reason == CUT_IN_DOUBT && !is_chain_too_long)
		return cut;
	if (!copied)
		return may_be_frame && !is_chain_too_long ? cut : (struct cut){.reason = CUT_WITHOUT_COPY};
	if (cut.reason != CUT_WITHOUT_FILE && unwinding.missed_end > copied && unwinding.missed_end - copied <= reach)
		return (struct cut){.reason = CUT_AT_COPY_END, .copied = copied, .needed = unwinding.missed_end};
	return cut;
}

struct cut cut_stack_explain(struct sites *sites, const struct process *process, const struct raw_stack *stack)
{
	AUTO_VECTOR byte_vector memory = {0};
	struct raw_stack expanded = *stack;

	if (stack->frames.size)
		return (struct cut){.reason = CUT_UNEXPLAINED};
	if (is_32_bit(sites, process))
		return (struct cut){.reason = CUT_IN_32_BITS};
	if (stack->is_shed)
		return (struct cut){.reason = CUT_SHED};
	if (stack->is_sparse) {
		sparse_words_expand(stack->memory, &memory);
		expanded.memory = (struct bytes){memory.items, memory.count};
		expanded.is_sparse = false;
	}
	return explain_by_unwinding(sites, process, &expanded);
}

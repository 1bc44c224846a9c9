#include "convert/probes/function_exits.h"

#include "base/intern.h"
#include "convert/probes/probes.h"
#include "convert/resolve/go/module_data.h"
#include "convert/resolve/instructions.h"

enum { FOLLOWED_FUNCTIONS_MAX = 32 };

struct search {
	struct binary *binary;
	const struct processor *processor;
	const address_vector *starts;
	function_extents extents; /* of all functions with call-frame information */
	struct pclntab go_table;
	struct intern_table followed; /* by their starts */
	function_exits *out;
	bool has_returns, jumps_away;
};

static void search_free(struct search *search)
{
	vector_free(&search->extents);
	intern_table_free(&search->followed);
}

/* The stubs there go on to a function that the loader chooses. */
static bool is_in_linkage_table(Elf *elf, uint64_t address)
{
	static const char *const names[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
	GElf_Shdr header;

	for (size_t index = 0; index < ARRAY_LENGTH(names); index++)
		if (gelf_getshdr(elf_file_section(elf, names[index]), &header) &&
		    address - header.sh_addr < header.sh_size)
			return true;
	return false;
}

/* An empty one where the address is in no function. */
static struct function_extent find_extent(struct search *search, uint64_t address)
{
	size_t count = vector_count_up_to(&search->extents, start, address);
	const struct symbol *symbol = symbols_find(&binary_symbols(search->binary)->functions, address);
	struct go_function function;

	if (count && function_extent_has(search->extents.items[count - 1], address))
		return search->extents.items[count - 1];
	if (symbol && symbol->is_sized)
		return (struct function_extent){symbol->start, symbol->end};
	if (search->go_table.function_count && pclntab_find(&search->go_table, address, &function))
		return (struct function_extent){function.start, function.end};
	return (struct function_extent){0};
}

static bool is_start(const struct search *search, uint64_t address)
{
	vector_for_each(start, search->starts)
		if (*start == address)
			return true;
	return false;
}

/* An indirect jump is a switch, which may be hot, unless the function has given up its frame by then. */
static bool has_no_frame(const struct search *search, uint64_t address)
{
	AUTO_FREE struct frame_rule *rule = binary_frame_rule(search->binary, address);

	return rule && frame_rule_is_of_entry(rule, search->processor);
}

static void add_exit(struct search *search, const struct instruction *instruction, const char *role)
{
	if (instruction->can_be_probed)
		vector_push(search->out, {instruction->address, role});
}

static void add_jump_away(struct search *search, const struct instruction *jump)
{
	add_exit(search, jump, "jump-away");
	search->jumps_away = true;
}

static bool jumps_back(const struct search *search, const struct instruction *instruction)
{
	return instruction->kind >= INSTRUCTION_JUMP && is_start(search, instruction->target);
}

/* Says whether the code could be decoded. */
static bool follow(struct search *search, struct function_extent extent) /* NOLINT(misc-no-recursion): it is bounded */
{
	Elf *elf = binary_elf(search->binary);
	AUTO_VECTOR instruction_vector list = {0};

	if (intern_find(&search->followed, &extent.start, sizeof(extent.start)) != INTERN_MISSING)
		return true;
	if (intern_count(&search->followed) >= FOLLOWED_FUNCTIONS_MAX + search->starts->count ||
	    !instructions_decode(elf, search->processor, extent, &list))
		return false;
	intern(&search->followed, &extent.start, sizeof(extent.start));
	vector_for_each(next, &list) {
		bool follows_jump_back = next > list.items && next[-1].kind == INSTRUCTION_CONDITIONAL_JUMP &&
					 jumps_back(search, next - 1);

		if (next->kind == INSTRUCTION_RETURN) {
			add_exit(search, next, "return");
			search->has_returns = true;
		} else if (jumps_back(search, next)) {
			add_exit(search, next, "jump-back");
		} else if (follows_jump_back) {
			add_exit(search, next, "not-back");
		}
		if (next->kind == INSTRUCTION_INDIRECT_JUMP && has_no_frame(search, next->address))
			add_jump_away(search, next);
		if (next->kind < INSTRUCTION_JUMP || function_extent_has(extent, next->target))
			continue;
		struct function_extent target = find_extent(search, next->target);

		if (is_in_linkage_table(elf, next->target) || (target.end && !follow(search, target)))
			add_jump_away(search, next);
	}
	return true;
}

/* A call of a function, or a jump from one function to another. */
struct edge {
	uint64_t target;
	uint64_t jumper; /* the start of the function that jumps; 0 for a call */
	struct instruction after_call;
};

typedef VECTOR(struct edge) edge_vector;

static void list_edges(const struct search *search, edge_vector *out)
{
	AUTO_VECTOR instruction_vector list = {0};

	vector_for_each(extent, &search->extents) {
		if (!instructions_decode(binary_elf(search->binary), search->processor, *extent, &list))
			continue;
		vector_for_each(next, &list) {
			if (next->kind == INSTRUCTION_CALL && next + 1 < list.items + list.count)
				vector_push(out, {.target = next->target, .after_call = next[1]});
			if (next->kind >= INSTRUCTION_JUMP && !function_extent_has(*extent, next->target))
				vector_push(out, {.target = next->target, .jumper = extent->start});
		}
	}
}

/* A function that jumps to the probed one has that return to its own callers. */
static void add_callers(struct search *search)
{
	CLEANUP(intern_table_free) struct intern_table callees = {0};
	AUTO_VECTOR edge_vector edges = {0};

	list_edges(search, &edges);
	vector_for_each(start, search->starts)
		intern(&callees, start, sizeof(*start));
	for (uint32_t id = 0; id < intern_count(&callees) && id < PROBE_SITES_MAX; id++) {
		vector_for_each(edge, &edges) {
			if (edge->target != *(const uint64_t *)intern_key(&callees, id))
				continue;
			if (edge->jumper)
				intern(&callees, &edge->jumper, sizeof(edge->jumper));
			else if (search->starts->count + search->out->count < PROBE_SITES_MAX)
				add_exit(search, &edge->after_call, "after-call");
		}
	}
}

struct error *function_exits_find(struct binary *binary, const struct processor *processor,
				  const address_vector *starts, function_exits *out)
{
	CLEANUP(search_free) struct search search = {binary, processor, starts, .out = out};
	Elf *elf = binary_elf(binary);

	function_extents_read(elf, &search.extents);
	if (!module_data_is_expected(elf) || !module_data_find_table(elf, &search.go_table))
		search.go_table.function_count = 0;
	vector_for_each(start, starts)
		if (!follow(&search, find_extent(&search, *start)))
			return error_new("its size is not known or it has data among its instructions, so its returns "
					 "cannot be probed safely; uprobe: gives its calls without durations");
	if (!search.has_returns && !search.jumps_away)
		return error_new("it never returns; uprobe: gives its calls without durations");
	if (search.jumps_away)
		add_callers(&search);
	return NULL;
}

#include "convert/resolve/python/interpreters.h"

#include "base/python.h"
#include "convert/resolve/instructions.h"

#include <fnmatch.h>

struct interpreter {
	bool is_examined;
	function_extents loop; /* as offsets in the file; empty for another module */
};

static void add_part(struct binary *binary, struct function_extent part, function_extents *out)
{
	uint64_t offset;

	if (!elf_file_offset_of(binary_elf(binary), part.start, &offset))
		return;
	vector_for_each(known, out)
		if (known->start == offset)
			return;
	vector_push(out, {offset, offset + part.end - part.start});
}

/* The compiler puts the loop's rare paths elsewhere, where stripping leaves them no name. The loop jumps there without
 * giving up its frame. */
static void add_cold_parts(struct binary *binary, const struct processor *processor, struct function_extent loop,
			   function_extents *out)
{
	AUTO_VECTOR instruction_vector list = {0};
	AUTO_VECTOR function_extents extents = {0};
	struct function_extent last = loop;

	instructions_decode(binary_elf(binary), processor, loop, &list);
	function_extents_read(binary_elf(binary), &extents);
	vector_for_each(jump, &list) {
		if (jump->kind < INSTRUCTION_JUMP || function_extent_has(loop, jump->target) ||
		    function_extent_has(last, jump->target))
			continue;
		size_t count = vector_count_up_to(&extents, start, jump->target);
		AUTO_FREE struct frame_rule *rule = binary_frame_rule(binary, jump->target);

		if (count && rule && !frame_rule_is_of_entry(rule, processor) &&
		    function_extent_has(extents.items[count - 1], jump->target))
			add_part(binary, last = extents.items[count - 1], out);
	}
}

static void examine(struct sites *sites, uint32_t module, function_extents *out)
{
	bool is_candidate = sites->pool->modules.items[module].key.kind == MODULE_BINARY &&
			    !fnmatch(PYTHON_FILES, pool_module_name(sites->pool, module), FNM_EXTMATCH);
	struct binary *binary = is_candidate ? sites_binary(sites, module) : NULL;

	if (!binary)
		return;
	symbols_sort(&binary_symbols(binary)->functions);
	vector_for_each(symbol, &binary_symbols(binary)->functions.entries) {
		if (!string_starts_with(symbol->name, "_PyEval_EvalFrameDefault"))
			continue;
		struct function_extent loop = {symbol->start, symbol->end};
		size_t count = out->count;

		add_part(binary, loop, out);
		if (out->count > count && !strstr(symbol->name, ".cold"))
			add_cold_parts(binary, sites->naming->finder.processor, loop, out);
	}
}

bool interpreters_include(struct interpreters *interpreters, struct sites *sites, uint32_t module)
{
	struct interpreter *interpreter = vector_slot(&interpreters->by_module, module);

	if (module && !interpreter->is_examined)
		examine(sites, module, &interpreter->loop);
	interpreter->is_examined = true;
	return interpreter->loop.count;
}

bool interpreters_is_loop(const struct interpreters *interpreters, const struct location *location)
{
	vector_for_each(part, &interpreters->by_module.items[location->module].loop)
		if (function_extent_has(*part, location->file_offset))
			return true;
	return false;
}

void interpreters_free(struct interpreters *interpreters)
{
	vector_for_each(interpreter, &interpreters->by_module)
		vector_free(&interpreter->loop);
	vector_free(&interpreters->by_module);
}

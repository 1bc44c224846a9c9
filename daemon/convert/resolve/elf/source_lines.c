#include "convert/resolve/elf/source_lines.h"

#include <dwarf.h>

enum { NESTING_MAX = 256 };

struct code_range {
	uint64_t start, end;
	size_t index; /* of a unit, or of a function in its unit */
};

struct source_unit {
	Dwarf_Die die;
	struct split_unit *split; /* has the functions, if the unit is only a skeleton; or NULL */
	bool is_indexed, is_skeleton;
	code_range_vector function_ranges;
	VECTOR(Dwarf_Die) functions;
};

typedef VECTOR(Dwarf_Die) die_vector;

static ptrdiff_t next_range(const struct split_unit *split, Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base,
			    Dwarf_Addr *start, Dwarf_Addr *end)
{
	return split ? split_unit_ranges(split, die, next, base, start, end)
		     : dwarf_ranges(die, next, base, start, end);
}

static bool has_address(const struct split_unit *split, Dwarf_Die *die, uint64_t address)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = next_range(split, die, next, &base, &start, &end)) > 0;)
		if (start <= address && address < end)
			return true;
	return false;
}

/* Says whether there were any. A linker leaves the ranges of code that it has dropped at 0 or 1. */
static bool add_ranges(const struct split_unit *split, Dwarf_Die *die, size_t index, code_range_vector *out)
{
	Dwarf_Addr base, start, end;
	size_t before = out->count;

	for (ptrdiff_t next = 0; (next = next_range(split, die, next, &base, &start, &end)) > 0;)
		if (start > 1 && start < end)
			vector_push(out, {start, end, index});
	return out->count > before;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->index, a->index);
}

static const struct code_range *find_range(const code_range_vector *ranges, uint64_t address)
{
	size_t count = vector_count_up_to(ranges, start, address);

	return count && address < ranges->items[count - 1].end ? &ranges->items[count - 1] : NULL;
}

static uint32_t add_unit(struct source_lines *lines, Dwarf_Die *die)
{
	uint32_t index = intern(&lines->units.keys, &die->addr, sizeof(die->addr));

	vector_slot(&lines->units, index)->die = *die;
	return index;
}

static void index_units(struct source_lines *lines)
{
	Dwarf_Die die;

	lines->is_indexed = true;
	for (Dwarf_CU *next = NULL; !dwarf_get_units(lines->dwarf, next, &next, NULL, NULL, &die, NULL);)
		if (die.addr)
			add_ranges(NULL, &die, add_unit(lines, &die), &lines->unit_ranges);
	vector_sort(&lines->unit_ranges, compare_ranges);
}

static void index_functions(struct source_unit *unit, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	for (int ended = depth > NESTING_MAX || dwarf_child(parent, &die); !ended;
	     ended = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram &&
		    add_ranges(unit->split, &die, unit->functions.count, &unit->function_ranges))
			vector_push(&unit->functions, die);
		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
			index_functions(unit, &die, depth + 1);
	}
}

/* Appends the inlined calls that hold the address, from the outermost on, and says whether there was one. */
static bool find_inlined(const struct split_unit *split, Dwarf_Die *parent, uint64_t address, int depth,
			 die_vector *out)
{
	Dwarf_Die die;

	for (int ended = depth > NESTING_MAX || dwarf_child(parent, &die); !ended;
	     ended = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && has_address(split, &die, address)) {
			vector_push(out, die);
			find_inlined(split, &die, address, depth + 1, out);
			return true;
		}
		/* A block's own ranges do not always cover what is in it. */
		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
		    find_inlined(split, &die, address, depth + 1, out))
			return true;
	}
	return false;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? fallback : number;
}

static void index_unit(struct source_lines *lines, struct source_unit *unit)
{
	uint8_t type;

	unit->is_indexed = true;
	unit->is_skeleton =
		!dwarf_cu_info(unit->die.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) && type == DW_UT_skeleton;
	if (unit->is_skeleton)
		unit->split = split_files_find(&lines->split_files, &unit->die);
	index_functions(unit, unit->split ? &unit->split->die : &unit->die, 0);
	vector_sort(&unit->function_ranges, compare_ranges);
}

static void find_functions(struct source_lines *lines, struct source_unit *unit, uint64_t address, die_vector *out)
{
	if (!unit->is_indexed)
		index_unit(lines, unit);
	const struct code_range *range = find_range(&unit->function_ranges, address);

	if (range) {
		vector_push(out, unit->functions.items[range->index]);
		find_inlined(unit->split, &unit->functions.items[range->index], address, 0, out);
	}
}

/* .debug_aranges spares looking at every unit, but clang leaves it out, and it lists code that the linker dropped. */
static struct source_unit *find_unit(struct source_lines *lines, uint64_t address)
{
	Dwarf_Aranges *listed;
	Dwarf_Addr start;
	Dwarf_Off offset;
	Dwarf_Die die;

	if (lines->dwarf && !lines->is_indexed && !dwarf_getaranges(lines->dwarf, &listed, NULL) &&
	    !dwarf_getarangeinfo(dwarf_getarange_addr(listed, address), &start, NULL, &offset) && start > 1 &&
	    dwarf_offdie(lines->dwarf, offset, &die)) {
		uint32_t index = add_unit(lines, &die);

		return &lines->units.items[index];
	}
	if (lines->dwarf && !lines->is_indexed)
		index_units(lines);
	const struct code_range *range = find_range(&lines->unit_ranges, address);

	return range ? &lines->units.items[range->index] : NULL;
}

bool source_lines_function(struct source_lines *lines, uint64_t address, Dwarf_Die *out)
{
	struct source_unit *unit = find_unit(lines, address);
	AUTO_VECTOR die_vector functions = {0};

	if (unit)
		find_functions(lines, unit, address, &functions);
	if (functions.count)
		*out = functions.items[0];
	return functions.count > 0;
}

bool source_lines_find(struct source_lines *lines, uint64_t address, source_frame_vector *out)
{
	struct source_unit *unit = find_unit(lines, address);
	AUTO_VECTOR die_vector functions = {0};
	Dwarf_Files *files = NULL;
	int number = 0;

	if (!unit)
		return true;
	Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);

	dwarf_lineno(line, &number);
	dwarf_getsrcfiles(&unit->die, &files, NULL);
	find_functions(lines, unit, address, &functions);
	struct source_frame frame = {NULL, string_of(&unit->die, DW_AT_comp_dir), dwarf_linesrc(line, NULL, NULL),
				     number};

	if (!functions.count)
		vector_push(out, frame);
	while (functions.count) {
		Dwarf_Die *die = &functions.items[--functions.count];

		frame.function = string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);
		frame.function = frame.function ?: scoped_names_find(&lines->names, die);
		frame.start_line = number_of(die, DW_AT_decl_line, 0);
		vector_push(out, frame);
		frame.file = dwarf_filesrc(files, number_of(die, DW_AT_call_file, UINT32_MAX), NULL, NULL);
		frame.line = number_of(die, DW_AT_call_line, 0);
	}
	return !unit->is_skeleton;
}

void source_lines_free(struct source_lines *lines)
{
	vector_for_each(unit, &lines->units) {
		vector_free(&unit->function_ranges);
		vector_free(&unit->functions);
		split_unit_free(unit->split);
	}
	split_files_free(&lines->split_files);
	scoped_names_free(&lines->names);
	map_free(&lines->units);
	intern_table_free(&lines->units.keys);
	vector_free(&lines->unit_ranges);
}

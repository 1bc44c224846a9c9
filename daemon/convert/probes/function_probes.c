/* Probes at the start of a function, with the arguments that DWARF declares, and at its ends, with its result. */
#include "base/spelling.h"
#include "convert/probes/function_exits.h"
#include "convert/probes/probes.h"
#include "convert/resolve/go/module_data.h"
#include "convert/resolve/libiberty.h"

#include <dwarf.h>

struct parameter {
	const char *type; /* as the daemon names it; NULL where it is not in an integer register */
	int size;
	bool is_float;
};

static bool type_of(Dwarf_Die *die, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), out) && !dwarf_peel_type(out, out);
}

static Dwarf_Word encoding_of(Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = DW_ATE_signed;

	dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding);
	return encoding;
}

static struct parameter classify(Dwarf_Die *type)
{
	int tag = dwarf_tag(type), size = dwarf_bytesize(type);
	Dwarf_Word encoding = encoding_of(type);
	Dwarf_Die target;

	if (tag == DW_TAG_pointer_type && type_of(type, &target) && !strcmp(dwarf_diename(&target) ?: "", "char"))
		return (struct parameter){"string", sizeof(uint64_t)};
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
		return (struct parameter){"pointer", sizeof(uint64_t)};
	if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || encoding == DW_ATE_float ||
	    encoding == DW_ATE_complex_float || size < 1 || size > 8)
		return (struct parameter){.is_float = tag == DW_TAG_base_type && encoding == DW_ATE_float};
	return (struct parameter){encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? "signed" : "unsigned",
				  size};
}

static void add_field(const uint8_t *registers, json_t *fields, json_t *arguments, const char *name,
		      struct parameter parameter)
{
	size_t index = json_array_size(fields);
	AUTO_FREE char *numbered = string_format("arg%zu", index);

	json_array_append_new(fields,
			      json_pack("{s:o, s:s}", "name", json_text(name ?: numbered), "type", parameter.type));
	json_array_append_new(arguments, json_pack("{s:i, s:i, s:b}", "base", registers[index], "size", parameter.size,
						   "is_signed", !strcmp(parameter.type, "signed")));
}

/* A structure may take any number of registers, so what follows one cannot be placed; one that is returned may shift
 * all. */
static bool add_declared(const struct file_finder *finder, Dwarf_Die *function, json_t *fields, json_t *arguments)
{
	Dwarf_Attribute attribute;
	Dwarf_Die die, type;

	/* A function that is also inlined has its whole list in the declaration that both refer to. */
	if (dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &die))
		*function = die;
	if (type_of(function, &type) && !classify(&type).type && !classify(&type).is_float)
		return false;
	for (int ended = dwarf_child(function, &die); !ended; ended = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_formal_parameter)
			continue;
		struct parameter parameter = type_of(&die, &type) ? classify(&type) : (struct parameter){0};
		const char *name = dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_name, &attribute));

		if (parameter.type && json_array_size(fields) < finder->processor->argument_count) {
			add_field(finder->processor->argument_registers, fields, arguments, name, parameter);
			continue;
		}
		diagnostics_warn(finder->diagnostics,
				 "the argument '%s'%s cannot be captured: only integers and pointers in registers can",
				 name ?: "", parameter.is_float ? "" : " and those after it");
		if (!parameter.is_float)
			break;
	}
	return true;
}

/* By its name in the table, or demangled with or without its parameters. Notes a near miss, such as a template's
 * instance. */
static bool is_named(const struct symbol *symbol, const char *name, const char **relative)
{
	if (strcspn(symbol->name, "@") == strlen(name) && string_starts_with(symbol->name, name))
		return true;
	AUTO_FREE char *demangled =
		*symbol->name == '_'
			? cplus_demangle(symbol->name, DMGL_AUTO | (strchr(name, '(') ? DMGL_PARAMS | DMGL_ANSI : 0))
			: NULL;

	if (demangled && string_starts_with(demangled, name) && strchr("<[ ", demangled[strlen(name)]))
		*relative = symbol->name;
	/* A part or a variant of the function, such as "f.cold", is not entered as it is. */
	return demangled && !strcmp(demangled, name) && !strchr(symbol->name, '.');
}

/* A stripped Go program still lists its functions in a table of its own. */
static void find_go_starts(Elf *elf, struct spelling *spelling, address_vector *out)
{
	struct pclntab table;
	struct go_function function;

	if (!module_data_is_expected(elf) || !module_data_find_table(elf, &table))
		return;
	for (uint32_t index = 0; index < table.function_count; index++) {
		if (!pclntab_read_function(&table, index, &function))
			continue;
		if (!strcmp(function.name, spelling->typed))
			vector_push(out, function.start);
		else
			spelling_consider(spelling, function.name);
	}
}

static struct error *find_starts(struct binary *binary, const char *name, address_vector *out)
{
	CLEANUP(intern_table_free) struct intern_table seen = {0};
	struct spelling spelling = {.typed = name};
	const char *relative = NULL;

	vector_for_each(symbol, &binary_symbols(binary)->functions.entries) {
		if (!is_named(symbol, name, &relative))
			spelling_consider(&spelling, symbol->name);
		else if (symbol->is_indirect)
			return error_of_kind(ERROR_NO_SUCH_EVENT,
					     "'%s' is chosen among several functions when a program is loaded; probe "
					     "the one that a profile shows",
					     name);
		else if (intern(&seen, &symbol->start, sizeof(symbol->start)) == out->count)
			vector_push(out, symbol->start);
	}
	if (!out->count)
		find_go_starts(binary_elf(binary), &spelling, out);
	if (out->count)
		return NULL;
	if (relative || spelling.best)
		return error_of_kind(ERROR_NO_SUCH_EVENT, "it has no function '%s'; did you mean '%s'?", name,
				     relative ?: spelling.best);
	return error_of_kind(ERROR_NO_SUCH_EVENT,
			     "it has no function '%s'; that may have been inlined everywhere, or need --symbol-dir",
			     name);
}

static bool is_go_function(struct binary *binary, const char *name)
{
	return elf_file_section(binary_elf(binary), ".go.buildinfo") && strchr(name, '.');
}

static void add_fields(const struct file_finder *finder, struct binary *binary, const char *name,
		       const address_vector *starts, json_t *fields, json_t *arguments)
{
	const struct processor *processor = finder->processor;
	bool is_go = is_go_function(binary, name);
	Dwarf_Die function;

	if (starts->items && binary_function_die(binary, starts->items[0], &function)) {
		const char *obstacle = is_go		   ? "Go spreads an argument over several"
				       : starts->count > 1 ? "several functions have that name"
				       : strchr(name, '.') ? "it is a clone, with other parameters than it declares"
				       : !add_declared(finder, &function, fields, arguments)
					       ? "it returns a structure, whose address may come first"
					       : NULL;

		if (!obstacle)
			return;
		diagnostics_warn(finder->diagnostics, "the fields of '%s' are the argument registers, from arg0 on: %s",
				 name, obstacle);
	}
	while (json_array_size(fields) < processor->argument_count)
		add_field(is_go ? processor->go_argument_registers : processor->argument_registers, fields, arguments,
			  NULL, (struct parameter){"signed", sizeof(uint64_t)});
}

/* The first register of results is number 0 on both processors, also for Go. Gives NULL for a function that returns
 * nothing there. Without DWARF, all of the register is taken. */
static json_t *describe_result(struct binary *binary, const char *name, const address_vector *starts)
{
	struct parameter result = {"signed", sizeof(uint64_t)};
	Dwarf_Die function, type;

	if (starts->count == 1 && !is_go_function(binary, name) &&
	    binary_function_die(binary, starts->items[0], &function))
		result = type_of(&function, &type) ? classify(&type) : (struct parameter){0};
	if (!result.type)
		return NULL;
	return json_pack("{s:s, s:i, s:i, s:b}", "type", result.type, "base", 0, "size", result.size, "is_signed",
			 !strcmp(result.type, "signed"));
}

/* Where a function ends at its first instruction, one site does both, so that their order is certain. */
static void add_exit(json_t *sites, uint64_t offset, const char *role)
{
	json_for_each(site, sites) {
		if ((uint64_t)json_get_integer(site, "offset") == offset && !json_object_get(site, "role")) {
			json_set_string(site, "role", role);
			return;
		}
	}
	json_array_append_new(sites, json_pack("{s:I, s:s}", "offset", (json_int_t)offset, "role", role));
}

static struct error *add_timing(const struct file_finder *finder, struct binary *binary, const char *name,
				const address_vector *starts, json_t *out)
{
	AUTO_VECTOR function_exits exits = {0};
	json_t *result = describe_result(binary, name, starts);
	uint64_t offset;

	json_object_set_new(out, "is_timed", json_true());
	json_object_set_new(out, "is_go", json_boolean(is_go_function(binary, name)));
	if (result)
		json_object_set_new(out, "result", result);
	if (gelf_getclass(binary_elf(binary)) != ELFCLASS64)
		return error_new("the calls of a 32-bit program cannot be timed");
	TRY_WRAP(function_exits_find(binary, finder->processor, starts, &exits), "'%s'", name);
	vector_for_each(exit, &exits)
		if (elf_file_offset_of(binary_elf(binary), exit->address, &offset))
			add_exit(json_object_get(out, "sites"), offset, exit->role);
	return NULL;
}

struct error *probes_find_function(const struct file_finder *finder, struct binary *binary, const char *name,
				   bool is_timed, json_t *out)
{
	AUTO_VECTOR address_vector starts = {0};
	AUTO_JSON json_t *arguments = json_array();
	uint64_t offset;

	TRY(find_starts(binary, name, &starts));
	add_fields(finder, binary, name, &starts, json_object_get(out, "fields"), arguments);
	vector_for_each(start, &starts)
		if (elf_file_offset_of(binary_elf(binary), *start, &offset))
			json_array_append_new(
				json_object_get(out, "sites"),
				json_pack("{s:I, s:O}", "offset", (json_int_t)offset, "arguments", arguments));
	return is_timed ? add_timing(finder, binary, name, &starts, out) : NULL;
}

/* A name stays mangled where it has a comma, which would end it in a list of events, or what looks like parameters. */
static char *name_for_listing(const struct symbol *symbol)
{
	struct bytes name = symbol_without_version(symbol->name);
	AUTO_FREE char *plain = memory_copy(name.data, name.size);
	AUTO_FREE char *demangled = *plain == '_' && !strchr(plain, '.') ? cplus_demangle(plain, DMGL_AUTO) : NULL;

	return demangled && !strpbrk(demangled, ",(") ? TAKE(demangled) : TAKE(plain);
}

void probes_list_functions(struct binary *binary, string_vector *out)
{
	Elf *elf = binary_elf(binary);
	struct go_function function;
	struct pclntab table;

	vector_for_each(symbol, &binary_symbols(binary)->functions.entries)
		if (!symbol->is_indirect && !strstr(symbol->name, ".cold"))
			vector_push(out, name_for_listing(symbol));
	if (!module_data_is_expected(elf) || !module_data_find_table(elf, &table))
		return;
	for (uint32_t index = 0; index < table.function_count; index++)
		if (pclntab_read_function(&table, index, &function))
			vector_push(out, string_copy(function.name));
}

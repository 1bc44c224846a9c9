#include "convert/import/nettrace/universal.h"

/* Takes apart the names that .NET gives its methods in perf maps, and that `dotnet-trace collect-linux` passes on:
 *
 *   instance void [shop] Shop.Cart::Add(int32)[OptimizedTier1]    from the runtime, with or without the tier
 *   Shop.Cart::Add(System.Int32)                                  from the map of a precompiled assembly
 */
struct method_name {
	struct bytes assembly; /* empty in the second form, which is also that of a C++ function */
	struct bytes type, method;
};

static struct bytes between(const char *start, const char *end)
{
	return (struct bytes){(const uint8_t *)start, end - start};
}

/* A generic type's arguments stand in square brackets, and may have blanks among them. */
static const char *find_word_start(const char *text, const char *end)
{
	for (int depth = 0; end > text && (depth || end[-1] != ' '); end--)
		depth += (end[-1] == ']') - (end[-1] == '[');
	return end;
}

/* False for a text of neither form. The parts point into the text. */
static bool method_name_read(const char *text, struct method_name *out)
{
	const char *colons = strstr(text, "::"), *parameters = colons ? strchr(colons, '(') : NULL;

	if (!parameters)
		return false;
	const char *type = find_word_start(text, colons);

	*out = (struct method_name){.type = between(type, colons),
				    .method = between(colons + strlen("::"), parameters)};
	if (type > text) {
		const char *end = type - 1, *word = find_word_start(text, end);

		if (*word == '[' && end[-1] == ']')
			out->assembly = between(word + 1, end - 1);
	}
	return out->type.size && out->method.size;
}

#define ASSEMBLY_ENDING ".dll"

struct assembly_key {
	int32_t pid;
	uint32_t name;
};

static uint32_t *path_of_assembly(struct nettrace_universal *universal, int32_t pid, struct bytes name)
{
	struct assembly_key key = {.pid = pid, .name = pool_add_bytes(universal->pool, name)};

	return map_slot(&universal->assembly_paths, key);
}

static void add_mapping(struct nettrace_universal *universal, struct clr_sighting mapping)
{
	const char *file = basename(pool_string(universal->pool, mapping.module));

	vector_push(&universal->mappings, mapping);
	clr_code_add_module(&universal->symbols, mapping);
	if (string_ends_with(file, ASSEMBLY_ENDING))
		*path_of_assembly(universal, mapping.pid,
				  (struct bytes){(const uint8_t *)file, strlen(file) - strlen(ASSEMBLY_ENDING)}) =
			mapping.module;
}

void nettrace_universal_note(struct nettrace_universal *universal, const struct nettrace_kind *kind,
			     const struct nettrace_record *record, int64_t time_ns)
{
	const struct layout *layout = &kind->layout;
	struct value_list *values = &universal->symbols.values;

	layout_decode(layout, record->payload, values);
	uint64_t last_address = layout_value(layout, values, "EndAddress").number;
	struct clr_sighting sighting = {
		.start = layout_value(layout, values, "StartAddress").number,
		.end = last_address == UINT64_MAX ? last_address : last_address + 1,
		.module_id = layout_value(layout, values, kind->role == KIND_SYMBOL ? "MappingId" : "Id").number,
		.time_ns = time_ns,
		.pid = record->task.pid,
	};

	if (kind->role == KIND_SYMBOL) {
		sighting.name = pool_add_bytes(universal->pool, layout_value(layout, values, "Name").bytes);
		clr_code_add_method(&universal->symbols, sighting);
	} else if (kind->role == KIND_MAPPING) {
		sighting.module = pool_add_bytes(universal->pool, layout_value(layout, values, "FileName").bytes);
		sighting.file_offset = layout_value(layout, values, "FileOffset").number;
		add_mapping(universal, sighting);
	} else {
		vector_push(&universal->unloads, sighting);
	}
}

/* A method gets the name that the runtime's own events give it, and its assembly as its module. It is then one
 * function, whether it was precompiled or compiled in any tier. */
static void rename_method(struct nettrace_universal *universal, struct clr_sighting *symbol)
{
	struct pool *pool = universal->pool;
	struct method_name name;

	if (!method_name_read(pool_string(pool, symbol->name), &name) ||
	    (!name.assembly.size && !string_ends_with(pool_string(pool, symbol->module), ASSEMBLY_ENDING)))
		return;
	AUTO_FREE char *text = string_format("%.*s.%.*s", (int)name.type.size, name.type.data, (int)name.method.size,
					     name.method.data);

	if (name.assembly.size)
		symbol->assembly =
			*path_of_assembly(universal, symbol->pid, name.assembly) ?: pool_add_bytes(pool, name.assembly);
	symbol->name = pool_add_string(pool, text);
}

void nettrace_universal_finish(struct nettrace_universal *universal)
{
	clr_sightings_sort(&universal->mappings);
	clr_sightings_sort(&universal->unloads);
	clr_code_finish(&universal->symbols);
	vector_for_each(symbol, &universal->symbols.methods)
		rename_method(universal, symbol);
}

static bool is_file(const struct pool *pool, uint32_t module)
{
	const char *path = pool_string(pool, module);

	return *path && *path != '[' && !string_starts_with(path, "//anon") && !string_starts_with(path, "/memfd:");
}

void nettrace_universal_find(const struct nettrace_universal *universal, int32_t pid, int64_t time_ns,
			     struct frame *frame, int64_t *until_ns)
{
	const struct pool *pool = universal->pool;
	uint64_t address = frame->address;
	const struct clr_sighting *mapping =
					  clr_sightings_latest(&universal->mappings, pid, address, time_ns, until_ns),
				  *unload = clr_sightings_latest(&universal->unloads, pid, address, time_ns, until_ns),
				  *symbol = clr_code_find_method(&universal->symbols, pid, address, time_ns, until_ns);

	if (mapping && unload && unload->module_id == mapping->module_id && unload->time_ns > mapping->time_ns)
		return;
	/* The symbol may be of a library that lay here earlier or later. */
	if (mapping && symbol && symbol->module != mapping->module &&
	    (is_file(pool, symbol->module) || is_file(pool, mapping->module)))
		symbol = NULL;
	if (symbol) {
		frame->name = symbol->name;
		frame->module = symbol->assembly ?: symbol->module;
	} else if (mapping) {
		frame->module = mapping->module;
	}
	if (mapping && mapping->module == frame->module && is_file(pool, mapping->module))
		frame->address = address - mapping->start + mapping->file_offset;
}

void nettrace_universal_free(struct nettrace_universal *universal)
{
	vector_free(&universal->mappings);
	vector_free(&universal->unloads);
	clr_code_free(&universal->symbols);
	map_free(&universal->assembly_paths);
}

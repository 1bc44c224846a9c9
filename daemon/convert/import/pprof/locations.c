#include "convert/import/pprof/locations.h"

/* A file's ids may be any numbers. */
typedef MAP(const void *) id_map;

static const void *find_by_id(const id_map *map, uint64_t id)
{
	const void *const *item = map_find(map, id);

	return item ? *item : NULL;
}

static uint32_t string_of(struct pool *pool, const Pprof__Profile *message, int64_t index)
{
	return pool_add_string(pool, pprof_text(message, index));
}

static uint32_t module_of(struct pool *pool, const Pprof__Profile *message, const Pprof__Mapping *mapping)
{
	if (!mapping || !*pprof_text(message, mapping->filename))
		return 0;
	/* The build id stands for the content, so that two builds at one path stay apart. */
	uint32_t build_id = string_of(pool, message, mapping->build_id);
	uint32_t module = pool_add_module(
		pool, (struct module_key){MODULE_BINARY, string_of(pool, message, mapping->filename), build_id});
	AUTO_FREE char *clean = text_clean(pool_bytes(pool, build_id), TEXT_PLAIN);
	uint32_t clean_id = pool_add_string(pool, clean);

	pool->modules.items[module].build_id = clean_id;
	return module;
}

static uint32_t read_location(struct pool *pool, const Pprof__Profile *message, const Pprof__Location *stored,
			      const Pprof__Mapping *mapping, const id_map *functions)
{
	struct location location = {mapping ? stored->address - mapping->memory_start + mapping->file_offset
					    : stored->address,
				    module_of(pool, message, mapping)};
	AUTO_VECTOR VECTOR(struct line) lines = {0};

	for (size_t index = 0; index < MIN(stored->n_line, UINT16_MAX); index++) {
		const Pprof__Function *found = find_by_id(functions, stored->line[index]->function_id);
		struct function function = {.module = location.module};

		if (!found)
			continue;
		function.linkage_name = string_of(pool, message, found->system_name);
		function.name = string_of(pool, message, found->name) ?: function.linkage_name;
		function.file = string_of(pool, message, found->filename);
		function.start_line = found->start_line;
		location.is_named = !strstr(pool_string(pool, function.name), "+0x");
		if (function.name)
			vector_push(&lines, {frames_add_function(&pool->frames, function), stored->line[index]->line});
	}
	if (!lines.count) {
		AUTO_FREE char *name = string_format(
			"%s+0x%llx", location.module ? pool_module_name(pool, location.module) : "[unknown]",
			(unsigned long long)location.file_offset);

		location.is_named = false;
		vector_push(&lines, {frames_add_function(&pool->frames, (struct function){pool_add_string(pool, name),
											  .module = location.module})});
	}
	location.line_count = lines.count;
	return frames_add_location(&pool->frames, &location, lines.items);
}

void pprof_locations_read(struct pprof_locations *table, struct pool *pool, const Pprof__Profile *message)
{
	id_map mappings = {0}, functions = {0};

	table->unknown = pool_add_label(pool, "[unknown]");
	for (size_t index = 0; index < message->n_mapping; index++)
		*map_slot(&mappings, message->mapping[index]->id) = message->mapping[index];
	for (size_t index = 0; index < message->n_function; index++)
		*map_slot(&functions, message->function[index]->id) = message->function[index];
	for (size_t index = 0; index < message->n_location; index++) {
		const Pprof__Location *location = message->location[index];
		uint32_t id =
			read_location(pool, message, location, find_by_id(&mappings, location->mapping_id), &functions);

		*map_slot(&table->locations, location->id) = id;
	}
	map_free(&mappings);
	map_free(&functions);
}

uint32_t pprof_locations_find(const struct pprof_locations *table, uint64_t id)
{
	const uint32_t *location = map_find(&table->locations, id);

	return location ? *location : table->unknown;
}

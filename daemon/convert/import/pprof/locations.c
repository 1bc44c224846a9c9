#include "convert/import/pprof/locations.h"

#include <sys/param.h>

/* A file's ids may be any numbers. */
struct index {
	struct intern_table ids;
	VECTOR(const void *) items;
};

static void index_add(struct index *index, uint64_t id, const void *item)
{
	*vector_slot(&index->items, intern(&index->ids, &id, sizeof(id))) = item;
}

static const void *index_find(const struct index *index, uint64_t id)
{
	uint32_t place = intern_find(&index->ids, &id, sizeof(id));

	return place >= index->items.count || !index->items.items ? NULL : index->items.items[place];
}

static void index_free(struct index *index)
{
	intern_table_free(&index->ids);
	vector_free(&index->items);
}

static uint32_t string_of(struct source *source, const Pprof__Profile *message, int64_t index)
{
	return pool_add_string(&source->pool, pprof_text(message, index));
}

static uint32_t module_of(struct source *source, const Pprof__Profile *message, const Pprof__Mapping *mapping)
{
	if (!mapping || !*pprof_text(message, mapping->filename))
		return 0;
	/* The build id stands for the content, so that two builds at one path stay apart. */
	uint32_t build_id = string_of(source, message, mapping->build_id);
	uint32_t module = pool_add_module(
		&source->pool,
		(struct module_key){MODULE_BINARY, string_of(source, message, mapping->filename), build_id});
	AUTO_FREE char *clean = text_clean(pool_bytes(&source->pool, build_id), TEXT_PLAIN);
	uint32_t clean_id = pool_add_string(&source->pool, clean);

	source->pool.modules.items[module].build_id = clean_id;
	return module;
}

static uint32_t read_location(struct source *source, const Pprof__Profile *message, const Pprof__Location *given,
			      const Pprof__Mapping *mapping, const struct index *functions)
{
	struct location location = {mapping ? given->address - mapping->memory_start + mapping->file_offset
					    : given->address,
				    module_of(source, message, mapping)};
	AUTO_VECTOR VECTOR(struct line) lines = {0};

	for (size_t index = 0; index < MIN(given->n_line, UINT16_MAX); index++) {
		const Pprof__Function *found = index_find(functions, given->line[index]->function_id);
		struct function function = {.module = location.module};

		if (!found)
			continue;
		function.linkage_name = string_of(source, message, found->system_name);
		function.name = string_of(source, message, found->name) ?: function.linkage_name;
		function.file = string_of(source, message, found->filename);
		function.start_line = found->start_line;
		location.is_named = !strstr(pool_string(&source->pool, function.name), "+0x");
		if (function.name)
			vector_push(&lines,
				    {frames_add_function(&source->pool.frames, function), given->line[index]->line});
	}
	if (!lines.count) {
		AUTO_FREE char *name = string_format(
			"%s+0x%llx", location.module ? pool_module_name(&source->pool, location.module) : "[unknown]",
			(unsigned long long)location.file_offset);

		location.is_named = false;
		vector_push(&lines, {frames_add_function(&source->pool.frames,
							 (struct function){pool_add_string(&source->pool, name),
									   .module = location.module})});
	}
	location.line_count = lines.count;
	return frames_add_location(&source->pool.frames, &location, lines.items);
}

void pprof_locations_read(struct pprof_locations *table, struct source *source, const Pprof__Profile *message)
{
	CLEANUP(index_free) struct index mappings = {0}, functions = {0};

	table->unknown = pool_add_label(&source->pool, "[unknown]");
	for (size_t index = 0; index < message->n_mapping; index++)
		index_add(&mappings, message->mapping[index]->id, message->mapping[index]);
	for (size_t index = 0; index < message->n_function; index++)
		index_add(&functions, message->function[index]->id, message->function[index]);
	for (size_t index = 0; index < message->n_location; index++) {
		const Pprof__Location *location = message->location[index];
		uint32_t id = read_location(source, message, location, index_find(&mappings, location->mapping_id),
					    &functions);

		*vector_slot(&table->locations, intern(&table->ids, &location->id, sizeof(location->id))) = id;
	}
}

uint32_t pprof_locations_find(const struct pprof_locations *table, uint64_t id)
{
	uint32_t place = intern_find(&table->ids, &id, sizeof(id));

	return place == INTERN_MISSING ? table->unknown : table->locations.items[place];
}

void pprof_locations_free(struct pprof_locations *table)
{
	intern_table_free(&table->ids);
	vector_free(&table->locations);
}

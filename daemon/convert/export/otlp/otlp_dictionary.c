#include "convert/export/otlp/otlp_dictionary.h"

#include "base/python.h"
#include "convert/model/java_frames.h"

enum { TRACE_ID_SIZE = 16, SPAN_ID_SIZE = 8 };

static uint32_t add_entry(struct otlp_dictionary *dictionary, struct intern_table *table, struct bytes entry)
{
	uint32_t count = intern_count(table),
		 index = intern(table, entry.size ? (const void *)entry.data : "", entry.size);

	dictionary->size += index == count ? entry.size : 0;
	return index;
}

static uint32_t add_message(struct otlp_dictionary *dictionary, struct intern_table *table,
			    const ProtobufCMessage *message)
{
	AUTO_VECTOR byte_vector encoded = {0};

	otlp_append(&encoded, message);
	return add_entry(dictionary, table, vector_bytes(&encoded));
}

void otlp_dictionary_init(struct otlp_dictionary *dictionary, const struct pool *pool)
{
	struct intern_table *tables[] = {&dictionary->mappings, &dictionary->locations,	 &dictionary->functions,
					 &dictionary->strings,	&dictionary->attributes, &dictionary->stacks};

	*dictionary = (struct otlp_dictionary){.pool = pool};
	for (size_t index = 0; index < ARRAY_LENGTH(tables); index++)
		add_entry(dictionary, tables[index], (struct bytes){0});
}

uint32_t otlp_dictionary_add_string(struct otlp_dictionary *dictionary, struct bytes text)
{
	AUTO_FREE char *clean = text_clean(text, TEXT_PLAIN);

	return add_entry(dictionary, &dictionary->strings, bytes_of_string(clean));
}

static uint32_t add_pool_string(struct otlp_dictionary *dictionary, uint32_t id)
{
	return otlp_dictionary_add_string(dictionary, pool_bytes(dictionary->pool, id));
}

static uint32_t add_attribute(struct otlp_dictionary *dictionary, const char *key, Otlp__Value value)
{
	Otlp__Attribute attribute = OTLP_MESSAGE(
		attribute, .key = otlp_dictionary_add_string(dictionary, bytes_of_string(key)), .value = &value);

	return add_message(dictionary, &dictionary->attributes, &attribute.base);
}

uint32_t otlp_dictionary_add_text_attribute(struct otlp_dictionary *dictionary, const char *key, struct bytes text)
{
	AUTO_FREE char *clean = text_clean(text, TEXT_PLAIN);

	return add_attribute(dictionary, key,
			     (Otlp__Value)OTLP_MESSAGE(value, .kind_case = OTLP__VALUE__KIND_TEXT, .text = clean));
}

uint32_t otlp_dictionary_add_integer_attribute(struct otlp_dictionary *dictionary, const char *key, int64_t integer)
{
	return add_attribute(
		dictionary, key,
		(Otlp__Value)OTLP_MESSAGE(value, .kind_case = OTLP__VALUE__KIND_INTEGER, .integer = integer));
}

static uint32_t add_function(struct otlp_dictionary *dictionary, uint32_t id)
{
	const struct function *function = frames_function(&dictionary->pool->frames, id);
	Otlp__Function message = OTLP_MESSAGE(function, .start_line = function->start_line);

	/* The format allows no function without any name. */
	message.name = add_pool_string(dictionary, function->name)
			       ?: otlp_dictionary_add_string(dictionary, bytes_of_string("[unknown]"));
	if (function->linkage_name != function->name)
		message.system_name = add_pool_string(dictionary, function->linkage_name);
	message.file = add_pool_string(dictionary, function->file);
	return add_message(dictionary, &dictionary->functions, &message.base);
}

/* A mapping starts at 0 and has no end, so an address in it is the offset in the file, in whichever process. */
static uint32_t add_mapping(struct otlp_dictionary *dictionary, const struct module *module)
{
	uint32_t build_id = 0;

	if (module->build_id && module->key.kind != MODULE_WINDOWS_IMAGE)
		build_id = otlp_dictionary_add_text_attribute(dictionary, "process.executable.build_id.gnu",
							      pool_bytes(dictionary->pool, module->build_id));
	Otlp__Mapping message =
		OTLP_MESSAGE(mapping, .limit = UINT64_MAX, .file = add_pool_string(dictionary, module->key.path),
			     .n_attributes = build_id != 0, .attributes = &build_id);

	return add_message(dictionary, &dictionary->mappings, &message.base);
}

/* Returns NULL where the kind of code is not known. */
static const char *find_frame_type(const struct pool *pool, const struct location *location)
{
	const struct module *module = &pool->modules.items[location->module];
	const char *path = pool_string(pool, module->key.path);

	if (!location->module)
		return NULL;
	if (module->is_in_kernel || module->key.kind == MODULE_KERNEL)
		return "kernel";
	if (!strcmp(path, PYTHON_MODULE))
		return "cpython";
	if (STRING_IS_ONE_OF(path, JAVA_METHODS_MODULE, JAVA_STUBS_MODULE))
		return "jvm";
	if (string_ends_with(pool_string(pool, frames_function(&pool->frames, location->lines[0].function)->file),
			     ".go"))
		return "go";
	return module->key.kind == MODULE_BINARY || module->key.kind == MODULE_WINDOWS_IMAGE ? "native" : NULL;
}

static uint32_t add_location(struct otlp_dictionary *dictionary, uint32_t id)
{
	const struct location *location = frames_location(&dictionary->pool->frames, id);
	const char *type = find_frame_type(dictionary->pool, location);
	uint32_t attribute =
		type ? otlp_dictionary_add_text_attribute(dictionary, "profile.frame.type", bytes_of_string(type)) : 0;
	AUTO_FREE Otlp__Line *lines = memory_allocate(location->line_count, sizeof(Otlp__Line));
	AUTO_FREE Otlp__Line **pointers = memory_allocate(location->line_count, sizeof(Otlp__Line *));
	Otlp__Location message =
		OTLP_MESSAGE(location, .address = location->file_offset, .n_lines = location->line_count,
			     .lines = pointers, .n_attributes = type != NULL, .attributes = &attribute);

	for (size_t index = 0; index < location->line_count; index++) {
		lines[index] = (Otlp__Line)OTLP_MESSAGE(line, .number = location->lines[index].number);
		lines[index].function = add_function(dictionary, location->lines[index].function);
		pointers[index] = &lines[index];
	}
	if (location->module)
		message.mapping = add_mapping(dictionary, &dictionary->pool->modules.items[location->module]);
	return add_message(dictionary, &dictionary->locations, &message.base);
}

uint32_t otlp_dictionary_add_stack(struct otlp_dictionary *dictionary, uint32_t stack)
{
	AUTO_VECTOR id_vector locations = {0};

	frames_list_locations(&dictionary->pool->frames, stack, &locations);
	vector_for_each(location, &locations) {
		uint32_t *index = vector_slot(&dictionary->location_indexes, *location);

		*location = *index = *index ?: add_location(dictionary, *location);
	}
	Otlp__Stack message = OTLP_MESSAGE(stack, .n_locations = locations.count, .locations = locations.items);

	return add_message(dictionary, &dictionary->stacks, &message.base);
}

static ProtobufCBinaryData *list_entries(const struct intern_table *table, size_t *count)
{
	ProtobufCBinaryData *entries = memory_allocate(*count = intern_count(table), sizeof(*entries));

	for (size_t index = 0; index < *count; index++)
		entries[index] = (ProtobufCBinaryData){.len = table->keys.items[index].size,
						       .data = (uint8_t *)table->keys.items[index].data};
	return entries;
}

void otlp_dictionary_write(const struct otlp_dictionary *dictionary, byte_vector *out)
{
	uint8_t zeroes[TRACE_ID_SIZE] = {0};
	Otlp__Link link = OTLP_MESSAGE(link, .trace_id = {TRACE_ID_SIZE, zeroes}, .span_id = {SPAN_ID_SIZE, zeroes});
	Otlp__Dictionary tables = OTLP_MESSAGE(dictionary, .link = &link);
	Otlp__Data data = OTLP_MESSAGE(data, .dictionary = &tables);
	AUTO_FREE void *mappings = list_entries(&dictionary->mappings, &tables.n_mappings);
	AUTO_FREE void *locations = list_entries(&dictionary->locations, &tables.n_locations);
	AUTO_FREE void *functions = list_entries(&dictionary->functions, &tables.n_functions);
	AUTO_FREE void *strings = list_entries(&dictionary->strings, &tables.n_strings);
	AUTO_FREE void *attributes = list_entries(&dictionary->attributes, &tables.n_attributes);
	AUTO_FREE void *stacks = list_entries(&dictionary->stacks, &tables.n_stacks);

	tables.mappings = mappings;
	tables.locations = locations;
	tables.functions = functions;
	tables.strings = strings;
	tables.attributes = attributes;
	tables.stacks = stacks;
	otlp_append(out, &data.base);
}

void otlp_dictionary_free(struct otlp_dictionary *dictionary)
{
	intern_table_free(&dictionary->mappings);
	intern_table_free(&dictionary->locations);
	intern_table_free(&dictionary->functions);
	intern_table_free(&dictionary->strings);
	intern_table_free(&dictionary->attributes);
	intern_table_free(&dictionary->stacks);
	vector_free(&dictionary->location_indexes);
}

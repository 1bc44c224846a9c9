#include "convert/sql/stack_tables.h"

#include "convert/sql/inserter.h"

/* Texts are ids of the store's strings. It has no padding. */
struct stored_frame {
	uint64_t file_offset;
	uint32_t function, module, source_file, line;
	uint32_t is_inlined, is_kernel;
};

void stack_store_begin_reading(struct stack_store *store)
{
	store->known.count = 0;
}

static uint32_t copy_string(struct stack_store *store, const struct pool *pool, uint32_t id)
{
	struct bytes text = pool_bytes(pool, id);

	return intern(&store->strings, text.data, text.size);
}

static void copy_location(struct stack_store *store, const struct pool *pool, const struct location *location,
			  id_vector *out)
{
	for (size_t index = 0; index < location->line_count; index++) {
		const struct function *function = frames_function(&pool->frames, location->lines[index].function);
		uint32_t module = location->module ?: function->module;
		const char *module_name = pool_module_name(pool, module);
		struct stored_frame frame = {
			.file_offset = location->file_offset,
			.function = copy_string(store, pool, function->name),
			.module = intern(&store->strings, module_name, strlen(module_name)),
			.source_file = copy_string(store, pool, function->file),
			.line = location->lines[index].number,
			.is_inlined = index + 1 < location->line_count,
			.is_kernel = pool->modules.items[module].key.kind == MODULE_KERNEL,
		};

		vector_push(out, intern(&store->frames, &frame, sizeof(frame)));
	}
}

static uint32_t copy_stack(struct stack_store *store, const struct pool *pool, uint32_t stack)
{
	AUTO_VECTOR id_vector locations = {0}, frames = {0};

	frames_list_locations(&pool->frames, stack, &locations);
	vector_for_each(location, &locations)
		copy_location(store, pool, frames_location(&pool->frames, *location), &frames);
	return frames.count ? intern(&store->stacks, frames.items, frames.count * sizeof(*frames.items)) + 1 : 0;
}

struct value stack_store_add(struct stack_store *store, const struct pool *pool, uint32_t stack)
{
	uint32_t *id = vector_slot(&store->known, stack);

	if (stack && !*id)
		*id = copy_stack(store, pool, stack);
	return value_if(*id, VALUE_UNSIGNED, *id);
}

static struct value string_value(const struct stack_store *store, uint32_t id)
{
	struct bytes text = store->strings.keys.items[id];

	return (struct value){text.size ? VALUE_TEXT : VALUE_NULL, .bytes = text};
}

static struct error *add_stack_row(const struct stack_store *store, struct inserter *inserter, uint32_t id,
				   const uint32_t *frames, size_t count)
{
	const struct stored_frame *leaf = intern_key(&store->frames, frames[0]);
	AUTO_VECTOR byte_vector folded = {0};

	for (size_t depth = count; depth--;) {
		const struct stored_frame *frame = intern_key(&store->frames, frames[depth]);
		struct bytes name = string_value(store, frame->function).bytes;

		byte_vector_append(&folded, name.data, name.size);
		byte_vector_append(&folded, ";", depth > 0);
	}
	return INSERTER_ADD_ROW(inserter, {VALUE_UNSIGNED, id}, {VALUE_UNSIGNED, count},
				string_value(store, leaf->function), {VALUE_TEXT, .bytes = vector_bytes(&folded)});
}

static struct error *add_frame_rows(const struct stack_store *store, struct inserter *inserter, uint32_t id,
				    const uint32_t *frames, size_t count)
{
	for (size_t depth = 0; depth < count; depth++) {
		const struct stored_frame *frame = intern_key(&store->frames, frames[depth]);

		TRY(INSERTER_ADD_ROW(inserter, {VALUE_UNSIGNED, id}, {VALUE_UNSIGNED, depth},
				     string_value(store, frame->function), string_value(store, frame->module),
				     value_if(frame->file_offset, VALUE_UNSIGNED, frame->file_offset),
				     string_value(store, frame->source_file),
				     value_if(frame->line, VALUE_UNSIGNED, frame->line),
				     {VALUE_BOOLEAN, frame->is_inlined}, {VALUE_BOOLEAN, frame->is_kernel}));
	}
	return NULL;
}

struct error *stack_store_write(const struct stack_store *store, struct database *database,
				const struct sql_table *table)
{
	CLEANUP(inserter_close) struct inserter inserter;
	/* For joins, and above all for subqueries, for which SQLite would make no index by itself. */
	AUTO_FREE char *indexing = string_format("CREATE INDEX \"%1$s by stack\" ON %1$s (stack)", table->name);

	inserter_open(&inserter, database, table);
	for (uint32_t id = 0; id < intern_count(&store->stacks); id++) {
		const uint32_t *frames = intern_key(&store->stacks, id);
		size_t count = store->stacks.keys.items[id].size / sizeof(*frames);

		TRY((table->kind == SQL_STACKS ? add_stack_row : add_frame_rows)(store, &inserter, id + 1, frames,
										 count));
	}
	TRY(inserter_flush(&inserter));
	return database_execute(database, indexing);
}

void stack_store_free(struct stack_store *store)
{
	intern_table_free(&store->strings);
	intern_table_free(&store->frames);
	intern_table_free(&store->stacks);
	vector_free(&store->known);
}

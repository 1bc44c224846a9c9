#include "convert/sql/event_layout.h"

#include "expression/expression.h"

/* SQLite allows 2,000 columns unless it was built otherwise. Each field may take two. */
enum { FIELDS_MAX = 990 };

static const struct own_column {
	const char *name;
	enum sql_type type;
} own_columns[PART_FIELD] = {
	[PART_TIME] = {"time_ns", SQL_INTEGER},
	[PART_CPU] = {"cpu", SQL_INTEGER},
	[PART_PID] = {"pid", SQL_INTEGER},
	[PART_TID] = {"tid", SQL_INTEGER},
	[PART_COMM] = {"comm", SQL_TEXT},
	[PART_PROCESS] = {"process", SQL_TEXT},
	[PART_DURATION] = {"duration_ns", SQL_UNSIGNED},
	[PART_CLIPPED] = {"clipped", SQL_INTEGER},
	[PART_WEIGHT] = {"weight", SQL_UNSIGNED},
	[PART_STACK] = {"stack", SQL_INTEGER},
	[PART_WAKER_STACK] = {"waker_stack", SQL_INTEGER},
};

static bool has_field(const struct schema *schema, const char *name)
{
	vector_for_each(field, &schema->fields)
		if (!strcasecmp(field->name, name))
			return true;
	return false;
}

/* A profile's samples have their weights as fields, and a call's is its duration. */
static bool has_part(const struct trace *trace, const struct schema *schema, enum event_part part)
{
	switch (part) {
	case PART_PROCESS:
		return !has_field(schema, own_columns[part].name);
	case PART_CLIPPED:
		return schema->role >= ROLE_CALL_ENTER;
	case PART_WEIGHT:
		return schema->weight && schema->role != ROLE_CALL_ENTER && !trace->is_profile &&
		       !has_field(schema, own_columns[part].name);
	case PART_WAKER_STACK:
		return schema->has_wakers;
	default:
		return true;
	}
}

static enum sql_type type_of_field(const struct field *field)
{
	switch (field->kind) {
	case VALUE_SIGNED:
	case VALUE_BOOLEAN:
		return SQL_INTEGER;
	case VALUE_UNSIGNED:
		return SQL_UNSIGNED;
	case VALUE_POINTER:
	case VALUE_HEX:
		return SQL_HEX;
	case VALUE_TEXT:
		return SQL_TEXT;
	default:
		return SQL_ANY;
	}
}

uint32_t event_layout_find_field(const struct sql_column *column, const struct schema *schema)
{
	uint32_t namesakes = 0;

	for (uint32_t index = 0; column->field && index < schema->fields.count; index++)
		if (!strcmp(schema->fields.items[index].name, column->field) && namesakes++ == column->namesakes)
			return index + 1;
	return 0;
}

/* Its name comes later, when all columns are known. */
static void add_field_column(struct sql_table *table, enum event_part part, const char *field, uint32_t namesakes,
			     enum sql_type type)
{
	vector_for_each(column, &table->columns) {
		if (column->part == part && column->namesakes == namesakes && !strcmp(column->field, field)) {
			column->type = column->type == type ? type : SQL_ANY;
			return;
		}
	}
	if (table->columns.count < 2 * FIELDS_MAX + PART_FIELD)
		vector_push(&table->columns,
			    {.type = type, .part = part, .field = string_copy(field), .namesakes = namesakes});
}

static void add_field_columns(struct sql_table *table, const struct schema *schema, enum event_part part)
{
	for (size_t index = 0; index < MIN(schema->fields.count, FIELDS_MAX); index++) {
		const struct field *field = &schema->fields.items[index];
		uint32_t namesakes = 0;

		for (size_t earlier = 0; earlier < index; earlier++)
			namesakes += !strcmp(schema->fields.items[earlier].name, field->name);
		if (part == PART_FIELD)
			add_field_column(table, part, field->name, namesakes, type_of_field(field));
		else if (field->explain || field->kind == VALUE_POINTER)
			add_field_column(table, part, field->name, namesakes, SQL_TEXT);
	}
}

/* The fields that can keep their names do so first, so that no name that is made up takes one from them. */
static void name_field_columns(struct sql_table *table)
{
	for (int round = 0; round < 2; round++) {
		vector_for_each(column, &table->columns) {
			if (column->name)
				continue;
			AUTO_FREE char *name = text_clean(bytes_of_string(column->field), TEXT_TERMINAL);

			if (string_starts_with(name, META_PREFIX))
				name[strlen(META_PREFIX) - 1] = '_';
			bool is_free =
				column->part == PART_FIELD && *name && !names_include(&table->column_names, name);
			AUTO_FREE char *prefixed =
				string_format("%s_%s", column->part == PART_FIELD ? "fields" : "decoded", name);

			if (is_free || round)
				column->name = names_claim(&table->column_names, is_free ? name : prefixed);
		}
	}
}

typedef VECTOR(const struct schema *) schema_list;

static void add_columns(struct sql_table *table, const struct trace *trace, const schema_list *schemas,
			struct diagnostics *diagnostics)
{
	for (enum event_part part = 0; part < PART_FIELD; part++) {
		bool is_had = false;

		vector_for_each(schema, schemas)
			is_had |= has_part(trace, *schema, part);
		if (!is_had)
			continue;
		sql_table_add_column(table, own_columns[part].name, own_columns[part].type);
		table->columns.items[table->columns.count - 1].part = part;
	}
	for (enum event_part part = PART_FIELD; part <= PART_MEANING; part++)
		vector_for_each(schema, schemas)
			add_field_columns(table, *schema, part);
	vector_for_each(schema, schemas)
		if ((*schema)->fields.count > FIELDS_MAX || table->columns.count >= 2 * FIELDS_MAX + PART_FIELD)
			diagnostics_warn(diagnostics, "the table of %s has no room for the fields after the first %d",
					 table->origin, FIELDS_MAX);
	name_field_columns(table);
}

static char *without_modifiers(const char *name)
{
	struct bytes shorter = event_short_name(name);

	return memory_copy(shorter.data, shorter.size);
}

/* In "cycles:u" and "cpu_core/cycles:u/", what follows the colon is perf's modifiers. */
static char *shorten_name(const struct schema *schema)
{
	AUTO_FREE char *without_unit = without_modifiers(schema->name), *bare = without_modifiers(without_unit);
	AUTO_FREE char *clean =
		text_clean(bytes_of_string(schema->role == ROLE_SAMPLE ? bare : schema->name), TEXT_TERMINAL);
	const char *colon = strrchr(clean, ':');

	return string_copy(colon && colon[1] ? colon + 1 : clean);
}

/* The tables of all sources are named first, and `fixed` has their names. */
static char *claim_table_name(struct catalog *catalog, const struct intern_table *fixed, const char *name)
{
	bool is_sqlites = !*name || !strncasecmp(name, "sqlite_", strlen("sqlite_"));
	AUTO_FREE char *wanted =
		string_format("%s%s%s", is_sqlites ? "events_" : "", name, names_include(fixed, name) ? "_events" : "");

	return names_claim(&catalog->names, wanted);
}

struct event_entry {
	schema_list schemas;
	char *short_name;
	uint32_t short_id; /* the same for all whose short names differ only in case */
};

void event_layout_add_tables(struct catalog *catalog, const struct stream *stream, bool has_chosen_events,
			     struct diagnostics *diagnostics)
{
	CLEANUP(intern_table_free) struct intern_table fixed = {0}, short_names = {0};
	AUTO_VECTOR id_vector sharers = {0}; /* for each short name */
	MAP(struct event_entry) events = {0};

	for (uint32_t id = 0; id < intern_count(&catalog->names); id++)
		free(names_claim(&fixed, intern_key(&catalog->names, id)));
	/* Events that the view leaves out are named too, so that --event changes no table's name. */
	vector_for_each(schema, &stream->schemas) {
		if (schema->is_extra && !schema->is_derived && !schema->is_selected)
			continue;
		struct event_entry *entry =
			vector_slot(&events, intern(&events.keys, schema->name, strlen(schema->name)));

		vector_push(&entry->schemas, schema);
		if (entry->short_name)
			continue;
		entry->short_name = shorten_name(schema);
		AUTO_FREE char *lower = string_lower(string_copy(entry->short_name));

		entry->short_id = intern(&short_names, lower, strlen(lower));
		++*vector_slot(&sharers, entry->short_id);
	}
	vector_for_each(entry, &events) {
		struct sql_table table = {.kind = SQL_EVENTS, .origin = string_copy(entry->schemas.items[0]->name)};
		AUTO_FREE char *full_name = text_clean(bytes_of_string(table.origin), TEXT_TERMINAL);
		bool is_unique = *vector_slot(&sharers, entry->short_id) == 1;

		table.name = claim_table_name(catalog, &fixed, is_unique ? entry->short_name : full_name);
		vector_for_each(schema, &entry->schemas) {
			table.record_count += (*schema)->record_count;
			table.is_derived |= (*schema)->is_derived && !(*schema)->is_selected;
			table.is_present |= (*schema)->is_selected ||
					    ((*schema)->is_derived && (*schema)->record_count && !has_chosen_events);
		}
		add_columns(&table, stream->trace, &entry->schemas, diagnostics);
		vector_push(&catalog->tables, table);
		vector_free(&entry->schemas);
		free(entry->short_name);
	}
	map_free(&events);
	catalog_add_aliases(catalog);
}

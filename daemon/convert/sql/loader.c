#include "convert/sql/loader.h"

#include "convert/analyze/tables/tables.h"
#include "convert/sql/event_layout.h"
#include "convert/sql/event_tables.h"
#include "convert/sql/inserter.h"
#include "convert/sql/row_tables.h"

struct survey {
	struct receiver receiver;
	struct catalog *catalog;
	bool has_chosen_events;
};

/* The copy borrows all from the job. --limit is for a query's result. */
static struct job reading_for(const struct loader *loader, struct receiver *receiver)
{
	struct job job = *loader->job;

	job.receiver = receiver;
	job.view.limit = 0;
	return job;
}

static struct error *fill_catalog(void *self)
{
	struct survey *survey = self;
	const struct stream *stream = survey->receiver.stream;
	CLEANUP(table_free) struct table present = {0};

	tables_list(stream->trace, stream->pool, &present);
	for (size_t cell = 0; cell < present.cells.count; cell += present.columns.count) {
		struct sql_table *table = catalog_find(survey->catalog, SQL_ROWS,
						       pool_string(stream->pool, present.cells.items[cell].id));

		if (table)
			table->is_present = true;
	}
	event_layout_add_tables(survey->catalog, stream, survey->has_chosen_events, survey->receiver.diagnostics);
	return &error_stop;
}

struct error *loader_open(struct loader *loader, const char *file_system)
{
	struct survey survey = {.receiver = {.start = fill_catalog},
				.catalog = &loader->catalog,
				.has_chosen_events = loader->job->view.events.count};
	struct job job = reading_for(loader, &survey.receiver);

	/* These may name the columns of a table of rows, which no event has. */
	job.view.where = NULL;
	job.view.group_by.count = 0;
	catalog_init(&loader->catalog);
	TRY(pipeline_run(&job, &loader->description));
	TRY(database_open(&loader->database, file_system));
	return database_execute(&loader->database, "BEGIN");
}

/* Without a list of notes, the table's warnings go to the user. */
static struct error *load_rows(struct loader *loader, struct sql_table *table, string_vector *notes)
{
	struct row_receiver receiver;
	struct job job = reading_for(loader, &receiver.receiver);
	AUTO_JSON json_t *description = NULL;

	if (table->is_created)
		return NULL;
	row_receiver_init(&receiver, &loader->database, table, &loader->stacks);
	receiver.notes = notes;
	receiver.told = &job.requester->warnings;
	job.view.table = table->origin;
	job.view.may_be_empty = notes;
	return pipeline_run(&job, &description);
}

struct error *loader_load_rows(struct loader *loader, struct sql_table *table)
{
	return load_rows(loader, table, NULL);
}

static struct error *load_all_rows(struct loader *loader)
{
	CLEANUP(diagnostics_free) struct diagnostics diagnostics = {0};
	AUTO_VECTOR byte_vector left_out = {0};

	vector_for_each(table, &loader->catalog.tables) {
		if (table->kind != SQL_ROWS || !table->is_present)
			continue;
		struct error *error = load_rows(loader, table, &loader->notes);

		if (!error)
			continue;
		if (error->kind != ERROR_USAGE)
			return error;
		error_free(error);
		table->is_present = false;
		text_append_format(&left_out, "%s%s", left_out.count ? ", " : "", table->name);
	}
	if (left_out.count)
		diagnostics_warn(&diagnostics, "left out the tables whose rows lack a field that the options name: %s",
				 text_terminate(&left_out));
	requester_warn(loader->job->requester, &diagnostics);
	return NULL;
}

static bool wants(const struct loader *loader, enum sql_table_kind kind)
{
	vector_for_each(table, &loader->catalog.tables)
		if (table->kind == kind && table->is_wanted)
			return true;
	return false;
}

static bool wants_stack_ids(const struct loader *loader)
{
	vector_for_each(table, &loader->catalog.tables)
		vector_for_each(column, &table->columns)
			if (table->kind == SQL_EVENTS && column->is_read &&
			    (column->part == PART_STACK || column->part == PART_WAKER_STACK))
				return true;
	return false;
}

/* Gives the patterns of --event that select the wanted derived events beside all usual ones, or none. */
static void list_derived_events(const struct loader *loader, string_vector *out)
{
	vector_for_each(table, &loader->catalog.tables) {
		byte_vector pattern = {0};

		if (!table->is_wanted || !table->is_derived)
			continue;
		for (const char *letter = table->origin; *letter; letter++) {
			byte_vector_append(&pattern, "\\", strchr("\\*?[", *letter) != NULL);
			vector_push(&pattern, *letter);
		}
		vector_push(out, text_terminate(&pattern));
	}
	if (out->count)
		vector_push(out, string_copy("*"));
}

static struct error *load_events(struct loader *loader)
{
	bool wants_all_stacks = wants(loader, SQL_STACKS) || wants(loader, SQL_FRAMES);
	CLEANUP(event_receiver_free) struct event_receiver receiver;
	struct job job = reading_for(loader, &receiver.receiver);
	AUTO_STRINGS string_vector patterns = {0};

	event_receiver_init(&receiver, &loader->database, &loader->catalog, &loader->stacks, &loader->gaps);
	job.view.show_stacks = wants_all_stacks || wants_stack_ids(loader);
	job.view.group_by.count = 0;
	list_derived_events(loader, &patterns);
	if (patterns.count)
		job.view.events = patterns;
	if (!wants_all_stacks && !wants(loader, SQL_EVENTS) && !wants(loader, SQL_SOURCE_INFO))
		return NULL;
	return pipeline_run(&job, &loader->description);
}

static struct error *write_source_info(struct loader *loader, struct inserter *inserter)
{
	json_for_each_member(key, member, loader->description) {
		AUTO_FREE char *text = json_dumps(member, JSON_COMPACT | JSON_ENCODE_ANY);
		struct value value = {VALUE_JSON, .bytes = bytes_of_string(text ?: "")};

		if (json_is_string(member) || json_is_null(member))
			value = value_of_string(json_string_value(member));
		else if (json_is_boolean(member))
			value = (struct value){VALUE_BOOLEAN, json_is_true(member)};
		TRY(INSERTER_ADD_ROW(inserter, value_of_string(key), value));
	}
	vector_for_each(gap, &loader->gaps)
		TRY(INSERTER_ADD_ROW(inserter, value_of_string("gap"), value_of_string(*gap)));
	vector_for_each(note, &loader->notes)
		TRY(INSERTER_ADD_ROW(inserter, value_of_string("note"), value_of_string(*note)));
	return inserter_flush(inserter);
}

static struct error *write_table_list(struct loader *loader, struct inserter *inserter)
{
	vector_for_each(table, &loader->catalog.tables) {
		AUTO_FREE char *columns = sql_table_list_columns(table);

		if (table->is_present)
			TRY(INSERTER_ADD_ROW(inserter, value_of_string(table->name),
					     value_of_string(table->kind == SQL_EVENTS ? table->origin : NULL),
					     value_of_string(columns)));
	}
	return inserter_flush(inserter);
}

static struct error *write_fixed_table(struct loader *loader, struct sql_table *table)
{
	CLEANUP(inserter_close) struct inserter inserter;

	inserter_open(&inserter, &loader->database, table);
	if (table->kind == SQL_STACKS || table->kind == SQL_FRAMES)
		return stack_store_write(&loader->stacks, &loader->database, table);
	return table->kind == SQL_TABLES ? write_table_list(loader, &inserter) : write_source_info(loader, &inserter);
}

struct error *loader_finish(struct loader *loader, bool has_all)
{
	vector_for_each(table, &loader->catalog.tables) {
		if (table->kind == SQL_ROWS || !(table->is_wanted || (has_all && table->is_present)))
			continue;
		/* A query that only counts rows reads no column, and a row cannot be added without one. */
		table->columns.items[0].is_read = true;
		TRY(sql_table_create(table, &loader->database));
	}
	TRY(load_events(loader));
	if (has_all)
		TRY(load_all_rows(loader));
	vector_for_each(table, &loader->catalog.tables)
		if (table->is_wanted && table->kind != SQL_EVENTS && table->kind != SQL_ROWS)
			TRY(write_fixed_table(loader, table));
	return database_execute(&loader->database, "COMMIT");
}

void loader_close(struct loader *loader)
{
	database_close(&loader->database);
	catalog_free(&loader->catalog);
	stack_store_free(&loader->stacks);
	json_decref(loader->description);
	string_vector_free(&loader->gaps);
	string_vector_free(&loader->notes);
}

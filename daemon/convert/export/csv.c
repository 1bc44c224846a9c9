/* Events as CSV, with a column for each field name that the selected events have; or a table's rows. */
#include "convert/export/exporter.h"
#include "convert/model/values.h"

struct csv {
	struct output output;
	struct intern_table columns, explained_columns;
	/* For each schema and column: the field's index plus one, or 0. */
	VECTOR(struct schema_columns {
		id_vector values;
		id_vector meanings;
	}) schemas;
	byte_vector cell, meaning;
	bool shows_durations;
};

/* Follows it with a comma, and empties `cell`. */
static void append_cell(struct csv *csv, byte_vector *out, bool is_text)
{
	const char *cell = text_terminate(&csv->cell), *first = cell + strspn(cell, " ");
	bool is_quoted = strpbrk(cell, ",\"") != NULL;

	byte_vector_append(out, "\"", is_quoted);
	/* A spreadsheet would run it as a formula. */
	if (is_text && *first && strchr("=+-@", *first))
		vector_push(out, '\'');
	for (; *cell; cell++)
		byte_vector_append(out, *cell == '"' ? "\"\"" : cell, *cell == '"' ? 2 : 1);
	text_append_raw(out, is_quoted ? "\"," : ",");
	csv->cell.count = 0;
}

static void end_row(struct output *output)
{
	output->pending.items[output->pending.count - 1] = '\n';
	output_flush_if_full(output);
}

static void append_value(struct csv *csv, byte_vector *out, struct value value)
{
	if (value.kind != VALUE_NULL)
		value_append(&csv->cell, value, TEXT_TERMINAL);
	append_cell(csv, out, value.kind == VALUE_TEXT);
}

static void append_text(struct csv *csv, byte_vector *out, struct bytes text)
{
	append_value(csv, out, (struct value){VALUE_TEXT, .bytes = text});
}

static void add_columns(struct csv *csv, const struct schema *schema, struct schema_columns *out)
{
	for (uint32_t index = 0; index < schema->fields.count; index++) {
		const struct field *field = &schema->fields.items[index];

		if (!field->is_hidden)
			*vector_slot(&out->values, intern(&csv->columns, field->name, strlen(field->name))) = index + 1;
		if (!field->is_hidden && field->explain)
			*vector_slot(&out->meanings,
				     intern(&csv->explained_columns, field->name, strlen(field->name))) = index + 1;
	}
	csv->shows_durations |= schema->role >= ROLE_CALL_ENTER;
}

/* Columns go by the order of --fields. */
static void reserve_columns(struct csv *csv, const struct stream *stream, const char *name)
{
	vector_for_each(schema, &stream->schemas) {
		vector_for_each(field, &schema->fields) {
			if (!stream_expects(stream, schema) || strcasecmp(name, field->name) != 0)
				continue;
			intern(&csv->columns, field->name, strlen(field->name));
			if (field->explain)
				intern(&csv->explained_columns, field->name, strlen(field->name));
		}
	}
}

static void append_headings(struct csv *csv, byte_vector *out, const struct intern_table *columns, const char *prefix)
{
	for (uint32_t column = 0; column < intern_count(columns); column++) {
		const char *name = intern_key(columns, column);
		bool is_taken =
			STRING_IS_ONE_OF(name, "time_ns", "cpu", "pid", "tid", "comm", "event", "duration_ns", "stack");
		AUTO_FREE char *heading = string_format("%s%s", prefix ?: is_taken ? "fields." : "", name);

		append_text(csv, out, bytes_of_string(heading));
	}
}

static struct error *start(void *self)
{
	struct output *output = self;
	struct csv *csv = self;
	byte_vector *out = &output->pending;

	vector_for_each(name, &output->view->fields)
		reserve_columns(csv, output->stream, *name);
	vector_for_each(schema, &output->stream->schemas) {
		struct schema_columns *columns = vector_slot(&csv->schemas, csv->schemas.count);

		if (stream_expects(output->stream, schema))
			add_columns(csv, schema, columns);
	}
	if (output->stream->is_continued)
		return NULL;
	text_append_raw(out, "time_ns,cpu,pid,tid,comm,event,");
	append_headings(csv, out, &csv->columns, NULL);
	text_append_raw(out, csv->shows_durations ? "duration_ns," : "");
	append_headings(csv, out, &csv->explained_columns, "decoded.");
	text_append_raw(out, output->view->show_stacks ? "stack," : "");
	end_row(output);
	return NULL;
}

static void append_fields(struct csv *csv, struct output *output, const struct event *event, bool as_meanings)
{
	const struct schema *schema = stream_schema(output->stream, event);
	const id_vector *fields =
		as_meanings ? &csv->schemas.items[event->schema].meanings : &csv->schemas.items[event->schema].values;

	for (uint32_t column = 0; column < intern_count(as_meanings ? &csv->explained_columns : &csv->columns);
	     column++) {
		uint32_t number = column < fields->count ? fields->items[column] : 0;
		struct value value = number ? schema_read(schema, event, number - 1) : (struct value){VALUE_NULL};

		if (number && as_meanings) {
			csv->meaning.count = 0;
			value_append_meaning(&csv->meaning, output->stream, event, &schema->fields.items[number - 1],
					     value);
			value = (struct value){VALUE_TEXT, .bytes = vector_bytes(&csv->meaning)};
		}
		append_value(csv, &output->pending, value);
	}
}

static struct error *add(void *self, struct event *event)
{
	struct output *output = self;
	struct csv *csv = self;
	const struct stream *stream = output->stream;
	byte_vector *out = &output->pending;

	append_value(csv, out, (struct value){VALUE_SIGNED, event->time_ns});
	append_value(csv, out, value_of_id(event->cpu));
	append_value(csv, out, value_of_id(event->pid));
	append_value(csv, out, value_of_id(event->tid));
	append_text(csv, out, pool_bytes(stream->pool, pool_task(stream->pool, event->task)->thread_name));
	append_text(csv, out, bytes_of_string(stream_schema(stream, event)->name));
	append_fields(csv, output, event, false);
	if (csv->shows_durations)
		append_value(csv, out, value_if(event->span.state, VALUE_UNSIGNED, event->span.duration_ns));
	append_fields(csv, output, event, true);
	if (output->view->show_stacks) {
		value_append_stack(&csv->cell, stream, event->stack, ";", TEXT_TERMINAL);
		append_cell(csv, out, true);
	}
	end_row(output);
	return NULL;
}

static struct error *write_row(void *self, const struct cell *cells)
{
	struct output *output = self;
	struct csv *csv = self;

	vector_for_each(column, &output->table->columns) {
		enum column_kind kind = column->kind;
		struct cell cell = *cells++;

		if (cell.kind)
			value_append(&csv->cell, cell_value(output->pool, cell), TEXT_TERMINAL);
		else if (kind == COLUMN_TEXT)
			text_append(&csv->cell, pool_bytes(output->pool, cell.id), TEXT_TERMINAL);
		else if (kind == COLUMN_STACK)
			value_append_stack(&csv->cell, output->stream, cell.id, ";", TEXT_TERMINAL);
		else if (!cell.is_null)
			cell_append_number(&csv->cell, cell);
		append_cell(csv, &output->pending, kind <= COLUMN_STACK);
	}
	end_row(output);
	return output->error_code ? &error_stop : NULL;
}

static struct error *write_table(void *self)
{
	struct output *output = self;

	vector_for_each(column, &output->table->columns)
		append_text(self, &output->pending, bytes_of_string(column->name));
	end_row(output);
	return table_for_each_row(output->table, table_shown_rows(output->table, output->view, false), write_row, self);
}

static void free_state(void *self)
{
	struct csv *csv = self;

	vector_for_each(columns, &csv->schemas) {
		vector_free(&columns->values);
		vector_free(&columns->meanings);
	}
	vector_free(&csv->schemas);
	intern_table_free(&csv->columns);
	intern_table_free(&csv->explained_columns);
	vector_free(&csv->cell);
	vector_free(&csv->meaning);
}

const struct exporter csv_exporter = {
	.size = sizeof(struct csv),
	.methods = {.start = start, .add = add, .free = free_state},
	.table_methods = {.finish = write_table, .free = free_state},
};

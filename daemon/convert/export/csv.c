/* Events as CSV, with a column for each field name that the selected events have. */
#include "convert/export/exporter.h"
#include "convert/export/values.h"

struct csv {
	struct intern_table columns;
	VECTOR(id_vector) fields; /* for each schema and column: the field's index plus one, or 0 */
	byte_vector cell;
	bool shows_stacks;
};

/* Ends the cell before it, and empties `cell`. */
static void append_cell(struct csv *csv, byte_vector *out, bool is_text)
{
	const char *cell = text_terminate(&csv->cell);
	bool is_quoted = strpbrk(cell, ",\"") != NULL;

	vector_push(out, ',');
	byte_vector_append(out, "\"", is_quoted);
	/* A spreadsheet would run it as a formula. */
	if (is_text && strcspn(cell + strspn(cell, " "), "=+-@") == 0 && cell[strspn(cell, " ")])
		vector_push(out, '\'');
	for (; *cell; cell++)
		byte_vector_append(out, *cell == '"' ? "\"\"" : cell, *cell == '"' ? 2 : 1);
	byte_vector_append(out, "\"", is_quoted);
	csv->cell.count = 0;
}

static void append_value(struct csv *csv, byte_vector *out, struct value value)
{
	if (value.kind != VALUE_NULL)
		value_append(&csv->cell, value, TEXT_TERMINAL);
	append_cell(csv, out, value.kind == VALUE_TEXT);
}

static void start(struct output *output)
{
	struct csv *csv = output->state;

	csv->shows_stacks = json_get_boolean(output->view, "show_stacks");
	text_append_raw(&output->pending, "time_ns,cpu,pid,tid,comm,event");
	vector_for_each(schema, &output->trace->schemas) {
		id_vector *fields = vector_slot(&csv->fields, csv->fields.count);

		for (uint32_t field = 0;
		     schema->is_selected && schema->record_count && field < schema->field_names.count; field++) {
			const char *name = schema->field_names.items[field];
			bool is_taken =
				STRING_IS_ONE_OF(name, "time_ns", "cpu", "pid", "tid", "comm", "event", "stack");
			AUTO_FREE char *heading = string_format("%s%s", is_taken ? "fields." : "", name);
			uint32_t count = intern_count(&csv->columns),
				 column = intern(&csv->columns, name, strlen(name));

			*vector_slot(fields, column) = field + 1;
			if (column == count)
				append_value(csv, &output->pending,
					     (struct value){VALUE_TEXT, .bytes = bytes_of_string(heading)});
		}
	}
	text_append_raw(&output->pending, csv->shows_stacks ? ",stack\n" : "\n");
}

static void add(struct output *output, const struct event *event)
{
	struct csv *csv = output->state;
	const struct trace *trace = output->trace;
	const struct schema *schema = &trace->schemas.items[event->schema];
	const id_vector *fields = &csv->fields.items[event->schema];
	int32_t ids[] = {event->cpu, event->pid, event->tid};
	byte_vector *out = &output->pending;

	value_append_signed(out, event->time_ns);
	for (size_t index = 0; index < ARRAY_LENGTH(ids); index++)
		append_value(csv, out, (struct value){ids[index] < 0 ? VALUE_NULL : VALUE_UNSIGNED, ids[index]});
	append_value(
		csv, out,
		(struct value){VALUE_TEXT, .bytes = trace_bytes(trace, trace_task(trace, event->task)->thread_name)});
	append_value(csv, out, (struct value){VALUE_TEXT, .bytes = bytes_of_string(schema->name)});
	for (uint32_t column = 0; column < intern_count(&csv->columns); column++) {
		if (column < fields->count && fields->items[column])
			append_value(csv, out, schema->read_field(schema, event, fields->items[column] - 1));
		else
			vector_push(out, ',');
	}
	if (csv->shows_stacks) {
		value_append_stack(&csv->cell, trace, event->stack, ";", TEXT_TERMINAL);
		append_cell(csv, out, true);
	}
	vector_push(out, '\n');
	output_flush_if_full(output);
}

static void free_state(void *state)
{
	struct csv *csv = state;

	vector_for_each(fields, &csv->fields)
		vector_free(fields);
	vector_free(&csv->fields);
	intern_table_free(&csv->columns);
	vector_free(&csv->cell);
}

const struct exporter csv_exporter = {"csv", sizeof(struct csv), false, start, add, NULL, free_state};

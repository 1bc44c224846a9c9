/* Events, or a table's rows, as JSON Lines. */
#include "convert/export/exporter.h"
#include "convert/model/values.h"

static void append_id(byte_vector *out, const char *key, int32_t id)
{
	text_append_raw(out, key);
	value_append(out, value_of_id(id), TEXT_JSON);
}

static struct error *add(void *self, struct event *event)
{
	struct output *output = self;
	const struct stream *stream = output->stream;
	const struct schema *schema = stream_schema(stream, event);
	byte_vector *out = &output->pending;

	text_append_raw(out, "{\"time_ns\":");
	value_append_signed(out, event->time_ns);
	append_id(out, ",\"cpu\":", event->cpu);
	append_id(out, ",\"pid\":", event->pid);
	append_id(out, ",\"tid\":", event->tid);
	text_append_raw(out, ",\"comm\":");
	value_append(out, pool_string_value(stream->pool, pool_task(stream->pool, event->task)->thread_name),
		     TEXT_JSON);
	text_append_raw(out, ",\"event\":");
	text_append(out, bytes_of_string(schema->name), TEXT_JSON);
	event_append_json_members(out, stream, event);
	if (output->view->show_stacks) {
		text_append_raw(out, ",\"stack\":[");
		value_append_stack(out, stream, event->stack, ",", TEXT_JSON);
		vector_push(out, ']');
	}
	if (output->view->show_stacks && schema->has_wakers) {
		text_append_raw(out, ",\"waker_stack\":[");
		value_append_stack(out, stream, event->wait ? event->wait->waker_stack : 0, ",", TEXT_JSON);
		vector_push(out, ']');
	}
	text_append_raw(out, "}\n");
	output_flush_if_full(output);
	return NULL;
}

static void append_cell(byte_vector *out, const struct stream *stream, enum column_kind kind, struct cell cell)
{
	if (cell.is_null) {
		text_append_raw(out, "null");
	} else if (cell.kind) {
		value_append(out, cell_value(stream->pool, cell), TEXT_JSON);
	} else if (kind == COLUMN_TEXT) {
		text_append(out, pool_bytes(stream->pool, cell.id), TEXT_JSON);
	} else if (kind == COLUMN_STACK) {
		vector_push(out, '[');
		value_append_stack(out, stream, cell.id, ",", TEXT_JSON);
		vector_push(out, ']');
	} else {
		cell_append_number(out, cell);
	}
}

static struct error *write_row(void *self, const struct cell *cells)
{
	struct output *output = self;
	byte_vector *out = &output->pending;

	vector_for_each(column, &output->table->columns) {
		vector_push(out, column == output->table->columns.items ? '{' : ',');
		text_append(out, bytes_of_string(column->name), TEXT_JSON);
		vector_push(out, ':');
		append_cell(out, output->stream, column->kind, *cells++);
	}
	text_append_raw(out, "}\n");
	output_flush_if_full(output);
	return output->error_code ? &error_stop : NULL;
}

static struct error *write_table(void *self)
{
	struct output *output = self;

	return table_for_each_row(output->table, table_shown_rows(output->table, output->view, false), write_row, self);
}

const struct exporter jsonl_exporter = {
	.size = sizeof(struct output),
	.methods = {.add = add},
	.table_methods = {.finish = write_table},
};

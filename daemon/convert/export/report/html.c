/* The HTML report: a fixed page, and after it the content as JSON in the shape that data.js describes. */
#include "convert/export/exporter.h"
#include "convert/export/report/content.h"
#include "convert/model/measure.h"
#include "convert/model/values.h"

static const uint8_t page[] = {
#include "report_page.h"
};

struct html {
	struct output output;
	struct report_content content;
};

static struct error *start(void *self)
{
	struct output *output = self;

	report_content_init(&((struct html *)self)->content, output->stream);
	return NULL;
}

static struct error *add(void *self, struct event *event)
{
	struct output *output = self;

	if (!output_has_span_of(output, event))
		report_content_add(&((struct html *)self)->content, event);
	return NULL;
}

/* Starts a value, with a comma unless it is the first in its array. Since that looks at what is pending, this is the
 * only place that flushes. */
static byte_vector *next_value(struct output *output)
{
	byte_vector *out = &output->pending;
	bool is_first = out->items[out->count - 1] == '[' || out->items[out->count - 1] == ':';

	output_flush_if_full(output);
	byte_vector_append(out, ",", !is_first);
	return out;
}

static void write_number(struct output *output, int64_t number)
{
	value_append_signed(next_value(output), number);
}

static void write_unsigned(struct output *output, uint64_t number)
{
	text_append_decimal(next_value(output), number);
}

static void write_string(struct output *output, const char *text)
{
	report_append_string(next_value(output), bytes_of_string(text));
}

static void write_raw(struct output *output, const char *json)
{
	text_append_raw(&output->pending, json);
}

static void begin_array(struct output *output)
{
	text_append_raw(next_value(output), "[");
}

static void write_source(struct output *output)
{
	const struct stream *stream = output->stream;

	write_raw(output, "\"name\":");
	write_string(output, stream->trace->name);
	write_raw(output, ",\"scope\":");
	write_string(output, stream->trace->scope ?: "");
	write_raw(output, ",\"startTime\":");
	write_string(output, stream->trace->start_time ?: "");
	write_raw(output, stream->trace->has_no_times ? ",\"hasTimes\":false" : ",\"hasTimes\":true");
	write_raw(output, ",\"losses\":[");
	vector_for_each(gap, &output->diagnostics->gaps)
		write_string(output, *gap);
	write_raw(output, "],\"marks\":[");
	vector_for_each(mark, &stream->trace->marks) {
		begin_array(output);
		write_number(output, mark->time_ns);
		write_string(output, output_mark_name(output, mark));
		write_raw(output, "]");
	}
	write_raw(output, "]");
}

static void write_events(struct output *output)
{
	const struct stream *stream = output->stream;
	struct measure wall_clock = measure_wall_clock(stream);

	write_raw(output, ",\n\"events\":[");
	vector_for_each(schema, &stream->schemas) {
		bool is_wall_clock = measure_includes(&wall_clock, stream, schema - stream->schemas.items);

		text_append_raw(next_value(output), "{\"name\":");
		write_string(output, schema->name);
		write_raw(output, ",\"unit\":");
		write_string(output, schema->weight ? schema_weight_unit(schema) : "");
		write_raw(output, is_wall_clock ? ",\"isWallClock\":true" : "");
		write_raw(output, schema->role == ROLE_OFF_CPU ? ",\"isWait\":true" : "");
		write_raw(output, schema->role == ROLE_CALL_ENTER ? ",\"isCall\":true" : "");
		write_raw(output, schema->role == ROLE_CALL_EXIT ? ",\"isExit\":true" : "");
		write_raw(output, ",\"fields\":[");
		vector_for_each(field, &schema->fields)
			if (!field->is_hidden)
				write_string(output, field->name);
		write_raw(output, "]}");
	}
	write_raw(output, "]");
}

static void write_threads(struct output *output, const struct report_content *content)
{
	write_raw(output, ",\n\"threads\":[");
	vector_for_each(id, &content->thread_tasks) {
		const struct task *task = pool_task(output->pool, *id);

		begin_array(output);
		write_number(output, task->pid);
		write_number(output, task->tid);
		write_string(output, pool_string(output->pool, task->process_name));
		write_string(output, pool_string(output->pool, task->thread_name));
		write_raw(output, "]");
	}
	write_raw(output, "]");
}

static void write_nodes(struct output *output, const struct report_content *content)
{
	write_raw(output, ",\n\"names\":[[\"all\",\"\"]");
	for (uint32_t id = 1; id < intern_count(&content->names); id++) {
		const uint32_t *name = intern_key(&content->names, id);

		begin_array(output);
		write_string(output, pool_string(output->pool, name[0]));
		write_string(output, name[1] ? pool_module_name(output->pool, name[1]) : "");
		write_raw(output, "]");
	}
	write_raw(output, "],\n\"nodes\":[");
	for (uint32_t id = 0; id < intern_count(&content->nodes); id++) {
		const struct report_node *node = intern_key(&content->nodes, id);

		begin_array(output);
		write_number(output, node->parent);
		write_number(output, node->name);
		write_number(output, node->is_label);
		write_raw(output, "]");
	}
	write_raw(output, "]");
}

/* What rows and cells have in common. */
static void begin_record(struct output *output, struct grid_key key, struct grid_sum sum)
{
	begin_array(output);
	write_number(output, key.bucket);
	write_number(output, key.thread);
	write_number(output, key.schema);
	write_unsigned(output, key.node);
	write_unsigned(output, sum.count);
	write_unsigned(output, sum.weight);
}

static void write_rows(struct output *output, const report_rows *rows)
{
	write_raw(output, ",\n\"rows\":[");
	vector_for_each(row, rows) {
		begin_record(output, (struct grid_key){row->start_ns, row->thread, row->schema, row->node},
			     (struct grid_sum){row->count, row->weight});
		write_number(output, row->span_state ? (int64_t)row->duration_ns : -1);
		write_number(output, row->span_state == SPAN_CLIPPED);
		write_number(output, row->cpu);
		write_raw(output, row->values);
		write_raw(output, "]");
	}
	write_raw(output, "]");
}

static void write_grid(struct output *output, const char *name, const struct grid *grid)
{
	text_append_format(&output->pending, ",\n\"%s\":{\"width\":%llu,\"cells\":[", name, 1ULL << grid->shift);
	for (uint32_t id = 0; id < grid->sums.count; id++) {
		begin_record(output, *(const struct grid_key *)intern_key(&grid->sums.keys, id), grid->sums.items[id]);
		write_raw(output, "]");
	}
	write_raw(output, "]}");
}

static struct error *finish(void *self)
{
	struct output *output = self;
	struct report_content *content = &((struct html *)self)->content;

	byte_vector_append(&output->pending, page, sizeof(page));
	write_raw(output, "<script type=\"application/json\" id=\"data\">{");
	write_source(output);
	write_events(output);
	write_threads(output, content);
	write_nodes(output, content);
	write_rows(output, report_content_finish(content));
	write_grid(output, "byThread", &content->by_thread);
	write_grid(output, "byStack", &content->by_stack);
	write_raw(output, "}</script>\n");
	return NULL;
}

static void free_state(void *self)
{
	report_content_free(&((struct html *)self)->content);
}

const struct exporter html_exporter = {
	.size = sizeof(struct html),
	.methods = {.start = start, .add = add, .finish = finish, .free = free_state},
	.is_profile = true,
};

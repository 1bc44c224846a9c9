/* Events as JSON Lines. */
#include "convert/export/exporter.h"
#include "convert/export/values.h"

struct jsonl {
	bool shows_stacks;
};

static void start(struct output *output)
{
	((struct jsonl *)output->state)->shows_stacks = json_get_boolean(output->view, "show_stacks");
}

static void append_id(byte_vector *out, const char *key, int32_t id)
{
	text_append_raw(out, key);
	value_append(out, (struct value){id < 0 ? VALUE_NULL : VALUE_UNSIGNED, id}, TEXT_JSON);
}

static void add(struct output *output, const struct event *event)
{
	const struct trace *trace = output->trace;
	const struct schema *schema = &trace->schemas.items[event->schema];
	struct bytes comm = trace_bytes(trace, trace_task(trace, event->task)->thread_name);
	byte_vector *out = &output->pending;

	text_append_raw(out, "{\"time_ns\":");
	value_append_signed(out, event->time_ns);
	append_id(out, ",\"cpu\":", event->cpu);
	append_id(out, ",\"pid\":", event->pid);
	append_id(out, ",\"tid\":", event->tid);
	text_append_raw(out, ",\"comm\":");
	value_append(out, (struct value){comm.size ? VALUE_TEXT : VALUE_NULL, .bytes = comm}, TEXT_JSON);
	text_append_raw(out, ",\"event\":");
	text_append(out, bytes_of_string(schema->name), TEXT_JSON);
	text_append_raw(out, ",\"fields\":{");
	for (uint32_t field = 0; field < schema->field_names.count; field++) {
		byte_vector_append(out, ",", field > 0);
		text_append(out, bytes_of_string(schema->field_names.items[field]), TEXT_JSON);
		vector_push(out, ':');
		value_append(out, schema->read_field(schema, event, field), TEXT_JSON);
	}
	vector_push(out, '}');
	if (((const struct jsonl *)output->state)->shows_stacks) {
		text_append_raw(out, ",\"stack\":[");
		value_append_stack(out, trace, event->stack, ",", TEXT_JSON);
		vector_push(out, ']');
	}
	text_append_raw(out, "}\n");
	output_flush_if_full(output);
}

const struct exporter jsonl_exporter = {"jsonl", sizeof(struct jsonl), false, start, add};

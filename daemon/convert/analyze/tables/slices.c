/* Named spans: a trace's slices, and system calls with both ends. */
#include "convert/analyze/tables/rows.h"
#include "convert/model/slice.h"
#include "convert/model/values.h"

struct slices {
	struct table_stage rows;
	uint64_t call_count;
	byte_vector arguments;
};

static bool reads(const struct trace *trace, const struct schema *schema)
{
	return schema->role == ROLE_SLICE || schema->role == ROLE_CALL_ENTER;
}

static void take_call(struct slices *slices, const struct schema *schema, const struct event *event)
{
	byte_vector *text = &slices->arguments;
	struct value null = {VALUE_NULL};

	text->count = 0;
	vector_push(text, '{');
	vector_for_each(field, &schema->fields) {
		json_append_key(text, field->name);
		value_append(text, schema_read(schema, event, field - schema->fields.items), TEXT_JSON);
	}
	vector_push(text, '}');
	slices->call_count++;
	ROWS_ADD(&slices->rows, ((struct row){event->span, event->cpu, event->task, slices->call_count}),
		 {VALUE_UNSIGNED, event->span.duration_ns},
		 value_if(slices->rows.trace->has_blocked_time, VALUE_UNSIGNED,
			  event->span.duration_ns - event->span.blocked_ns),
		 null, {VALUE_UNSIGNED, 0}, {VALUE_UNSIGNED, slices->call_count}, null, null, value_of_text("syscall"),
		 value_of_text(schema->call), {VALUE_JSON, .bytes = vector_bytes(text)});
}

static struct error *take(void *self, struct event *event)
{
	static const enum slice_field order[] = {SLICE_EXCLUSIVE_NS, SLICE_CPU_NS,    SLICE_TRACK,  SLICE_DEPTH,
						 SLICE_ID,	     SLICE_PARENT_ID, SLICE_PARENT, SLICE_CATEGORY,
						 SLICE_NAME,	     SLICE_ARGUMENTS};
	struct slices *slices = self;
	const struct schema *schema = stream_schema(slices->rows.stream, event);
	struct value values[ARRAY_LENGTH(order)];

	if (schema->role == ROLE_CALL_ENTER) {
		if (event->span.state)
			take_call(slices, schema, event);
		return NULL;
	}
	for (size_t index = 0; index < ARRAY_LENGTH(order); index++)
		values[index] = schema_read(schema, event, order[index]);
	rows_add(&slices->rows,
		 (struct row){event->span, event->cpu, event->task, schema_read(schema, event, SLICE_ID).number},
		 values, ARRAY_LENGTH(values));
	return NULL;
}

static void free_state(void *self)
{
	vector_free(&((struct slices *)self)->arguments);
}

static const struct column columns[] = {
	{"start_ns", COLUMN_TIME},
	{"duration_ns", COLUMN_NS},
	{"exclusive_ns", COLUMN_NS},
	{"cpu_ns", COLUMN_NS, .is_detail = true},
	{"pid", COLUMN_ID},
	{"tid", COLUMN_ID},
	{"process", COLUMN_TEXT, .is_detail = true},
	{"comm", COLUMN_TEXT},
	{"track", COLUMN_TEXT, .is_detail = true},
	{"depth", COLUMN_ID},
	{"id", COLUMN_ID, .is_detail = true},
	{"parent_id", COLUMN_ID, .is_detail = true},
	{"parent", COLUMN_TEXT, .is_detail = true},
	{"category", COLUMN_TEXT},
	{"name", COLUMN_TEXT},
	{"args", COLUMN_JSON},
	{"clipped", COLUMN_ID, .is_detail = true},
	{0},
};

const struct table_kind slices_table = {
	.row = "a named span",
	.absence = "Perfetto's track events or atrace, cloud-init's log, or system calls with both ends",
	.follows_from = reads,
	.size = sizeof(struct slices),
	.methods = {.add = take, .free = free_state},
	.columns = columns,
	.timing = TIMED_BY_START,
};

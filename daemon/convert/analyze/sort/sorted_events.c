#include "convert/analyze/sort/sorted_events.h"

#include "convert/analyze/select/operands.h"
#include "convert/analyze/sort/merge_sort.h"
#include "convert/model/packed_values.h"
#include "convert/model/value_list.h"
#include "convert/model/values.h"

/* A record is this, and then the packed values of the event's fields. */
struct held_event {
	int64_t time_ns;
	uint64_t duration_ns;
	uint32_t schema, task, stack, waker_stack;
	int32_t cpu, pid, tid;
	uint32_t span_state;
};

struct sorted_events {
	struct stage stage;
	const struct stream *stream;
	struct diagnostics *diagnostics;
	bool is_by_time;
	struct operand operand;
	struct merge_sort sort;
	byte_vector record;
	value_vector values;
	struct variable_namer namer;
};

static struct sort_key read_key(const struct sorted_events *sorted, const struct event *event)
{
	struct sort_key key = {KEY_NUMBER, event->time_ns};

	if (sorted->is_by_time)
		return key;
	struct value value = operand_read(&sorted->operand, sorted->stream, event);

	if (value.kind == VALUE_TEXT)
		return (struct sort_key){KEY_TEXT, .text = value.bytes};
	return value_to_number(value, &key.number) ? key : (struct sort_key){KEY_NONE};
}

static struct error *add(void *self, struct event *event)
{
	struct sorted_events *sorted = self;
	const struct schema *schema = stream_schema(sorted->stream, event);
	struct sort_key key = read_key(sorted, event);
	byte_vector *record = &sorted->record;

	if (!merge_sort_wants(&sorted->sort, &key))
		return NULL;
	struct held_event held = {.time_ns = event->time_ns,
				  .duration_ns = event->span.duration_ns,
				  .schema = event->schema,
				  .task = event->task,
				  .stack = event->stack,
				  .waker_stack = event->wait ? event->wait->waker_stack : 0,
				  .cpu = event->cpu,
				  .pid = event->pid,
				  .tid = event->tid,
				  .span_state = event->span.state};

	record->count = 0;
	byte_vector_append(record, &held, sizeof(held));
	vector_for_each(field, &schema->fields) {
		if (field->is_hidden)
			packed_values_append_null(record);
		else
			packed_values_append(record, sorted->stream, event, field,
					     schema_read(schema, event, field - schema->fields.items), true);
	}
	return merge_sort_add(&sorted->sort, &key, vector_bytes(record));
}

/* The event's process is gone by now, so its variables were named when it was packed. */
static uint32_t name_pointer(void *context, uint64_t address)
{
	const struct sorted_events *sorted = context;

	vector_for_each(value, &sorted->values)
		if (value->kind == VALUE_POINTER && value->number == address && value->bytes.size)
			return pool_add_bytes(sorted->stream->pool, value->bytes);
	return 0;
}

static struct error *pass_on(void *self, struct bytes record)
{
	struct sorted_events *sorted = self;
	struct cursor in = cursor_over(record);
	struct held_event held;

	cursor_read(&in, &held, sizeof(held));
	sorted->values.count = 0;
	packed_values_unpack(cursor_take(&in, in.left), &sorted->values);
	struct wait_facts wait = {.waker_stack = held.waker_stack};
	struct event event = {.time_ns = held.time_ns,
			      .schema = held.schema,
			      .cpu = held.cpu,
			      .pid = held.pid,
			      .tid = held.tid,
			      .count = 1,
			      .span = {.state = held.span_state, .duration_ns = held.duration_ns},
			      .payload = vector_bytes(&sorted->values),
			      .is_resolved = true,
			      .wait = held.waker_stack ? &wait : NULL,
			      .task = held.task,
			      .stack = held.stack,
			      .variables = &sorted->namer};

	return stage_pass(self, &event);
}

static struct error *finish(void *self)
{
	struct sorted_events *sorted = self;
	uint64_t *selected = &sorted->diagnostics->counts[COUNT_SELECTED];

	/* As without --sort, the count is of the records that are written. */
	*selected = MIN(*selected, sorted->sort.limit ?: UINT64_MAX);
	return merge_sort_finish(&sorted->sort, pass_on, sorted);
}

static void free_sorted(void *self)
{
	struct sorted_events *sorted = self;

	operand_free(&sorted->operand);
	merge_sort_free(&sorted->sort);
	vector_free(&sorted->record);
	vector_free(&sorted->values);
}

static struct error *check_field(const struct sorted_events *sorted, const char *name)
{
	const struct stream *stream = sorted->stream;
	AUTO_VECTOR known_fields fields = {0};

	if (sorted->is_by_time)
		return NULL;
	operands_list_fields(stream, &fields);
	TRY_WRAP(name_check(name, &fields), "--sort");
	for (uint32_t id = 0; id < stream->schemas.count; id++) {
		const struct schema *schema = &stream->schemas.items[id];
		const struct field *field = operand_field(&sorted->operand, stream, &(struct event){.schema = id});
		bool has_builtin = sorted->operand.builtin == BUILTIN_DURATION
					   ? schema->role >= ROLE_CALL_ENTER
					   : sorted->operand.builtin != BUILTIN_NONE;

		if (schema->is_selected && (has_builtin || (field && field->kind != VALUE_ARRAY)))
			return NULL;
	}
	return error_usage("--sort: none of the selected events has a number or a text in '%s'; choose others with "
			   "--event, or give them durations with --span",
			   name);
}

struct error *sorted_events_append(struct stage **chain, const struct view *view, const struct stream *stream,
				   const struct host *host, struct diagnostics *diagnostics, struct stream *out)
{
	static const struct stage_methods methods = {.add = add, .finish = finish, .free = free_sorted};
	struct sorted_events *sorted = stages_append(chain, &methods, sizeof(*sorted));

	*sorted = (struct sorted_events){
		.stage = sorted->stage,
		.stream = stream,
		.diagnostics = diagnostics,
		.is_by_time = !strcasecmp(view->sort, "time_ns"),
		.operand = operand_bind(stream, view->sort),
		.sort = {.host = host, .subject = "--sort", .limit = MAX(view->limit, 0), .is_reversed = view->reverse},
		.namer = {name_pointer, sorted},
	};
	*out = *stream;
	out->schemas = (schema_vector){0};
	vector_for_each(schema, &stream->schemas) {
		struct schema copy = *schema;

		copy.fields = (typeof(copy.fields)){0};
		copy.read_field = value_list_read_field;
		vector_for_each(field, &schema->fields)
			vector_push(&copy.fields, packed_field(*field));
		vector_push(&out->schemas, copy);
	}
	return check_field(sorted, view->sort);
}

/* The Trace Event format, as the Perfetto UI reads it: a slice for each call or wait, and an instant for the rest. */
#include "config.h"
#include "convert/export/exporter.h"
#include "convert/model/slice.h"
#include "convert/model/values.h"

struct trace_event {
	struct output output;
	bool has_entries;
	uint64_t flow_count;
	MAP(uint32_t) tasks; /* for each of those: the latest, since the format has one name for a thread */
	struct intern_table stack_ids;
	string_vector stack_texts; /* as JSON, for each of stack_ids */
};

static void append_microseconds(byte_vector *out, const char *key, uint64_t time_ns)
{
	char fraction[] = {'.', '0' + time_ns / 100 % 10, '0' + time_ns / 10 % 10, '0' + time_ns % 10};

	text_append_raw(out, key);
	text_append_decimal(out, time_ns / 1000);
	byte_vector_append(out, fraction, sizeof(fraction));
}

static void begin_entry(struct output *output, const char *name, int32_t pid, int32_t tid)
{
	struct trace_event *state = (struct trace_event *)output;
	byte_vector *out = &output->pending;

	text_append_raw(out, state->has_entries ? ",\n{\"name\":" : "\n{\"name\":");
	state->has_entries = true;
	text_append(out, bytes_of_string(name), TEXT_JSON);
	text_append_raw(out, ",\"pid\":");
	text_append_decimal(out, MAX(pid, 0));
	text_append_raw(out, ",\"tid\":");
	text_append_decimal(out, MAX(tid, 0));
}

/* One string, which the viewer stores once. An array would cost it an argument for each frame of each event. */
static const char *stack_text(struct trace_event *state, const struct stream *stream, uint32_t stack)
{
	uint32_t id = intern(&state->stack_ids, &stack, sizeof(stack));

	if (id == state->stack_texts.count) {
		AUTO_VECTOR byte_vector text = {0};

		value_append_stack(&text, stream, stack, "\n", TEXT_TERMINAL);
		vector_push(&state->stack_texts, text_clean(vector_bytes(&text), TEXT_JSON));
	}
	return state->stack_texts.items[id];
}

static struct error *start(void *self)
{
	struct output *output = self;

	if (!output->trace->has_no_times)
		text_append_raw(&output->pending, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return NULL;
}

static void append_times(byte_vector *out, const struct event *event)
{
	int64_t start_ns = event->span.state ? event->span.start_ns : event->time_ns;
	/* Nothing is shown before time 0. */
	uint64_t early_ns = start_ns < 0 ? -(uint64_t)start_ns : 0;

	append_microseconds(out, ",\"ts\":", MAX(start_ns, 0));
	if (event->span.state)
		append_microseconds(out, ",\"ph\":\"X\",\"dur\":", MAX(event->span.duration_ns, early_ns) - early_ns);
	else
		text_append_raw(out, ",\"ph\":\"i\",\"s\":\"t\"");
}

/* Slices that are of no thread overlap, which only the format's asynchronous events may. */
static void append_end_of_operation(byte_vector *out, const struct schema *schema, const struct event *event,
				    char phase, uint64_t time_ns)
{
	text_append_format(out, ",\"cat\":\"slice\",\"ph\":\"%c\",\"id2\":{\"local\":\"%llu\"}", phase,
			   (unsigned long long)schema_read(schema, event, SLICE_ID).number);
	append_microseconds(out, ",\"ts\":", time_ns);
}

static const char *name_of(const struct stream *stream, const struct event *event)
{
	const struct schema *schema = stream_schema(stream, event);

	if (schema->role == ROLE_SLICE)
		return (const char *)pool_function_name(stream->pool,
							frames_leaf_function(&stream->pool->frames, event->stack))
			.data;
	return event->span.state && schema->call ? schema->call : schema->name;
}

/* Says whether the event is a counter's reading. The viewer draws each argument of those, so they have only one. */
static bool add_reading(struct output *output, const struct schema *schema, const struct event *event)
{
	struct value value = strcmp(schema->name, "counter") != 0 ? (struct value){VALUE_NULL}
								  : schema_read_named(schema, event, "name");

	if (value.kind != VALUE_TEXT)
		return false;
	AUTO_FREE char *name = text_clean(value.bytes, TEXT_PLAIN);

	begin_entry(output, name, event->pid, event->tid);
	append_microseconds(&output->pending, ",\"cat\":\"counter\",\"ph\":\"C\",\"ts\":", MAX(event->time_ns, 0));
	text_append_raw(&output->pending, ",\"args\":{\"value\":");
	value_append(&output->pending, schema_read_named(schema, event, "value"), TEXT_JSON);
	text_append_raw(&output->pending, "}}");
	output_flush_if_full(output);
	return true;
}

/* An arrow from the waker to the wait. Each of its ends must lie in a slice, so the waker gets one of a nanosecond. */
static void add_flow(struct trace_event *state, const struct event *event)
{
	struct output *output = &state->output;
	const struct wait_facts *wait = event->wait;
	int64_t end_ns = (int64_t)(event->span.start_ns + event->span.duration_ns);
	int64_t wake_ns = (int64_t)((uint64_t)end_ns - (wait->runnable_ns ?: 1));
	unsigned long long id = ++state->flow_count;

	if (wake_ns < 0)
		return;
	begin_entry(output, "wake", wait->waker_pid, wait->waker_tid);
	append_microseconds(&output->pending, ",\"cat\":\"wake\",\"ph\":\"X\",\"dur\":0.001,\"ts\":", wake_ns);
	vector_push(&output->pending, '}');
	begin_entry(output, "wake", wait->waker_pid, wait->waker_tid);
	append_microseconds(&output->pending, ",\"cat\":\"wake\",\"ph\":\"s\",\"ts\":", wake_ns);
	text_append_format(&output->pending, ",\"id\":%llu}", id);
	begin_entry(output, "wake", event->pid, event->tid);
	append_microseconds(&output->pending, ",\"cat\":\"wake\",\"ph\":\"f\",\"bp\":\"e\",\"ts\":", wake_ns);
	text_append_format(&output->pending, ",\"id\":%llu}", id);
}

static struct error *add(void *self, struct event *event)
{
	struct output *output = self;
	struct trace_event *state = self;
	const struct stream *stream = output->stream;
	const struct schema *schema = stream_schema(stream, event);
	byte_vector *out = &output->pending;

	if (stream->trace->has_no_times || output_has_span_of(output, event))
		return NULL;
	uint32_t serial = pool_task(stream->pool, event->task)->thread_serial;

	*map_slot(&state->tasks, serial) = event->task;
	if (add_reading(output, schema, event))
		return NULL;
	bool is_threadless = schema->role == ROLE_SLICE && event->tid == ID_UNKNOWN;

	if (is_threadless) {
		begin_entry(output, name_of(stream, event), event->pid, event->tid);
		append_end_of_operation(out, schema, event, 'b', event->span.start_ns);
		vector_push(out, '}');
	}
	begin_entry(output, name_of(stream, event), event->pid, event->tid);
	if (is_threadless) {
		append_end_of_operation(out, schema, event, 'e', event->span.start_ns + event->span.duration_ns);
	} else {
		text_append_raw(out, ",\"cat\":");
		text_append(out, bytes_of_string(schema->name), TEXT_JSON);
		append_times(out, event);
	}
	text_append_raw(out, ",\"args\":{\"cpu\":");
	value_append(out, value_of_id(event->cpu), TEXT_JSON);
	event_append_json_members(out, stream, event);
	if (event->stack && schema->role != ROLE_SLICE) {
		text_append_raw(out, ",\"stack\":");
		text_append_raw(out, stack_text(state, stream, event->stack));
	}
	text_append_raw(out, "}}");
	if (event->wait && event->wait->wake == WAKE_TASK)
		add_flow(state, event);
	output_flush_if_full(output);
	return NULL;
}

static void write_name(struct output *output, const char *kind, const struct task *task, uint32_t name)
{
	if (!name)
		return;
	begin_entry(output, kind, task->pid, task->tid);
	text_append_raw(&output->pending, ",\"ph\":\"M\",\"args\":{\"name\":");
	text_append(&output->pending, pool_bytes(output->pool, name), TEXT_JSON);
	text_append_raw(&output->pending, "}}");
	output_flush_if_full(output);
}

static void write_global_instant(struct output *output, const char *category, const char *name, int64_t time_ns)
{
	begin_entry(output, name, 0, 0);
	text_append_format(&output->pending, ",\"cat\":\"%s\",\"ph\":\"i\",\"s\":\"g\"", category);
	append_microseconds(&output->pending, ",\"ts\":", MAX(time_ns, 0));
	vector_push(&output->pending, '}');
	output_flush_if_full(output);
}

static struct error *finish(void *self)
{
	struct output *output = self;
	const struct trace_event *state = self;
	const struct stream *stream = output->stream;
	byte_vector *out = &output->pending;

	if (stream->trace->has_no_times)
		return error_usage("cannot write %s: trace-event needs times, and the source has none; "
				   "use html or speedscope",
				   output->name);
	vector_for_each(id, &state->tasks) {
		const struct task *task = pool_task(stream->pool, *id);

		write_name(output, "process_name", task, task->process_name);
		write_name(output, "thread_name", task, task->thread_name);
	}
	vector_for_each(mark, &stream->trace->marks)
		write_global_instant(output, "mark", output_mark_name(output, mark), mark->time_ns);
	/* On the timeline, where they are seen, and not only among the metadata. */
	vector_for_each(gap, &output->diagnostics->gaps)
		write_global_instant(output, "loss", *gap, stream->start_ns);
	text_append_raw(out, "\n],\"otherData\":{\"exporter\":\"" PACKAGE_NAME "@" PACKAGE_VERSION "\",\"losses\":[");
	vector_for_each(gap, &output->diagnostics->gaps) {
		byte_vector_append(out, ",", gap != output->diagnostics->gaps.items);
		text_append(out, bytes_of_string(*gap), TEXT_JSON);
	}
	text_append_raw(out, "]}}\n");
	return NULL;
}

static void free_state(void *context)
{
	struct trace_event *self = context;

	map_free(&self->tasks);
	intern_table_free(&self->stack_ids);
	string_vector_free(&self->stack_texts);
}

const struct exporter trace_event_exporter = {
	.size = sizeof(struct trace_event),
	.methods = {.start = start, .add = add, .finish = finish, .free = free_state},
	.is_profile = true,
};

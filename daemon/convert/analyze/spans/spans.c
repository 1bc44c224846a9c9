#include "convert/analyze/spans/spans.h"

#include "base/quantity.h"
#include "convert/analyze/select/selection.h"
#include "convert/model/packed_values.h"
#include "convert/model/value_list.h"

enum side { SIDE_START, SIDE_END, SIDE_COUNT };
/* Starts whose ends never come, as after an exception, would otherwise pile up. */
enum { OPEN_MAX = 1 << 16 };

struct open_span {
	int64_t start_ns;
	uint64_t nested_ns;
	uint32_t task, stack;
	int32_t cpu;
	size_t values_start;
};

struct thread_spans {
	VECTOR(struct open_span) open; /* the innermost last */
	byte_vector values;	       /* those of their starts, packed */
	uint64_t break_count;	       /* as it was at the thread's last event */
};

/* Each CPU has an idle thread of its own, and they all have the id 0. */
struct thread_key {
	int32_t tid, cpu;
};

/* What one of the source's schemas gives to a span. An event may have several, from different kernels. */
struct span_part {
	bool is_side[SIDE_COUNT];
	id_vector fields[SIDE_COUNT]; /* for each of the span's fields from that side: an index plus one, or 0 */
};

struct spans {
	struct stage stage;
	const struct view *view;
	const struct stream *stream;
	struct diagnostics *diagnostics;
	VECTOR(struct span_part) parts; /* for each schema */
	size_t field_counts[SIDE_COUNT];
	windows breaks; /* by their starts */
	size_t next_break;
	int64_t broken_until_ns;
	uint64_t break_count;
	bool knows_loss_times;
	bool has_stopped; /* before the end of the source, so the open spans may well have ends */
	MAP(struct thread_spans) threads;
	value_vector values;
	uint64_t unpaired[SIDE_COUNT], broken_count;
};

struct span_gate {
	struct stage stage;
	const struct stream *stream;
};

static struct error *admit(void *self, struct event *event)
{
	bool is_selected = stream_schema(((struct span_gate *)self)->stream, event)->is_selected;

	return is_selected && !event_is_auxiliary(event) ? stage_pass(self, event) : NULL;
}

static struct error *select_side(struct stream *stream, const char *name)
{
	const char *found = NULL;

	vector_for_each(schema, &stream->schemas) {
		if (!selection_names_event(name, schema))
			continue;
		if (found && strcmp(found, schema->name) != 0)
			return error_usage("--span: '%s' is both %s and %s; give one event's whole name", name, found,
					   schema->name);
		found = schema->name;
		schema->is_selected = true;
	}
	AUTO_FREE char *present = found ? NULL : selection_list_events(stream);

	return found ? NULL
		     : error_of_kind(ERROR_NO_SUCH_EVENT, "--span: there is no event '%s' in it; it has records of %s",
				     name, *present ? present : "none");
}

struct error *spans_append_gate(struct stage **chain, const struct view *view, struct stream *stream)
{
	static const struct stage_methods methods = {.add = admit};
	struct span_gate *gate = stages_append(chain, &methods, sizeof(*gate));

	gate->stream = stream;
	if (view->span.count != SIDE_COUNT)
		return error_usage("--span takes two events");
	if (stream->trace->has_no_times)
		return error_new("--span needs times, and its records have none");
	vector_for_each(name, &view->span)
		TRY(select_side(stream, *name));
	vector_for_each(schema, &stream->schemas)
		schema->is_selected |= schema->role == ROLE_LOSS;
	return NULL;
}

static void abandon(struct spans *spans, struct thread_spans *thread)
{
	*(thread->break_count == spans->break_count ? &spans->unpaired[SIDE_START] : &spans->broken_count) +=
		thread->open.count;
	thread->open.count = thread->values.count = 0;
	thread->break_count = spans->break_count;
}

static void free_thread(struct thread_spans *thread)
{
	vector_free(&thread->open);
	vector_free(&thread->values);
}

static void pack_side(const struct spans *spans, const struct event *event, enum side side, byte_vector *out)
{
	const struct schema *schema = stream_schema(spans->stream, event);
	const id_vector *fields = &spans->parts.items[event->schema].fields[side];

	for (size_t index = 0; index < spans->field_counts[side]; index++) {
		uint32_t number = index < fields->count ? fields->items[index] : 0;

		if (number)
			packed_values_append(out, spans->stream, event, &schema->fields.items[number - 1],
					     schema_read(schema, event, number - 1), false);
		else
			packed_values_append_null(out);
	}
}

static void open_span(struct spans *spans, struct thread_spans *thread, const struct event *start)
{
	if (thread->open.count == OPEN_MAX)
		abandon(spans, thread);
	vector_push(&thread->open, {.start_ns = start->time_ns,
				    .task = start->task,
				    .stack = start->stack,
				    .cpu = start->cpu,
				    .values_start = thread->values.count});
	pack_side(spans, start, SIDE_START, &thread->values);
}

static struct error *close_span(struct spans *spans, struct thread_spans *thread, const struct event *end)
{
	struct open_span open = thread->open.items[--thread->open.count];
	uint64_t duration_ns = end->time_ns > open.start_ns ? (uint64_t)end->time_ns - open.start_ns : 0;

	if (thread->open.count)
		thread->open.items[thread->open.count - 1].nested_ns += duration_ns;
	pack_side(spans, end, SIDE_END, &thread->values);
	spans->values.count = 0;
	if (thread->values.count)
		packed_values_unpack((struct bytes){thread->values.items + open.values_start,
						    thread->values.count - open.values_start},
				     &spans->values);
	thread->values.count = open.values_start;
	struct event event = {.time_ns = open.start_ns,
			      .cpu = open.cpu,
			      .pid = end->pid,
			      .tid = end->tid,
			      .count = 1,
			      .weight = duration_ns - MIN(duration_ns, open.nested_ns),
			      .span = {.state = SPAN_WHOLE, .start_ns = open.start_ns, .duration_ns = duration_ns},
			      .payload = vector_bytes(&spans->values),
			      .is_resolved = true,
			      .task = open.task,
			      .stack = open.stack,
			      .variables = end->variables};
	struct error *error = stage_pass(spans, &event);

	spans->has_stopped = error;
	return error;
}

/* Says whether the time lies inside a break. */
static bool pass_breaks(struct spans *spans, int64_t time_ns)
{
	for (; spans->next_break < spans->breaks.count && spans->breaks.items[spans->next_break].start_ns <= time_ns;
	     spans->next_break++) {
		spans->broken_until_ns = MAX(spans->broken_until_ns, spans->breaks.items[spans->next_break].end_ns);
		spans->break_count++;
	}
	return time_ns < spans->broken_until_ns;
}

static struct error *add(void *self, struct event *event)
{
	struct spans *spans = self;
	const bool *is_side = spans->parts.items[event->schema].is_side;

	if (stream_schema(spans->stream, event)->role == ROLE_LOSS) {
		spans->knows_loss_times = true;
		spans->break_count++;
		return NULL;
	}
	if (pass_breaks(spans, event->time_ns)) {
		spans->broken_count++;
		return NULL;
	}
	if (event->tid == ID_UNKNOWN) {
		spans->unpaired[is_side[SIDE_START] ? SIDE_START : SIDE_END]++;
		return NULL;
	}
	struct thread_key key = {event->tid, event->tid ? 0 : event->cpu};
	struct thread_spans *thread = map_slot(&spans->threads, key);

	if (thread->break_count != spans->break_count)
		abandon(spans, thread);
	if (is_side[SIDE_END] && thread->open.count)
		TRY(close_span(spans, thread, event));
	else if (!is_side[SIDE_START])
		spans->unpaired[SIDE_END]++;
	if (is_side[SIDE_START])
		open_span(spans, thread, event);
	return NULL;
}

/* A thread's id may be given to another. */
static void follow_change(void *self, const struct process_change *change)
{
	struct spans *spans = self;
	struct thread_key key = {change->tid, 0};

	spans->break_count += change->kind == PROCESS_RUN;
	if (change->kind != PROCESS_THREAD_EXIT && change->kind != PROCESS_FORK)
		return;
	struct thread_spans *thread = map_find(&spans->threads, key);

	if (thread) {
		abandon(spans, thread);
		free_thread(thread);
	}
}

static struct error *finish(void *self)
{
	struct spans *spans = self;
	struct diagnostics *diagnostics = spans->diagnostics;

	vector_for_each(thread, &spans->threads)
		if (!spans->has_stopped)
			abandon(spans, thread);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (spans->unpaired[side])
			diagnostics_warn(diagnostics,
					 "--span left out %s record%s of %s with no %s %s it in its thread",
					 count_text(spans->unpaired[side]).text, plural(spans->unpaired[side]),
					 spans->view->span.items[side], spans->view->span.items[!side],
					 side == SIDE_START ? "after" : "before");
	diagnostics_count_gap(diagnostics, "left", spans->broken_count, "record",
			      "out of the spans, since a loss or a pause may have taken the other end");
	if (diagnostics->counts[COUNT_LOST] && !spans->knows_loss_times)
		diagnostics_gap(diagnostics, "it does not say when its records were lost, so a span may reach from one "
					     "start to a later one's end");
	if (diagnostics->counts[COUNT_FILTERED])
		diagnostics_warn(diagnostics, "the capture had a filter; if that left out starts or ends, a span may "
					      "reach from one start to a later one's end");
	return NULL;
}

static void free_spans(void *self)
{
	struct spans *spans = self;

	vector_for_each(thread, &spans->threads)
		free_thread(thread);
	vector_for_each(part, &spans->parts) {
		vector_free(&part->fields[SIDE_START]);
		vector_free(&part->fields[SIDE_END]);
	}
	map_free(&spans->threads);
	vector_free(&spans->parts);
	vector_free(&spans->breaks);
	vector_free(&spans->values);
}

/* Gives the span those of a schema's fields that the side before has not taken. */
static void add_fields(struct schema *span, size_t first, const struct schema *schema, id_vector *out)
{
	vector_for_each(field, &schema->fields) {
		size_t index = 0;

		while (index < span->fields.count && strcmp(span->fields.items[index].name, field->name) != 0)
			index++;
		if (index == span->fields.count)
			vector_push(&span->fields, packed_field(*field));
		if (index >= first)
			*vector_slot(out, index - first) = field - schema->fields.items + 1;
	}
}

static struct schema make_schema(struct spans *spans)
{
	struct schema span = {.name = "span",
			      .weight = WEIGHT_DELAY_NS,
			      .role = ROLE_SPAN,
			      .has_callers = true,
			      .read_field = value_list_read_field};

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		size_t first = span.fields.count;

		vector_for_each(schema, &spans->stream->schemas) {
			struct span_part *part = vector_slot(&spans->parts, schema - spans->stream->schemas.items);

			part->is_side[side] = selection_names_event(spans->view->span.items[side], schema);
			if (!part->is_side[side])
				continue;
			add_fields(&span, first, schema, &part->fields[side]);
			span.record_count += side == SIDE_START ? schema->record_count : 0;
		}
		spans->field_counts[side] = span.fields.count - first;
	}
	return span;
}

static int compare_breaks(const void *left, const void *right)
{
	return COMPARE(((const struct window *)left)->start_ns, ((const struct window *)right)->start_ns);
}

/* Nothing is captured in a pause, nor read between the windows of a time range. */
static void add_breaks(windows *breaks, const struct trace *trace)
{
	vector_for_each(mark, &trace->marks)
		if (mark->kind == MARK_PAUSE)
			vector_push(breaks, {mark->time_ns, mark->time_ns});
	for (size_t index = 1; trace->timeline && index < trace->range->count; index++)
		vector_push(breaks, {trace->range->items[index].start_ns, trace->range->items[index].start_ns});
	vector_sort(breaks, compare_breaks);
}

void spans_append(struct stage **chain, const struct view *view, const struct stream *stream, windows losses,
		  struct diagnostics *diagnostics, struct span_stream *out)
{
	static const struct stage_methods methods = {
		.add = add, .change = follow_change, .finish = finish, .free = free_spans};
	struct spans *spans = stages_append(chain, &methods, sizeof(*spans));

	*spans = (struct spans){.stage = spans->stage,
				.view = view,
				.stream = stream,
				.diagnostics = diagnostics,
				.breaks = losses,
				.broken_until_ns = INT64_MIN,
				.knows_loss_times = stream->trace->session.inventory};
	add_breaks(&spans->breaks, stream->trace);
	out->trace = *stream->trace;
	out->stream = (struct stream){.trace = &out->trace, .pool = stream->pool};
	vector_push(&out->stream.schemas, make_schema(spans));
	out->trace.schemas = out->stream.schemas;
}

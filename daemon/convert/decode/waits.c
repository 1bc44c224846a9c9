#include "convert/decode/waits.h"

#include "convert/decode/constants.h"
#include "convert/model/recording.h"
#include "convert/model/value_list.h"

#define NO_FIELD UINT32_MAX

enum {
	/* The idle tasks of all CPUs have this id. They wait for nothing. */
	IDLE_TID = 0,
	/* The bits of prev_state for a task that will not run again. Since Linux 4.14 the last is a parked thread's. */
	STATES_DEAD = 0x70,
	/* With more waits unended than one in this many, the recording does not see threads return. */
	UNENDED_RATIO_MAX = 10,
};

struct switch_schema {
	enum { OTHER, SCHEDULER_SWITCH, SLEEP_STATISTIC, SWITCH_RECORD, SWITCH_SAMPLE } kind;
	uint32_t thread, comm, state, next, is_out;
};

struct wait {
	bool is_open, has_stack;
	struct event start; /* its bytes are in `copy` */
	byte_vector copy;
	struct value state;
	int64_t woken_ns;
	uint64_t loss_count; /* when it began */
};

static uint32_t find_field(const struct schema *schema, const char *name, const char *other_name)
{
	vector_for_each(field, &schema->fields)
		if (STRING_IS_ONE_OF(field->name, name, other_name))
			return field - schema->fields.items;
	return NO_FIELD;
}

static struct switch_schema classify(const struct schema *schema)
{
	const char *name = string_starts_with(schema->name, "sched:") ? schema->name + strlen("sched:") : schema->name;

	if (!strcmp(name, "sched_switch"))
		return (struct switch_schema){SCHEDULER_SWITCH, find_field(schema, "prev_pid", "prev_tid"),
					      find_field(schema, "prev_comm", NULL),
					      find_field(schema, "prev_state", NULL),
					      find_field(schema, "next_pid", "next_tid")};
	if (!strcmp(name, "sched_stat_sleep"))
		return (struct switch_schema){SLEEP_STATISTIC, find_field(schema, "pid", "tid")};
	if (schema->is_extra && STRING_IS_ONE_OF(name, "switch", "switch_cpu_wide"))
		return (struct switch_schema){SWITCH_RECORD, .is_out = find_field(schema, "out", NULL)};
	return (struct switch_schema){STRING_IS_ONE_OF(name, "cs", "context-switches") ? SWITCH_SAMPLE : OTHER};
}

void waits_open(struct waits *waits, struct trace *trace)
{
	uint64_t count = 0;
	bool has_callers = false, has_waits = false;

	waits->trace = trace;
	vector_for_each(schema, &trace->schemas) {
		struct switch_schema source = schema->record_count ? classify(schema) : (struct switch_schema){OTHER};

		vector_push(&waits->sources, source);
		waits->has_switch_records |= source.kind == SWITCH_RECORD;
		count += source.kind == SCHEDULER_SWITCH || source.kind == SWITCH_RECORD ? schema->record_count : 0;
		has_callers |= source.kind && schema->has_callers;
		has_waits |= schema->record_count && schema->role == ROLE_OFF_CPU && !strcmp(schema->name, "off-cpu");
	}
	/* Waits that the recorder has measured would be counted twice. */
	if (!count || has_waits || trace->has_no_times) {
		vector_free(&waits->sources);
		return;
	}
	waits->schema = recording_add_schema(trace, bytes_of_string("off-cpu"));
	struct schema *schema = &trace->schemas.items[waits->schema];

	schema->weight = WEIGHT_DELAY_NS;
	schema->role = ROLE_OFF_CPU;
	schema->is_extra = schema->is_derived = true;
	schema->has_callers = has_callers;
	/* At most. */
	schema->record_count = count;
	schema_add_field(schema, bytes_of_string("state"), VALUE_UNSIGNED);
	constants_attach(schema);
}

static struct value read_field(const struct waits *waits, const struct event *event, uint32_t field)
{
	return field == NO_FIELD ? (struct value){VALUE_NULL}
				 : schema_read(&waits->trace->schemas.items[event->schema], event, field);
}

static struct wait *wait_of(struct waits *waits, int32_t tid)
{
	return vector_slot(&waits->threads, intern(&waits->tids, &tid, sizeof(tid)));
}

static void keep_start(struct wait *wait, const struct event *event, struct value state)
{
	struct raw_stack *stack = &wait->start.raw_stack;
	struct bytes *parts[] = {&stack->given_frames, &stack->kernel_frames, &stack->user_frames, &stack->registers,
				 &stack->memory,       &wait->start.comm,     &wait->state.bytes};
	size_t size = 0;

	wait->start = *event;
	wait->state = state;
	wait->copy.count = 0;
	for (size_t index = 0; index < ARRAY_LENGTH(parts); index++)
		size += parts[index]->size;
	vector_reserve(&wait->copy, size);
	for (size_t index = 0; index < ARRAY_LENGTH(parts); index++) {
		byte_vector_append(&wait->copy, parts[index]->data, parts[index]->size);
		parts[index]->data = wait->copy.items + wait->copy.count - parts[index]->size;
	}
}

static struct error *end(struct waits *waits, struct wait *wait, int64_t now_ns, int64_t end_ns, enum span_state state,
			 const struct event_sink *sink)
{
	struct event event = wait->start;
	uint64_t duration_ns = end_ns > event.time_ns ? (uint64_t)end_ns - event.time_ns : 0;

	if (!wait->is_open)
		return NULL;
	wait->is_open = false;
	if (wait->loss_count != waits->loss_count) {
		waits->broken_count++;
		return NULL;
	}
	waits->ended_count++;
	event.span = (struct span){state, false, event.time_ns, duration_ns, duration_ns};
	event.time_ns = now_ns;
	event.schema = waits->schema;
	event.weight = duration_ns;
	event.payload = (struct bytes){(const uint8_t *)&wait->state, sizeof(wait->state)};
	return sink->on_event(sink->context, &event);
}

static bool is_dead(struct value state)
{
	return state.kind == VALUE_TEXT ? state.bytes.size && strchr("XZx", *state.bytes.data)
					: state.number & STATES_DEAD;
}

/* Only the id 0 can be the idle task's. Files that were written by hand also give it to threads that sleep, which the
 * idle task never does. */
static bool is_idle(uint64_t tid, struct bytes comm, struct value state)
{
	bool is_runnable = state.kind == VALUE_TEXT ? bytes_start_with(state.bytes, "R") : !state.number;

	return tid == IDLE_TID && (is_runnable || bytes_start_with(comm, "swapper"));
}

/* A recording of some processes does not see another hand the CPU back, but may see the wake-up. */
static struct error *begin(struct waits *waits, struct wait *wait, const struct event *event, struct value state,
			   const struct event_sink *sink)
{
	if (wait->woken_ns)
		TRY(end(waits, wait, event->time_ns, wait->woken_ns, SPAN_WHOLE, sink));
	waits->unended_count += wait->is_open;
	if (!wait->has_stack)
		keep_start(wait, event, state);
	wait->start.time_ns = event->time_ns;
	wait->is_open = !is_dead(wait->state);
	wait->has_stack = false;
	wait->woken_ns = 0;
	wait->loss_count = waits->loss_count;
	return NULL;
}

static struct error *take_scheduler_switch(struct waits *waits, const struct switch_schema *source,
					   const struct event *event, const struct event_sink *sink)
{
	struct value previous = read_field(waits, event, source->thread), next = read_field(waits, event, source->next);
	struct value comm = read_field(waits, event, source->comm), state = read_field(waits, event, source->state);
	struct event start = *event;

	if (!previous.kind || !next.kind)
		return NULL;
	if (start.tid == ID_UNKNOWN)
		start.tid = (int32_t)previous.number;
	if (comm.kind == VALUE_TEXT)
		start.comm = comm.bytes;
	if (!is_idle(previous.number, start.comm, state))
		TRY(begin(waits, wait_of(waits, (int32_t)previous.number), &start, state, sink));
	return end(waits, wait_of(waits, (int32_t)next.number), event->time_ns, event->time_ns, SPAN_WHOLE, sink);
}

/* A switch record has no stack. The sample of the same switch, which comes just before it, has. */
static struct error *take_with_records(struct waits *waits, const struct switch_schema *source,
				       const struct event *event, const struct event_sink *sink)
{
	struct wait *wait = wait_of(waits, event->tid);

	if (source->kind == SWITCH_RECORD && read_field(waits, event, source->is_out).number)
		return begin(waits, wait, event, (struct value){VALUE_NULL}, sink);
	if (source->kind == SWITCH_RECORD)
		return end(waits, wait, event->time_ns, event->time_ns, SPAN_WHOLE, sink);
	if (!wait->has_stack || source->kind == SCHEDULER_SWITCH)
		keep_start(wait, event,
			   read_field(waits, event, source->kind == SCHEDULER_SWITCH ? source->state : NO_FIELD));
	waits->unended_count += wait->is_open;
	wait->is_open = false;
	wait->has_stack = true;
	return NULL;
}

struct error *waits_take(struct waits *waits, const struct event *event, const struct event_sink *sink)
{
	waits->loss_count += schema_tells_of_loss(&waits->trace->schemas.items[event->schema]);
	if (event->schema >= waits->sources.count || !waits->sources.items[event->schema].kind ||
	    !waits->trace->schemas.items[waits->schema].is_selected)
		return NULL;
	const struct switch_schema *source = &waits->sources.items[event->schema];

	if (waits->has_switch_records)
		return source->kind == SLEEP_STATISTIC || event->tid <= IDLE_TID
			       ? NULL
			       : take_with_records(waits, source, event, sink);
	if (source->kind == SLEEP_STATISTIC)
		wait_of(waits, (int32_t)read_field(waits, event, source->thread).number)->woken_ns = event->time_ns;
	return source->kind == SCHEDULER_SWITCH ? take_scheduler_switch(waits, source, event, sink) : NULL;
}

struct error *waits_finish(struct waits *waits, const struct event_sink *sink)
{
	int64_t end_ns = waits->trace->duration_ns;
	bool sees_returns = waits->unended_count * UNENDED_RATIO_MAX < waits->ended_count;

	vector_for_each(wait, &waits->threads) {
		if (wait->woken_ns || sees_returns)
			TRY(end(waits, wait, end_ns, wait->woken_ns ?: end_ns,
				wait->woken_ns ? SPAN_WHOLE : SPAN_CLIPPED, sink));
		waits->unended_count += wait->is_open;
	}
	recording_add_gap(waits->trace, "left out", waits->unended_count, "wait",
			  "without an end in the recording; perf record sees ends with --switch-events or -a");
	recording_add_gap(waits->trace, "left out", waits->broken_count, "wait", "during which records were lost");
	return NULL;
}

void waits_free(struct waits *waits)
{
	vector_for_each(wait, &waits->threads)
		vector_free(&wait->copy);
	vector_free(&waits->threads);
	vector_free(&waits->sources);
	intern_table_free(&waits->tids);
}

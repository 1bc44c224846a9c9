#include "convert/decode/waits.h"

#include "convert/decode/constants.h"
#include "convert/model/scheduler.h"
#include "convert/source/recording.h"

enum {
	/* The idle tasks of all CPUs have this id. They wait for nothing. */
	IDLE_TID = 0,
	/* The bits of prev_state for a task that will not run again. Since Linux 4.14 the last is a parked thread's. */
	STATES_DEAD = 0x70,
	/* With more waits unended than one in this many, the recording does not see threads return. */
	UNENDED_RATIO_MAX = 10,
};

/* What an event tells of waits. A sample of a switch has the stack that a switch record lacks. */
enum evidence { OTHER, SCHEDULER_SWITCH, SLEEP_STATISTIC, SWITCH_RECORD, SWITCH_SAMPLE };

struct wait {
	bool is_open, has_stack;
	struct event start; /* its bytes are in `copy` */
	byte_vector copy;
	struct value state;
	int64_t woken_ns;
	uint64_t loss_count; /* when it began */
};

struct waits {
	struct stage stage;
	const struct trace *trace;
	const schema_vector *wanted;
	struct diagnostics *diagnostics;
	uint32_t schema;
	bool has_switch_records;
	VECTOR(enum evidence) evidence; /* for each schema */
	MAP(struct wait) threads;	/* by tid */
	uint64_t loss_count, ended_count, unended_count, broken_count;
};

static enum evidence classify(const struct schema *schema)
{
	if (!schema->record_count)
		return OTHER;
	if (schema->role == ROLE_SWITCH || schema->role == ROLE_SWITCH_RECORD)
		return schema->role == ROLE_SWITCH ? SCHEDULER_SWITCH : SWITCH_RECORD;
	if (schema_is_called(schema, "sched_stat_sleep"))
		return SLEEP_STATISTIC;
	return STRING_IS_ONE_OF(schema->name, "cs", "context-switches") ? SWITCH_SAMPLE : OTHER;
}

uint32_t waits_add_schema(struct trace *trace)
{
	uint64_t count = 0;
	bool has_callers = false, has_waits = false;

	vector_for_each(schema, &trace->schemas) {
		enum evidence evidence = classify(schema);

		count += evidence == SCHEDULER_SWITCH || evidence == SWITCH_RECORD ? schema->record_count : 0;
		has_callers |= evidence && schema->has_callers;
		has_waits |= schema->record_count && schema->role == ROLE_OFF_CPU && !strcmp(schema->name, "off-cpu");
	}
	/* Waits that the recorder has measured would be counted twice. */
	if (!count || has_waits || trace->has_no_times)
		return 0;
	/* There are at most as many waits as switches. */
	uint32_t id = recording_add_waits(trace, true, count);
	struct schema *schema = source_schema(trace, id);

	schema->has_callers = has_callers;
	schema_add_field(schema, "state", VALUE_UNSIGNED);
	constants_attach(schema);
	return id;
}

static void keep_start(struct wait *wait, const struct event *event, struct value state)
{
	struct raw_stack *stack = &wait->start.raw_stack;
	struct bytes *parts[] = {&stack->frames, &stack->kernel_frames, &stack->user_frames, &stack->registers,
				 &stack->memory, &wait->start.comm,	&wait->state.bytes};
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

static struct error *end(struct waits *waits, struct wait *wait, int64_t now_ns, int64_t end_ns, enum span_state state)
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
	event.span = span_of_wait(state, event.time_ns, duration_ns);
	event.time_ns = now_ns;
	event.schema = waits->schema;
	event.weight = duration_ns;
	event.payload = bytes_of_object(&wait->state);
	return stage_pass(waits, &event);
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
static struct error *begin(struct waits *waits, struct wait *wait, const struct event *event, struct value state)
{
	if (wait->woken_ns)
		TRY(end(waits, wait, event->time_ns, wait->woken_ns, SPAN_WHOLE));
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

static struct error *take_scheduler_switch(struct waits *waits, const struct schema *schema, const struct event *event)
{
	struct context_switch change = context_switch_read(schema, event);
	struct event start = *event;

	if (change.previous_tid == ID_UNKNOWN || change.next_tid == ID_UNKNOWN)
		return NULL;
	if (start.tid == ID_UNKNOWN)
		start.tid = change.previous_tid;
	if (change.previous_comm.kind == VALUE_TEXT)
		start.comm = change.previous_comm.bytes;
	if (!is_idle(change.previous_tid, start.comm, change.state))
		TRY(begin(waits, map_slot(&waits->threads, change.previous_tid), &start, change.state));
	return end(waits, map_slot(&waits->threads, change.next_tid), event->time_ns, event->time_ns, SPAN_WHOLE);
}

/* A switch record has no stack. The sample of the same switch, which comes just before it, has. */
static struct error *take_with_records(struct waits *waits, const struct schema *schema, const struct event *event)
{
	struct wait *wait = map_slot(&waits->threads, event->tid);

	if (schema->role == ROLE_SWITCH_RECORD && schema_read_named(schema, event, "out").number)
		return begin(waits, wait, event, (struct value){VALUE_NULL});
	if (schema->role == ROLE_SWITCH_RECORD)
		return end(waits, wait, event->time_ns, event->time_ns, SPAN_WHOLE);
	if (schema->role == ROLE_SWITCH)
		keep_start(wait, event, context_switch_read(schema, event).state);
	else if (!wait->has_stack)
		keep_start(wait, event, (struct value){VALUE_NULL});
	waits->unended_count += wait->is_open;
	wait->is_open = false;
	wait->has_stack = true;
	return NULL;
}

static struct error *add(void *self, struct event *event)
{
	struct waits *waits = self;
	const struct schema *schema = source_schema(waits->trace, event->schema);
	enum evidence evidence =
		waits->wanted->items[waits->schema].is_selected ? waits->evidence.items[event->schema] : OTHER;

	waits->loss_count += schema->role == ROLE_LOSS;
	if (waits->has_switch_records) {
		if (evidence && evidence != SLEEP_STATISTIC && event->tid > IDLE_TID)
			TRY(take_with_records(waits, schema, event));
	} else if (evidence == SLEEP_STATISTIC) {
		int32_t tid = woken_tid_read(schema, event);

		map_slot(&waits->threads, tid)->woken_ns = event->time_ns;
	} else if (evidence == SCHEDULER_SWITCH) {
		TRY(take_scheduler_switch(waits, schema, event));
	}
	return stage_pass(self, event);
}

static struct error *finish(void *self)
{
	struct waits *waits = self;
	int64_t end_ns = waits->trace->duration_ns;
	bool sees_returns = waits->unended_count * UNENDED_RATIO_MAX < waits->ended_count;

	vector_for_each(wait, &waits->threads) {
		if (wait->woken_ns || sees_returns)
			TRY(end(waits, wait, end_ns, wait->woken_ns ?: end_ns,
				wait->woken_ns ? SPAN_WHOLE : SPAN_CLIPPED));
		waits->unended_count += wait->is_open;
	}
	diagnostics_count_gap(waits->diagnostics, "left out", waits->unended_count, "wait",
			      "without an end in the recording; perf record sees ends with --switch-events or -a");
	diagnostics_count_gap(waits->diagnostics, "left out", waits->broken_count, "wait",
			      "during which records were lost");
	return NULL;
}

static void free_waits(void *self)
{
	struct waits *waits = self;

	vector_for_each(wait, &waits->threads)
		vector_free(&wait->copy);
	map_free(&waits->threads);
	vector_free(&waits->evidence);
}

void waits_append(struct stage **chain, const struct trace *trace, const schema_vector *wanted, uint32_t schema,
		  struct diagnostics *diagnostics)
{
	static const struct stage_methods methods = {.add = add, .finish = finish, .free = free_waits};
	struct waits *waits = stages_append(chain, &methods, sizeof(*waits));

	*waits = (struct waits){
		.stage = waits->stage, .trace = trace, .wanted = wanted, .diagnostics = diagnostics, .schema = schema};
	vector_for_each(other, &trace->schemas) {
		vector_push(&waits->evidence, classify(other));
		waits->has_switch_records |= classify(other) == SWITCH_RECORD;
	}
}

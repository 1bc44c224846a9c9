#include "convert/decode/waits.h"

#include "convert/decode/constants.h"
#include "convert/model/scheduler.h"
#include "convert/source/recording.h"

enum {
	/* The idle tasks of all CPUs have this id. They wait for nothing. */
	IDLE_TID = 0,
	/* The bits of prev_state for a task that will not run again. Since Linux 4.14 the last is a parked thread's. */
	STATES_DEAD = 0x70,
	/* A task without any of these is runnable. The bits above say that it was preempted. */
	STATES_ASLEEP = 0xff,
	/* With more waits unended than one in this many, the recording does not see threads return. */
	UNENDED_RATIO_MAX = 10,
};

/* What an event tells of waits. A sample of a switch has the stack that a switch record lacks. */
enum evidence { OTHER, SCHEDULER_SWITCH, SLEEP_STATISTIC, SWITCH_RECORD, SWITCH_SAMPLE, WAKEUP };

struct wait {
	bool is_open, has_stack;
	struct event start; /* its bytes are in `copy` */
	byte_vector copy;
	struct value state;
	bool is_preempted;
	int64_t woken_ns;    /* by sched_stat_sleep */
	int64_t waking_ns;   /* by a wake-up */
	uint64_t loss_count; /* when it began, or the run after it */
	/* The thread's run on a CPU, which follows a wait and precedes the next. */
	bool is_running;
	int64_t run_start_ns;
	uint64_t preceding_ns;
	int64_t exit_ns; /* or 0 */
};

struct waits {
	struct stage stage;
	const struct trace *trace;
	const schema_vector *wanted;
	struct diagnostics *diagnostics;
	uint32_t schema;
	bool has_switch_records;
	struct switch_fields switch_fields;
	VECTOR(enum evidence) evidence; /* for each schema */
	MAP(struct wait) threads;	/* by tid */
	uint64_t loss_count, ended_count, unended_count, broken_count, cut_count;
};

static enum evidence classify(const struct schema *schema)
{
	if (!schema->record_count)
		return OTHER;
	if (schema->role == ROLE_SWITCH || schema->role == ROLE_SWITCH_RECORD)
		return schema->role == ROLE_SWITCH ? SCHEDULER_SWITCH : SWITCH_RECORD;
	if (schema->role == ROLE_WAKEUP)
		return WAKEUP;
	if (schema_is_called(schema, "sched_stat_sleep"))
		return SLEEP_STATISTIC;
	return STRING_IS_ONE_OF(schema->name, "cs", "context-switches") ? SWITCH_SAMPLE : OTHER;
}

uint32_t waits_add_schema(struct trace *trace)
{
	uint64_t count = 0;
	bool has_callers = false, has_waits = false, has_wakeups = false;

	vector_for_each(schema, &trace->schemas) {
		enum evidence evidence = classify(schema);

		count += evidence == SCHEDULER_SWITCH || evidence == SWITCH_RECORD ? schema->record_count : 0;
		has_callers |= evidence && evidence != WAKEUP && schema->has_callers;
		has_wakeups |= evidence == WAKEUP;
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
	if (has_wakeups)
		schema_add_wakers(schema);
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

static bool is_runnable(struct value state)
{
	if (state.kind == VALUE_TEXT)
		return bytes_start_with(state.bytes, "R") || bytes_equal(state.bytes, "DeferredReady") ||
		       bytes_equal(state.bytes, "Standby");
	return state.kind && !(state.number & STATES_ASLEEP);
}

static bool is_dead(struct value state)
{
	if (state.kind != VALUE_TEXT)
		return state.number & STATES_DEAD;
	return bytes_equal(state.bytes, "Terminated") || (state.bytes.size && strchr("XZx", *state.bytes.data));
}

static void start_run(struct waits *waits, struct wait *wait, int64_t time_ns)
{
	wait->is_running = true;
	wait->run_start_ns = time_ns;
	wait->loss_count = waits->loss_count;
}

/* Gives the run's length, or 0 where that is not known. */
static uint64_t end_run(const struct waits *waits, struct wait *wait, int64_t time_ns)
{
	bool is_known = wait->is_running && wait->loss_count == waits->loss_count && time_ns > wait->run_start_ns;

	wait->is_running = false;
	return is_known ? (uint64_t)time_ns - wait->run_start_ns : 0;
}

/* A wait whose end was not seen is only a note, that lasts until its thread next leaves a CPU. */
static struct error *end(struct waits *waits, struct wait *wait, int64_t now_ns, int64_t end_ns, enum span_state state)
{
	struct event event = wait->start;
	uint64_t duration_ns = end_ns > event.time_ns ? (uint64_t)end_ns - event.time_ns : 0;
	bool was_open = wait->is_open, is_broken = wait->loss_count != waits->loss_count;
	bool is_runnable_wait = wait->is_preempted && state;
	struct wait_facts facts = {
		.part = state ? WAIT_RECORD : WAIT_NOTE,
		.wake = is_runnable_wait ? WAKE_NONE : WAKE_UNKNOWN,
		.waker_pid = ID_UNKNOWN,
		.waker_tid = ID_UNKNOWN,
		.runnable_ns = is_runnable_wait ? duration_ns : 0,
		.preceding_ns = wait->preceding_ns,
		.is_uninterruptible = wait->state.kind == VALUE_TEXT ? bytes_equal(wait->state.bytes, "D")
								     : wait->state.number == TASK_UNINTERRUPTIBLE,
	};

	wait->is_open = false;
	wait->waking_ns = 0;
	if (state == SPAN_WHOLE)
		start_run(waits, wait, end_ns);
	waits->unended_count += was_open && !state;
	waits->broken_count += was_open && state && is_broken;
	if (!was_open || is_broken)
		return NULL;
	waits->ended_count += state != SPAN_NONE;
	event.count = state ? event.count : 0;
	event.span = span_of_wait(state ?: SPAN_WHOLE, event.time_ns, duration_ns);
	event.time_ns = now_ns;
	event.schema = waits->schema;
	event.weight = duration_ns;
	event.payload = bytes_of_object(&wait->state);
	event.wait = &facts;
	return stage_pass(waits, &event);
}

/* For a run that no wait follows. The event gives the thread. */
static struct error *note_run(struct waits *waits, const struct event *of_thread, int64_t end_ns, uint64_t length_ns)
{
	struct value state = {VALUE_NULL};
	struct wait_facts facts = {.part = WAIT_NOTE,
				   .wake = WAKE_NONE,
				   .waker_pid = ID_UNKNOWN,
				   .waker_tid = ID_UNKNOWN,
				   .preceding_ns = length_ns};
	struct event note = {.time_ns = end_ns,
			     .schema = waits->schema,
			     .cpu = of_thread->cpu,
			     .pid = of_thread->pid,
			     .tid = of_thread->tid,
			     .span = span_of_wait(SPAN_WHOLE, end_ns, 0),
			     .comm = of_thread->comm,
			     .payload = bytes_of_object(&state),
			     .wait = &facts};

	return length_ns && of_thread->tid > IDLE_TID ? stage_pass(waits, &note) : NULL;
}

/* Only the id 0 can be the idle task's. Files that were written by hand also give it to threads that sleep, which the
 * idle task never does. */
static bool is_idle(uint64_t tid, struct bytes comm, struct value state)
{
	return tid == IDLE_TID && (!state.kind || is_runnable(state) || bytes_start_with(comm, "swapper"));
}

/* A recording of some processes does not see another hand the CPU back, but may see the wake-up. */
static struct error *end_at_wake(struct waits *waits, struct wait *wait, int64_t now_ns)
{
	int64_t end_ns = wait->woken_ns ?: wait->waking_ns;

	if (!wait->is_open || !end_ns)
		return NULL;
	waits->cut_count += !wait->woken_ns;
	return end(waits, wait, now_ns, end_ns, SPAN_WHOLE);
}

static struct error *begin(struct waits *waits, struct wait *wait, const struct event *event, struct value state,
			   bool is_preempted)
{
	TRY(end_at_wake(waits, wait, event->time_ns));
	if (wait->is_open)
		TRY(end(waits, wait, event->time_ns, event->time_ns, SPAN_NONE));
	if (!wait->has_stack)
		keep_start(wait, event, state);
	wait->start.time_ns = event->time_ns;
	wait->preceding_ns = end_run(waits, wait, event->time_ns);
	wait->is_open = !is_dead(wait->state);
	wait->is_preempted = is_preempted || is_runnable(wait->state);
	wait->has_stack = false;
	wait->woken_ns = wait->waking_ns = 0;
	wait->loss_count = waits->loss_count;
	return wait->is_open ? NULL : note_run(waits, &wait->start, event->time_ns, wait->preceding_ns);
}

static struct error *take_leaving(struct waits *waits, const struct context_switch *change, const struct event *event,
				  bool is_of_next)
{
	struct wait *wait = map_slot(&waits->threads, change->previous_tid);
	struct event start = *event;

	if (is_of_next)
		start = (struct event){.time_ns = event->time_ns,
				       .cpu = event->cpu,
				       .pid = wait->start.tid == change->previous_tid ? wait->start.pid : ID_UNKNOWN,
				       .count = event->count};
	if (is_of_next || start.tid == ID_UNKNOWN)
		start.tid = change->previous_tid;
	if (change->previous_comm.kind == VALUE_TEXT)
		start.comm = change->previous_comm.bytes;
	return is_idle(change->previous_tid, start.comm, change->state)
		       ? NULL
		       : begin(waits, wait, &start, change->state, false);
}

/* Linux gives a switch the task and the stack of the thread that leaves. Windows gives it those of the one that comes,
 * whose stack is still the one that it has waited with. */
static struct error *take_scheduler_switch(struct waits *waits, const struct schema *schema, const struct event *event)
{
	struct context_switch change = context_switch_read(&waits->switch_fields, schema, event);
	bool is_of_next = event->tid == change.next_tid && event->tid != change.previous_tid;

	if (change.next_tid == ID_UNKNOWN)
		return NULL;
	if (change.previous_tid != ID_UNKNOWN)
		TRY(take_leaving(waits, &change, event, is_of_next));
	struct wait *wait = map_slot(&waits->threads, change.next_tid);

	if (is_of_next) {
		wait->start.pid = event->pid;
		wait->start.tid = event->tid;
		wait->start.raw_stack = event->raw_stack;
	}
	struct error *error = end(waits, wait, event->time_ns, event->time_ns, SPAN_WHOLE);

	wait->start.raw_stack = (struct raw_stack){0};
	return error;
}

/* A switch record has no stack. The sample of the same switch, which comes just before it, has. */
static struct error *take_with_records(struct waits *waits, const struct schema *schema, const struct event *event)
{
	struct wait *wait = map_slot(&waits->threads, event->tid);

	if (schema->role == ROLE_SWITCH_RECORD && schema_read_named(schema, event, "out").number)
		return begin(waits, wait, event, (struct value){VALUE_NULL},
			     schema_read_named(schema, event, "preempt").number);
	if (schema->role == ROLE_SWITCH_RECORD)
		return end(waits, wait, event->time_ns, event->time_ns, SPAN_WHOLE);
	if (schema->role == ROLE_SWITCH)
		keep_start(wait, event, context_switch_read(&waits->switch_fields, schema, event).state);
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
		if (evidence && evidence != SLEEP_STATISTIC && evidence != WAKEUP && event->tid > IDLE_TID)
			TRY(take_with_records(waits, schema, event));
	} else if (evidence == SLEEP_STATISTIC) {
		int32_t tid = woken_tid_read(schema, event);

		map_slot(&waits->threads, tid)->woken_ns = event->time_ns;
	} else if (evidence == WAKEUP) {
		int32_t tid = woken_tid_read(schema, event);
		struct wait *wait = map_slot(&waits->threads, tid);

		wait->waking_ns = wait->waking_ns ?: event->time_ns;
	} else if (evidence == SCHEDULER_SWITCH) {
		TRY(take_scheduler_switch(waits, schema, event));
	}
	return stage_pass(self, event);
}

static struct error *finish(void *self)
{
	struct waits *waits = self;
	int64_t end_ns = waits->trace->duration_ns;
	bool sees_returns =
		(waits->unended_count + waits->cut_count) * UNENDED_RATIO_MAX < waits->ended_count - waits->cut_count;

	vector_for_each(wait, &waits->threads) {
		if (sees_returns && !wait->is_open)
			TRY(note_run(waits, &wait->start, wait->exit_ns ?: end_ns,
				     end_run(waits, wait, wait->exit_ns ?: end_ns)));
		else if (sees_returns && !wait->woken_ns)
			TRY(end(waits, wait, end_ns, end_ns, SPAN_CLIPPED));
		TRY(end_at_wake(waits, wait, end_ns));
		waits->unended_count += wait->is_open;
	}
	diagnostics_count_gap(
		waits->diagnostics, "cut", waits->cut_count, "wait",
		"short at the wake-up, since the return to a CPU is not in the recording; perf record sees "
		"that with --switch-events or -a");
	diagnostics_count_gap(waits->diagnostics, "left out", waits->unended_count, "wait",
			      "without an end in the recording; perf record sees ends with --switch-events or -a");
	diagnostics_count_gap(waits->diagnostics, "left out", waits->broken_count, "wait",
			      "during which records were lost");
	return NULL;
}

/* A recording of some processes lets go of a thread before its last switch. */
static void note_exit(void *self, const struct process_change *change)
{
	struct waits *waits = self;

	if (change->kind == PROCESS_THREAD_EXIT || change->kind == PROCESS_FORK)
		map_slot(&waits->threads, change->tid)->exit_ns = change->kind == PROCESS_FORK ? 0 : change->time_ns;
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
	static const struct stage_methods methods = {
		.add = add, .change = note_exit, .finish = finish, .free = free_waits};
	struct waits *waits = stages_append(chain, &methods, sizeof(*waits));

	*waits = (struct waits){.stage = waits->stage,
				.trace = trace,
				.wanted = wanted,
				.diagnostics = diagnostics,
				.schema = schema,
				.switch_fields = {.omits_next_details = true}};
	vector_for_each(other, &trace->schemas) {
		vector_push(&waits->evidence, classify(other));
		waits->has_switch_records |= classify(other) == SWITCH_RECORD;
	}
}

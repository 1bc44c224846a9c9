/* A thread's runs on a CPU, from the scheduler's switches or from perf's switch records. */
#include "convert/analyze/system/rows.h"
#include "convert/model/recording.h"
#include "convert/model/values.h"

#include <sys/param.h>

/* With more runs unended than one in this many, a recording does not see every switch. */
enum { UNENDED_RATIO_MAX = 10 };

struct wake {
	bool is_set;
	int64_t time_ns;
	uint32_t waker; /* a task */
};

struct thread {
	bool is_seen; /* in an event or a change: so it is in the capture's target */
	bool has_task, has_run, has_exited;
	uint32_t task, name;
	uint32_t state; /* that it has last left a CPU in, as a string */
	int32_t pid;
	int64_t known_ns, exit_ns;
	struct wake wake;
};

struct run {
	bool is_open, is_clipped;
	int32_t cpu, tid;
	int64_t start_ns;
	uint64_t order;
	struct value priority;
	struct wake wake;
};

struct sched {
	bool is_started, has_switch_records;
	struct intern_table tids, places;
	VECTOR(struct thread) threads;
	VECTOR(struct run) runs; /* for each CPU or, where a recording has none, each thread */
	size_t mark_count;	 /* that have passed */
	int64_t resumed_ns, last_ns;
	uint64_t begun_count, ended_count, unended_count;
	byte_vector text;
};

static bool is_switch(const struct schema *schema)
{
	return schema_is_called(schema, "sched_switch") || !strcmp(schema->name, "Thread/CSwitch");
}

static bool is_switch_record(const struct schema *schema)
{
	return schema->is_extra && STRING_IS_ONE_OF(schema->name, "switch", "switch_cpu_wide");
}

static bool is_wake(const struct schema *schema)
{
	return schema_is_called(schema, "sched_waking") || schema_is_called(schema, "sched_wakeup") ||
	       schema_is_called(schema, "sched_wakeup_new") || !strcmp(schema->name, "Dispatcher/ReadyThread");
}

static bool needs(const struct trace *trace, const struct schema *schema)
{
	return is_switch(schema) || is_switch_record(schema);
}

/* In a session, any of the scheduler's events shows a thread that was already running. */
static bool reads(const struct trace *trace, const struct schema *schema)
{
	return needs(trace, schema) || is_wake(schema) ||
	       (!trace->recording.is_one && string_starts_with(schema->name, "sched:"));
}

static struct thread *thread_of(struct sched *sched, int32_t tid)
{
	uint32_t id = intern(&sched->tids, &tid, sizeof(tid));

	if (id == sched->threads.count)
		vector_push(&sched->threads, {.pid = tid ? ID_UNKNOWN : 0});
	return &sched->threads.items[id];
}

static struct run *run_at(struct sched *sched, const struct event *event)
{
	int32_t key[] = {event->cpu, event->cpu == ID_UNKNOWN ? event->tid : 0};

	return vector_slot(&sched->runs, intern(&sched->places, key, sizeof(key)));
}

/* LTTng calls a thread's id its tid. */
static struct value read_either(const struct rows *rows, const struct event *event, const char *name, const char *other)
{
	struct value value = rows_read(rows, event, name);

	return value.kind ? value : rows_read(rows, event, other);
}

static void end(struct rows *rows, struct run *run, int64_t end_ns, bool is_clipped, uint32_t state)
{
	struct sched *sched = rows->state;
	struct thread *thread = thread_of(sched, run->tid);
	const struct task *waker = trace_task(rows->trace, run->wake.waker);
	bool has_waker = run->wake.is_set && waker->tid != ID_UNKNOWN;

	run->is_open = false;
	/* A capture sees only the switches that touch its target, and so not where another thread's run ends. */
	if (!thread->is_seen && !rows->trace->recording.is_one)
		return;
	struct row row = {
		span_between(run->start_ns, end_ns, is_clipped || run->is_clipped ? SPAN_CLIPPED : SPAN_WHOLE),
		run->cpu, thread->has_task ? thread->task : rows_add_task(rows, thread->pid, run->tid, thread->name),
		run->order};

	ROWS_ADD(rows, row, trace_string_value(rows->trace, state), run->priority,
		 value_if(has_waker, VALUE_SIGNED, waker->tid),
		 trace_string_value(rows->trace, has_waker ? waker->thread_name : 0),
		 value_if(run->wake.is_set, VALUE_SIGNED, run->start_ns - run->wake.time_ns));
}

/* Another thread is on its CPU, and no switch has said so. A tracer lets go of a thread as that exits. */
static void abandon(struct rows *rows, struct run *run)
{
	struct sched *sched = rows->state;

	if (!run->is_open)
		return;
	const struct thread *thread = thread_of(sched, run->tid);

	if (thread->has_exited && thread->exit_ns >= run->start_ns)
		end(rows, run, thread->exit_ns, false, trace_add_string(rows->trace, "X"));
	else
		sched->unended_count += thread->is_seen || rows->trace->recording.is_one;
	run->is_open = false;
}

static void begin(struct rows *rows, const struct event *event, int32_t tid, struct value priority)
{
	struct sched *sched = rows->state;
	struct run *run = run_at(sched, event);

	abandon(rows, run);
	struct thread *thread = thread_of(sched, tid);

	*run = (struct run){true,
			    false,
			    event->cpu,
			    tid,
			    event->time_ns,
			    sched->begun_count++,
			    value_if(priority.kind && priority.kind < VALUE_TEXT, VALUE_SIGNED, priority.number),
			    thread->wake};
	thread->wake.is_set = false;
	thread->has_run = true;
}

/* The event's thread is on its CPU. If it has not been seen to come there, it has run since it is known. */
static void find_running(struct rows *rows, const struct event *event)
{
	struct sched *sched = rows->state;
	struct run before = *run_at(sched, event);
	struct thread thread = *thread_of(sched, event->tid);

	if ((before.is_open && before.tid == event->tid) || thread.has_exited)
		return;
	begin(rows, event, event->tid, (struct value){VALUE_NULL});
	struct run *run = run_at(sched, event);

	run->is_clipped = true;
	run->wake.is_set = false;
	if (!thread.has_run && !thread.wake.is_set)
		run->start_ns = MIN(MAX(MAX(thread.known_ns, sched->resumed_ns), before.start_ns), event->time_ns);
}

static void leave(struct rows *rows, const struct event *event, int32_t tid, uint32_t state)
{
	struct sched *sched = rows->state;
	struct run *run = run_at(sched, event);

	thread_of(sched, tid)->wake.is_set = false;
	if (run->is_open && run->tid == tid) {
		sched->ended_count++;
		end(rows, run, event->time_ns, false, state);
	}
	abandon(rows, run);
}

static uint32_t read_state(struct rows *rows, const struct event *event)
{
	const struct schema *schema = &rows->trace->schemas.items[event->schema];
	struct sched *sched = rows->state;

	sched->text.count = 0;
	vector_for_each(field, &schema->fields) {
		struct value value = strcmp(field->name, "prev_state") != 0 ? (struct value){VALUE_NULL}
									    : rows_read(rows, event, field->name);

		if (value.kind && !value_append_meaning(&sched->text, rows->trace, event, field, value))
			value_append(&sched->text, value, TEXT_PLAIN);
	}
	return trace_add_bytes(rows->trace, (struct bytes){sched->text.items, sched->text.count});
}

static void take_switch(struct rows *rows, const struct event *event)
{
	struct sched *sched = rows->state;
	struct value previous = read_either(rows, event, "prev_pid", "prev_tid"),
		     next = read_either(rows, event, "next_pid", "next_tid");
	uint32_t state = read_state(rows, event);

	if (previous.kind)
		thread_of(sched, (int32_t)previous.number)->state = state;
	if (sched->has_switch_records)
		return;
	if (previous.kind)
		leave(rows, event, (int32_t)previous.number, state);
	if (!next.kind)
		return;
	struct value name = rows_read(rows, event, "next_comm");
	struct thread *thread = thread_of(sched, (int32_t)next.number);

	if (name.kind == VALUE_TEXT && !thread->has_task)
		thread->name = trace_add_bytes(rows->trace, name.bytes);
	begin(rows, event, (int32_t)next.number, rows_read(rows, event, "next_prio"));
}

static void take_switch_record(struct rows *rows, const struct event *event)
{
	struct sched *sched = rows->state;

	if (!rows_read(rows, event, "out").number) {
		begin(rows, event, event->tid, (struct value){VALUE_NULL});
		return;
	}
	find_running(rows, event);
	struct thread *thread = thread_of(sched, event->tid);
	uint32_t state = thread->state
				 ?: rows_read(rows, event, "preempt").number ? trace_add_string(rows->trace, "R+")
									     : 0;

	thread->state = 0;
	leave(rows, event, event->tid, state);
}

/* The first counts: sched_waking is on the waker's CPU, and the sched_wakeup that follows it may not be. */
static void take_wake(struct rows *rows, const struct event *event)
{
	struct value woken = read_either(rows, event, "pid", "tid");
	struct thread *thread = woken.kind ? thread_of(rows->state, (int32_t)woken.number) : NULL;

	if (thread && !thread->wake.is_set)
		thread->wake = (struct wake){true, event->time_ns, event->task};
}

static void interrupt(struct rows *rows, int64_t time_ns)
{
	struct sched *sched = rows->state;

	vector_for_each(run, &sched->runs) {
		if (run->is_open && thread_of(sched, run->tid)->has_exited)
			abandon(rows, run);
		if (run->is_open)
			end(rows, run, time_ns, true, 0);
	}
	vector_for_each(thread, &sched->threads)
		thread->has_run = thread->wake.is_set = false;
}

static void pass_marks(struct rows *rows, int64_t time_ns)
{
	struct sched *sched = rows->state;

	for (; sched->mark_count < rows->trace->marks.count; sched->mark_count++) {
		const struct mark *mark = &rows->trace->marks.items[sched->mark_count];

		if (mark->time_ns > time_ns)
			break;
		if (mark->kind == MARK_PAUSE)
			interrupt(rows, mark->time_ns);
		else if (mark->kind == MARK_RESUME)
			sched->resumed_ns = mark->time_ns;
	}
}

static void start(struct rows *rows)
{
	struct sched *sched = rows->state;
	bool has_switches = false;

	sched->is_started = true;
	sched->resumed_ns = rows->trace->timeline ? rows->trace->view_start_ns : 0;
	vector_for_each(schema, &rows->trace->schemas)
		has_switches |= trace_expects(rows->trace, schema) && is_switch(schema);
	/* Of the whole system, the scheduler's own events say more. */
	vector_for_each(schema, &rows->trace->schemas)
		sched->has_switch_records |= trace_expects(rows->trace, schema) && is_switch_record(schema) &&
					     (!has_switches || !strcmp(schema->name, "switch"));
}

static void take(struct rows *rows, const struct event *event)
{
	const struct schema *schema = &rows->trace->schemas.items[event->schema];
	struct sched *sched = rows->state;

	if (!sched->is_started)
		start(rows);
	pass_marks(rows, sched->last_ns = event->time_ns);
	if (event->tid != ID_UNKNOWN && !event->is_foreign) {
		struct thread *thread = thread_of(sched, event->tid);

		thread->is_seen = thread->has_task = true;
		thread->task = event->task;
		if (!rows->trace->recording.is_one)
			find_running(rows, event);
	}
	if (is_switch(schema))
		take_switch(rows, event);
	else if (is_wake(schema))
		take_wake(rows, event);
	else if (is_switch_record(schema) && sched->has_switch_records && event->tid != ID_UNKNOWN)
		take_switch_record(rows, event);
}

static void change(struct rows *rows, const struct process_change *change)
{
	struct sched *sched = rows->state;

	if (change->kind == PROCESS_RESTART) {
		interrupt(rows, sched->last_ns);
		sched->resumed_ns = MAX(sched->resumed_ns, change->time_ns);
	}
	if (change->kind != PROCESS_FORK && change->kind != PROCESS_EXEC && change->kind != PROCESS_THREAD_EXIT)
		return;
	struct thread *thread = thread_of(sched, change->tid);

	if (change->kind == PROCESS_FORK)
		*thread = (struct thread){.pid = change->pid, .wake = thread->wake};
	thread->is_seen = true;
	thread->has_exited = change->kind == PROCESS_THREAD_EXIT;
	*(thread->has_exited ? &thread->exit_ns : &thread->known_ns) = change->time_ns;
}

static void finish(struct rows *rows)
{
	struct sched *sched = rows->state;
	struct trace *trace = rows->trace;
	bool sees_all = !trace->recording.is_one || sched->unended_count * UNENDED_RATIO_MAX <= sched->ended_count;

	pass_marks(rows, INT64_MAX);
	vector_for_each(run, &sched->runs)
		if (!sees_all)
			abandon(rows, run);
	interrupt(rows, trace->duration_ns);
	recording_add_gap(trace, "left out", sched->unended_count, "run", "whose end is not in the source%s",
			  sees_all ? "" : "; perf record sees a thread's runs with --switch-events or -a");
}

static void free_state(void *state)
{
	struct sched *sched = state;

	intern_table_free(&sched->tids);
	intern_table_free(&sched->places);
	vector_free(&sched->threads);
	vector_free(&sched->runs);
	vector_free(&sched->text);
}

static const struct column columns[] = {
	{"start_ns", COLUMN_TIME},
	{"duration_ns", COLUMN_NS},
	{"cpu", COLUMN_ID},
	{"pid", COLUMN_ID},
	{"tid", COLUMN_ID},
	{"process", COLUMN_TEXT, .is_detail = true},
	{"comm", COLUMN_TEXT},
	{"end_state", COLUMN_TEXT},
	{"priority", COLUMN_ID},
	{"waker_tid", COLUMN_ID},
	{"waker", COLUMN_TEXT},
	{"latency_ns", COLUMN_NS},
	{"clipped", COLUMN_ID, .is_detail = true},
	{0},
};

const struct system_table sched_table = {"sched",
					 "a thread's run on a CPU",
					 "which needs sched:sched_switch, or perf's --switch-events",
					 columns,
					 TIMED_AND_CUT,
					 sizeof(struct sched),
					 reads,
					 needs,
					 take,
					 change,
					 finish,
					 free_state};

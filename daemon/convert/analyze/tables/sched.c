/* A thread's runs on a CPU, from the scheduler's switches or from perf's switch records. */
#include "convert/analyze/tables/rows.h"
#include "convert/model/scheduler.h"
#include "convert/model/values.h"

/* With more runs unended than one in this many, a recording does not see every switch. */
enum { UNENDED_RATIO_MAX = 10 };

struct wake {
	bool is_set;
	int64_t time_ns;
	uint32_t waker; /* a task */
	enum wake_kind kind;
	bool is_assumed;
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
	struct table_stage rows;
	bool has_switch_records;
	struct switch_fields switch_fields;
	MAP(struct thread) threads; /* by tid */
	MAP(struct run) runs;	    /* for each CPU or, where a recording has none, each thread */
	size_t mark_count;	    /* that have passed */
	int64_t resumed_ns, last_ns;
	uint64_t begun_count, ended_count, unended_count, unstarted_count;
	byte_vector text;
};

static bool needs(const struct trace *trace, const struct schema *schema)
{
	return schema->role == ROLE_SWITCH || schema->role == ROLE_SWITCH_RECORD;
}

/* In a session, any of the scheduler's events shows a thread that was already running. */
static bool reads(const struct trace *trace, const struct schema *schema)
{
	return needs(trace, schema) || schema->role == ROLE_WAKEUP ||
	       (trace->has_target && string_starts_with(schema->name, "sched:"));
}

static struct thread *thread_of(struct sched *sched, int32_t tid)
{
	uint32_t id = intern(&sched->threads.keys, &tid, sizeof(tid));

	if (id == sched->threads.count)
		vector_push(&sched->threads, {.pid = tid ? ID_UNKNOWN : 0});
	return &sched->threads.items[id];
}

static struct run *run_at(struct sched *sched, const struct event *event)
{
	int32_t key[] = {event->cpu, event->cpu == ID_UNKNOWN ? event->tid : 0};

	return map_slot(&sched->runs, key);
}

static void end(struct sched *sched, struct run *run, int64_t end_ns, bool is_clipped, uint32_t state)
{
	struct table_stage *rows = &sched->rows;
	struct thread *thread = thread_of(sched, run->tid);
	const struct task *waker = pool_task(rows->pool, run->wake.waker);
	bool has_waker = run->wake.is_set && run->wake.kind == WAKE_TASK && waker->tid != ID_UNKNOWN;

	run->is_open = false;
	/* A capture sees only the switches that touch its target, and so not where another thread's run ends. */
	if (!thread->is_seen && rows->trace->has_target)
		return;
	struct row row = {
		span_between(run->start_ns, end_ns, is_clipped || run->is_clipped ? SPAN_CLIPPED : SPAN_WHOLE),
		run->cpu, thread->has_task ? thread->task : rows_add_task(rows, thread->pid, run->tid, thread->name),
		run->order};

	ROWS_ADD(rows, row, pool_string_value(rows->pool, state), run->priority,
		 value_if(has_waker, VALUE_SIGNED, waker->tid),
		 pool_string_value(rows->pool, has_waker ? waker->thread_name : 0),
		 value_if(run->wake.is_set, VALUE_SIGNED, run->start_ns - run->wake.time_ns),
		 value_of_text(run->wake.is_set && !run->wake.is_assumed ? wake_kind_name(run->wake.kind) : NULL));
}

/* Another thread is on its CPU, and no switch has said so. A tracer lets go of a thread as that exits. */
static void abandon(struct sched *sched, struct run *run)
{
	if (!run->is_open)
		return;
	const struct thread *thread = thread_of(sched, run->tid);

	if (thread->has_exited && thread->exit_ns >= run->start_ns)
		end(sched, run, thread->exit_ns, false, pool_add_string(sched->rows.pool, "X"));
	else
		sched->unended_count += thread->is_seen || !sched->rows.trace->has_target;
	run->is_open = false;
}

static void begin(struct sched *sched, const struct event *event, int32_t tid, struct value priority)
{
	struct run *run = run_at(sched, event);

	abandon(sched, run);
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

/* The event's thread is on its CPU. If it has never been seen off a CPU, it has run since it is known. Otherwise the
 * switch that brought it back is missing, and only the time from this event on is certain. */
static void find_running(struct sched *sched, const struct event *event)
{
	struct run before = *run_at(sched, event);
	struct thread thread = *thread_of(sched, event->tid);

	if ((before.is_open && before.tid == event->tid) || thread.has_exited)
		return;
	begin(sched, event, event->tid, (struct value){VALUE_NULL});
	struct run *run = run_at(sched, event);

	run->is_clipped = true;
	run->wake.is_set = false;
	if (thread.has_run || thread.wake.is_set)
		sched->unstarted_count++;
	else
		run->start_ns = MIN(MAX(MAX(thread.known_ns, sched->resumed_ns), before.start_ns), event->time_ns);
}

static void leave(struct sched *sched, const struct event *event, int32_t tid, uint32_t state)
{
	struct run *run = run_at(sched, event);

	thread_of(sched, tid)->wake.is_set = false;
	if (run->is_open && run->tid == tid) {
		sched->ended_count++;
		end(sched, run, event->time_ns, false, state);
	}
	abandon(sched, run);
}

static uint32_t describe_state(struct sched *sched, const struct event *event, const struct context_switch *change)
{
	sched->text.count = 0;
	if (change->state.kind &&
	    !value_append_meaning(&sched->text, sched->rows.stream, event, change->state_field, change->state))
		value_append(&sched->text, change->state, TEXT_PLAIN);
	return pool_add_bytes(sched->rows.pool, vector_bytes(&sched->text));
}

static void take_switch(struct sched *sched, const struct event *event)
{
	struct context_switch change =
		context_switch_read(&sched->switch_fields, stream_schema(sched->rows.stream, event), event);
	uint32_t state = describe_state(sched, event, &change);

	if (change.previous_tid != ID_UNKNOWN)
		thread_of(sched, change.previous_tid)->state = state;
	if (sched->has_switch_records)
		return;
	if (change.previous_tid != ID_UNKNOWN)
		leave(sched, event, change.previous_tid, state);
	if (change.next_tid == ID_UNKNOWN)
		return;
	struct thread *thread = thread_of(sched, change.next_tid);

	if (change.next_comm.kind == VALUE_TEXT && !thread->has_task)
		thread->name = pool_add_bytes(sched->rows.pool, change.next_comm.bytes);
	begin(sched, event, change.next_tid, change.next_priority);
}

static void take_switch_record(struct sched *sched, const struct event *event)
{
	if (!rows_read(&sched->rows, event, "out").number) {
		begin(sched, event, event->tid, (struct value){VALUE_NULL});
		return;
	}
	find_running(sched, event);
	struct thread *thread = thread_of(sched, event->tid);
	uint32_t state = thread->state;

	if (!state && rows_read(&sched->rows, event, "preempt").number)
		state = pool_add_string(sched->rows.pool, "R+");
	thread->state = 0;
	leave(sched, event, event->tid, state);
}

/* The first counts: sched_waking is on the waker's CPU, and the sched_wakeup that follows it may not be. */
static void take_wake(struct sched *sched, const struct event *event)
{
	int32_t woken = woken_tid_read(stream_schema(sched->rows.stream, event), event);
	struct thread *thread = woken != ID_UNKNOWN ? thread_of(sched, woken) : NULL;

	if (thread && !thread->wake.is_set)
		thread->wake = (struct wake){.is_set = true,
					     .time_ns = event->time_ns,
					     .waker = event->task,
					     .kind = event->wake,
					     .is_assumed = event->is_wake_assumed};
}

static void interrupt(struct sched *sched, int64_t time_ns)
{
	vector_for_each(run, &sched->runs) {
		if (run->is_open && thread_of(sched, run->tid)->has_exited)
			abandon(sched, run);
		if (run->is_open)
			end(sched, run, time_ns, true, 0);
	}
	vector_for_each(thread, &sched->threads)
		thread->has_run = thread->wake.is_set = false;
}

static void pass_marks(struct sched *sched, int64_t time_ns)
{
	for (; sched->mark_count < sched->rows.trace->marks.count; sched->mark_count++) {
		const struct mark *mark = &sched->rows.trace->marks.items[sched->mark_count];

		if (mark->time_ns > time_ns)
			break;
		if (mark->kind == MARK_PAUSE)
			interrupt(sched, mark->time_ns);
		else if (mark->kind == MARK_RESUME)
			sched->resumed_ns = mark->time_ns;
	}
}

static struct error *start(void *self)
{
	struct sched *sched = self;
	struct table_stage *rows = &sched->rows;
	bool has_switches = false;

	sched->resumed_ns = rows->trace->timeline ? rows->stream->start_ns : 0;
	vector_for_each(schema, &rows->stream->schemas)
		has_switches |= stream_expects(rows->stream, schema) && schema->role == ROLE_SWITCH;
	/* Of the whole system, the scheduler's own events say more. */
	vector_for_each(schema, &rows->stream->schemas)
		sched->has_switch_records |= stream_expects(rows->stream, schema) &&
					     schema->role == ROLE_SWITCH_RECORD &&
					     (!has_switches || !strcmp(schema->name, "switch"));
	return NULL;
}

static struct error *take(void *self, struct event *event)
{
	struct sched *sched = self;
	const struct schema *schema = stream_schema(sched->rows.stream, event);

	pass_marks(sched, sched->last_ns = event->time_ns);
	if (event->tid != ID_UNKNOWN && !event->is_foreign) {
		struct thread *thread = thread_of(sched, event->tid);

		thread->is_seen = thread->has_task = true;
		thread->task = event->task;
		if (sched->rows.trace->has_target)
			find_running(sched, event);
	}
	if (schema->role == ROLE_SWITCH)
		take_switch(sched, event);
	else if (schema->role == ROLE_WAKEUP)
		take_wake(sched, event);
	else if (schema->role == ROLE_SWITCH_RECORD && sched->has_switch_records && event->tid != ID_UNKNOWN)
		take_switch_record(sched, event);
	return NULL;
}

static void change(void *self, const struct process_change *change)
{
	struct sched *sched = self;

	if (change->kind == PROCESS_RUN) {
		interrupt(sched, sched->last_ns);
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

static struct error *finish(void *self)
{
	struct sched *sched = self;
	const struct trace *trace = sched->rows.trace;
	bool sees_all = trace->has_target || sched->unended_count * UNENDED_RATIO_MAX <= sched->ended_count;

	pass_marks(sched, INT64_MAX);
	vector_for_each(run, &sched->runs)
		if (!sees_all)
			abandon(sched, run);
	interrupt(sched, trace->duration_ns);
	diagnostics_count_gap(sched->rows.diagnostics, "left out", sched->unended_count, "run",
			      "whose end is not in the source%s",
			      sees_all ? "" : "; perf record sees a thread's runs with --switch-events or -a");
	diagnostics_count_gap(sched->rows.diagnostics, "clipped", sched->unstarted_count, "run",
			      "whose start is not in the source; the time before such a run's first event is missing");
	return NULL;
}

static void free_state(void *self)
{
	struct sched *sched = self;

	map_free(&sched->threads);
	map_free(&sched->runs);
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
	{"wake", COLUMN_TEXT},
	{0},
};

const struct table_kind sched_table = {
	.row = "a thread's run on a CPU",
	.absence = "sched:sched_switch, or perf's --switch-events",
	.follows_from = needs,
	.reads = reads,
	.size = sizeof(struct sched),
	.methods = {.start = start, .add = take, .change = change, .finish = finish, .free = free_state},
	.needs_wake_kinds = true,
	.columns = columns,
	.timing = TIMED_AND_CUT,
};

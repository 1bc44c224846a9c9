#include "convert/analyze/why/timelines.h"

#include "convert/model/futex.h"
#include "convert/model/python_frames.h"

/* Times are kept this small, so that no difference of two overflows. */
#define TIME_MAX_NS (INT64_MAX / 4)

static int64_t clamp_time(int64_t time_ns)
{
	return MIN(MAX(time_ns, -TIME_MAX_NS), TIME_MAX_NS);
}

static int64_t clamp_duration(uint64_t duration_ns)
{
	return (int64_t)MIN(duration_ns, TIME_MAX_NS);
}

static struct error *start(void *self)
{
	struct timelines *timelines = self;
	const schema_vector *schemas = &timelines->stream->trace->schemas;

	vector_push(&timelines->threads, {0});
	timelines->sample_schema = UINT32_MAX;
	/* Samples of CPU time if there are any, and else of cycles. */
	for (uint32_t id = schemas->count; id-- > 0;) {
		const struct schema *schema = &schemas->items[id];

		if (schema->role == ROLE_SAMPLE && schema->record_count &&
		    (schema->weight != WEIGHT_COUNT ||
		     (timelines->sample_schema == UINT32_MAX && strstr(schema->name, "cycles"))))
			timelines->sample_schema = id;
	}
	return NULL;
}

/* Tasks that differ in nothing that a chain shows are one. */
static uint32_t plain_task(struct timelines *timelines, uint32_t id)
{
	uint32_t *plain = vector_slot(&timelines->plain_tasks, id);

	if (!*plain) {
		struct task task = *pool_task(timelines->stream->pool, id);

		task.process_serial = task.pid;
		task.thread_serial = task.tid;
		*plain = pool_add_task(timelines->stream->pool, task) + 1;
	}
	return *plain - 1;
}

static uint32_t named_task(struct timelines *timelines, int32_t pid, int32_t tid, struct bytes name)
{
	struct pool *pool = timelines->stream->pool;
	uint32_t text = pool_add_bytes(pool, name);

	return plain_task(
		timelines,
		pool_add_task(pool, (struct task){.pid = pid, .tid = tid, .process_name = text, .thread_name = text}));
}

/* Invalidates pointers to threads. */
static uint32_t find_thread(struct timelines *timelines, int32_t pid, int32_t tid, bool is_new)
{
	uint32_t *current = map_slot(&timelines->current, tid);

	if (!*current || is_new) {
		*current = timelines->threads.count;
		vector_push(&timelines->threads, {.first_task = named_task(timelines, pid, tid, (struct bytes){0}),
						  .pid = pid,
						  .exit_ns = INT64_MAX,
						  .roused_ns = INT64_MIN});
	}
	return *current;
}

uint32_t timelines_thread_of(struct timelines *timelines, const struct event *event)
{
	return find_thread(timelines, event->pid, event->tid, false);
}

static void follow_change(void *self, const struct process_change *change)
{
	struct timelines *timelines = self;

	if (change->kind == PROCESS_RUN) {
		vector_for_each(thread, &timelines->current)
			*thread = 0;
	} else if (change->kind == PROCESS_THREAD_EXIT) {
		uint32_t thread = find_thread(timelines, change->pid, change->tid, false);

		timelines->threads.items[thread].exit_ns = change->time_ns;
	} else if (change->kind == PROCESS_FORK && change->time_ns != TIME_BEFORE_ALL && change->parent_tid > 0 &&
		   change->parent_tid != change->tid) {
		uint32_t creator = find_thread(timelines, change->parent_pid, change->parent_tid, false);
		uint32_t thread = find_thread(timelines, change->pid, change->tid, true);

		timelines->threads.items[thread].creator = creator;
		timelines->threads.items[thread].born_ns = clamp_time(change->time_ns);
	}
}

static uint32_t find_waker(struct timelines *timelines, const struct wait_facts *wait)
{
	if (wait->wake == WAKE_OUTSIDE && wait->waker_name.size)
		return named_task(timelines, wait->waker_pid, wait->waker_tid, wait->waker_name) + 1;
	if (wait->wake != WAKE_TASK || wait->waker_tid == ID_UNKNOWN)
		return 0;
	uint32_t waker = find_thread(timelines, wait->waker_pid, wait->waker_tid, false);
	struct thread_timeline *thread = &timelines->threads.items[waker];

	if (!pool_task(timelines->stream->pool, thread->first_task)->thread_name)
		thread->first_task = named_task(timelines, wait->waker_pid, wait->waker_tid, wait->waker_name);
	return waker;
}

static struct step read_step(struct timelines *timelines, const struct event *event)
{
	const struct wait_facts *wait = event->wait;
	int64_t start_ns = clamp_time(event->span.start_ns);
	int64_t end_ns = clamp_time(start_ns + clamp_duration(event->span.duration_ns));
	uint32_t variable = event_name_pointer(event, wait->futex_address);
	bool is_for_gil = python_lock_is_gil(pool_string(timelines->stream->pool, variable));

	return (struct step){
		.run_start_ns = clamp_time(start_ns - clamp_duration(wait->preceding_ns)),
		.start_ns = start_ns,
		.woken_ns = MAX(start_ns, end_ns - clamp_duration(wait->runnable_ns)),
		.end_ns = end_ns,
		.omitted_ns = wait->omitted_ns,
		.weight_ns = wait->is_sampled ? event->weight : 0,
		.tick_ns = clamp_time(wait->tick_ns),
		.futex_address = is_for_gil ? GIL_ADDRESS : wait->futex_address,
		.task = plain_task(timelines, event->task),
		.stack = event->stack,
		.lock_name = is_for_gil ? pool_add_string(timelines->stream->pool, PYTHON_GIL_NAME) : variable,
		.waker = find_waker(timelines, wait),
		.waker_stack = wait->waker_stack,
		.wake = wait->wake,
		.is_note = wait->part == WAIT_NOTE,
		.is_clipped = event->span.state == SPAN_CLIPPED,
		.is_uninterruptible = wait->is_uninterruptible,
		.is_futex_shared = !(wait->futex_operation & FUTEX_FLAG_PRIVATE),
	};
}

/* A note stands in for a step until that ends, and is then replaced. */
static struct step *add_step(struct thread_timeline *thread, struct step step)
{
	while (thread->steps.count && thread->steps.items[thread->steps.count - 1].is_note &&
	       thread->steps.items[thread->steps.count - 1].run_start_ns >= step.run_start_ns)
		thread->steps.count--;
	int64_t earliest_ns = thread->steps.count ? thread->steps.items[thread->steps.count - 1].end_ns : INT64_MIN;

	step.run_start_ns = MAX(step.run_start_ns, earliest_ns);
	step.start_ns = MAX(step.start_ns, earliest_ns);
	step.woken_ns = MAX(step.woken_ns, earliest_ns);
	step.end_ns = MAX(step.end_ns, earliest_ns);
	step.omitted_ns = MIN(step.omitted_ns, (uint64_t)(step.start_ns - step.run_start_ns));
	if (!thread->steps.count)
		thread->first_task = step.task;
	if (step.wake == WAKE_TASK && step.waker == thread->creator)
		thread->roused_ns = step.woken_ns;
	vector_push(&thread->steps, step);
	return &thread->steps.items[thread->steps.count - 1];
}

void timelines_select(struct timelines *timelines, const struct event *event)
{
	*timelines->offered = event->group + 1;
}

/* To --where, a run is a wait of its thread that has no duration and no fields. */
static struct error *offer_step(struct timelines *timelines, struct step *step, struct event *event)
{
	event->count = 1;
	event->is_resolved = true;
	timelines->offered = &step->wait_selection;
	TRY(stage_pass(timelines, event));
	if (!timelines->view->where && !timelines->view->group_by.count) {
		step->run_selection = step->wait_selection;
		return NULL;
	}
	struct value no_state = {VALUE_NULL};
	struct event run = {.time_ns = event->time_ns,
			    .schema = event->schema,
			    .cpu = ID_UNKNOWN,
			    .pid = event->pid,
			    .tid = event->tid,
			    .is_resolved = true,
			    .task = event->task};

	if (stream_schema(timelines->stream, event)->is_derived)
		run.payload = bytes_of_object(&no_state);
	timelines->offered = &step->run_selection;
	return stage_pass(timelines, &run);
}

static struct error *add(void *self, struct event *event)
{
	struct timelines *timelines = self;

	if (event->schema == timelines->sample_schema && event->tid > 0) {
		uint32_t thread = timelines_thread_of(timelines, event);

		vector_push(&timelines->threads.items[thread].samples, {event->time_ns, event->stack});
	} else if (event->wait && event->wait->part != WAIT_WAKE && event->tid != ID_UNKNOWN) {
		struct step read = read_step(timelines, event);
		uint32_t thread = timelines_thread_of(timelines, event);
		struct step *step = add_step(&timelines->threads.items[thread], read);

		timelines->step_count++;
		timelines->lacks_some_waits |= stream_schema(timelines->stream, event)->lacks_some_waits;
		timelines->period_max_ns = MAX(timelines->period_max_ns, event->wait->period_ns);
		if (timelines->offers_steps)
			return offer_step(timelines, step, event);
	}
	return timelines->offers_steps || event_is_auxiliary(event) ? NULL : stage_pass(self, event);
}

static void free_timelines(void *self)
{
	struct timelines *timelines = self;

	vector_for_each(thread, &timelines->threads) {
		vector_free(&thread->steps);
		vector_free(&thread->samples);
	}
	vector_free(&timelines->threads);
	vector_free(&timelines->plain_tasks);
	vector_free(&timelines->windows);
	map_free(&timelines->current);
}

struct timelines *timelines_append(struct stage **chain, const struct stream *stream, const struct view *view,
				   bool offers_steps)
{
	static const struct stage_methods methods = {
		.start = start, .add = add, .change = follow_change, .free = free_timelines};
	struct timelines *timelines = stages_append(chain, &methods, sizeof(*timelines));

	timelines->stream = stream;
	timelines->view = view;
	timelines->offers_steps = offers_steps;
	return timelines;
}

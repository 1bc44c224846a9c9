#include "convert/resolve/wakes/wakers.h"

#include "base/clock.h"
#include "convert/model/scheduler.h"
#include "convert/resolve/wakes/wake_evidence.h"

struct waker {
	int32_t pid, tid;
	uint32_t name;
};

/* The last that a thread has had. */
struct wake {
	bool is_set, is_assumed;
	enum wake_kind kind;
	int64_t time_ns;
	struct waker waker;
	uint32_t stack;
	uint64_t futex_address;
};

struct wakers {
	struct stage stage;
	struct resolver *resolver;
	const struct stream *stream;
	struct waker_needs needs;
	struct diagnostics *diagnostics;
	struct wake_evidence evidence;
	/* sched_waking runs in the waker. sched_wakeup follows it, perhaps in an interrupt of the woken thread's CPU.
	 */
	bool has_waking;
	const struct schema *derived_waits; /* or NULL */
	MAP(struct wake) wakes;		    /* by the woken thread's tid */
	MAP(struct waker) running;	    /* by CPU, where events do not name their threads */
	uint64_t assumed_count;
	struct switch_fields switch_fields;
};

static bool is_late_wakeup(const struct schema *schema)
{
	return schema_is_called(schema, "sched_wakeup");
}

/* Derived waits get their wakers from wake-ups. A later stage may still select them when it starts. */
static bool completes_waits(const struct wakers *wakers)
{
	return wakers->derived_waits && wakers->derived_waits->is_selected;
}

static struct error *start(void *self)
{
	struct wakers *wakers = self;

	vector_for_each(schema, &wakers->stream->schemas) {
		wakers->has_waking |= schema->record_count && schema_is_called(schema, "sched_waking");
		if (schema->has_wakers && schema->is_derived)
			wakers->derived_waits = schema;
	}
	wake_evidence_open(&wakers->evidence, wakers->stream->trace);
	return NULL;
}

static void follow_switch(struct wakers *wakers, const struct schema *schema, const struct event *event)
{
	struct context_switch change = context_switch_read(&wakers->switch_fields, schema, event);

	*map_slot(&wakers->running, event->cpu) = (struct waker){
		ID_UNKNOWN, change.next_tid, pool_add_bytes(wakers->stream->pool, change.next_comm.bytes)};
}

static struct waker waker_of(const struct wakers *wakers, const struct event *event)
{
	const struct waker *running = event->tid == ID_UNKNOWN ? map_find(&wakers->running, event->cpu) : NULL;

	return running ? *running
		       : (struct waker){event->pid, event->tid,
					pool_task(wakers->stream->pool, event->task)->thread_name};
}

/* One frame alone is the scheduler's, or stands in for a stack, and says nothing of a wait. */
static bool has_callers(const struct wakers *wakers, const struct event *event)
{
	const struct raw_stack *stack = &event->raw_stack;

	return stream_schema(wakers->stream, event)->has_callers || stack->frames.size > sizeof(struct frame) ||
	       stack->kernel_frames.size + stack->user_frames.size > sizeof(uint64_t);
}

/* Spares unwinding the user's part. */
static uint32_t kernel_stack_of(struct wakers *wakers, const struct event *event)
{
	struct event copy = *event;

	copy.raw_stack =
		(struct raw_stack){.frames = event->raw_stack.frames, .kernel_frames = event->raw_stack.kernel_frames};
	return copy.raw_stack.frames.size || copy.raw_stack.kernel_frames.size
		       ? resolver_stack_of(wakers->resolver, &copy)
		       : event->stack;
}

static void classify(struct wakers *wakers, const struct schema *schema, struct event *event)
{
	enum wake_kind told = event->wake;

	if (told != WAKE_UNKNOWN && told != WAKE_INTERRUPT)
		return;
	enum wake_kind by_stack = wake_evidence_of_waker(&wakers->evidence, kernel_stack_of(wakers, event));
	enum wake_kind kind = by_stack ?: wake_evidence_of_cpu(&wakers->evidence, event->cpu);

	/* Of the wake-ups that the source's flags put into an interrupt, only a stack can give one back to a task. */
	if (!by_stack && kind == WAKE_TASK && told)
		kind = told;
	kind = kind ?: told;
	/* The idle task wakes nobody by itself. */
	if (!waker_of(wakers, event).tid && (kind == WAKE_UNKNOWN || kind == WAKE_TASK))
		kind = WAKE_INTERRUPT;
	event->is_wake_assumed = !kind;
	/* That interrupt may only pass on what a thread has done on another CPU. */
	if (kind == WAKE_INTERRUPT && is_late_wakeup(schema) &&
	    (int32_t)schema_read_named(schema, event, "target_cpu").number == event->cpu)
		event->wake = WAKE_UNKNOWN;
	else
		event->wake = kind ?: WAKE_TASK;
}

static void remember(struct wakers *wakers, int32_t woken_tid, enum wake_kind kind, struct event *event)
{
	bool has_stack = kind == WAKE_TASK && wakers->needs.stacks && has_callers(wakers, event);
	struct waker waker = waker_of(wakers, event);

	if (has_stack)
		event->stack = resolver_stack_of(wakers->resolver, event);
	*map_slot(&wakers->wakes, woken_tid) = (struct wake){
		.is_set = true,
		.is_assumed = event->is_wake_assumed,
		.kind = kind == WAKE_TASK && waker.tid == ID_UNKNOWN ? WAKE_UNKNOWN : kind,
		.time_ns = event->time_ns,
		.waker = waker,
		.stack = has_stack ? event->stack : 0,
		.futex_address = event->wait ? event->wait->futex_address : 0,
	};
}

static void take_wakeup(struct wakers *wakers, const struct schema *schema, struct event *event)
{
	bool is_remembered = completes_waits(wakers) && !(wakers->has_waking && is_late_wakeup(schema));

	if (is_remembered || wakers->needs.kinds)
		classify(wakers, schema, event);
	wakers->assumed_count += wakers->needs.kinds && event->is_wake_assumed;
	if (is_remembered)
		remember(wakers, woken_tid_read(schema, event), event->wake, event);
}

static void complete_from_wakeup(struct wakers *wakers, const struct wake *wake, struct event *event)
{
	struct wait_facts *wait = event->wait;
	int64_t end_ns = (int64_t)(event->span.start_ns + event->span.duration_ns);

	wait->wake = wake->kind;
	wait->runnable_ns = end_ns > wake->time_ns ? end_ns - MAX(wake->time_ns, event->span.start_ns) : 0;
	if (wake->kind == WAKE_INTERRUPT && event->stack)
		wait->wake = wake_evidence_of_waiter(&wakers->evidence, event->stack);
	if (wake->kind != WAKE_TASK)
		return;
	wait->waker_pid = wake->waker.pid;
	wait->waker_tid = wake->waker.tid;
	wait->waker_name = pool_bytes(wakers->stream->pool, wake->waker.name);
	wakers->assumed_count += wake->is_assumed;
}

static void take_wait(struct wakers *wakers, const struct schema *schema, struct event *event)
{
	struct wait_facts *wait = event->wait;
	struct wake *wake = map_slot(&wakers->wakes, event->tid);

	if (wakers->needs.timelines && has_callers(wakers, event) &&
	    (wait->part == WAIT_RECORD || wait->wake != WAKE_NONE || event->span.state == SPAN_CLIPPED))
		event->stack = resolver_stack_of(wakers->resolver, event);
	bool is_its_wake = wake->is_set && wait->wake != WAKE_NONE &&
			   saturated_sum(wake->time_ns, EARLY_WAKE_MAX_NS) >= event->span.start_ns;

	if (is_its_wake && schema->is_derived)
		complete_from_wakeup(wakers, wake, event);
	if (is_its_wake && wait->wake == WAKE_TASK && wake->waker.tid == wait->waker_tid) {
		wait->waker_stack = wake->stack;
		wait->waker_futex_address = wake->futex_address;
	}
	wake->is_set &= wait->part == WAIT_NOTE;
}

static struct error *add(void *self, struct event *event)
{
	struct wakers *wakers = self;
	const struct schema *schema = stream_schema(wakers->stream, event);
	const struct waker_needs *needs = &wakers->needs;

	if (!event->wait) {
		wake_evidence_follow(&wakers->evidence, schema, event);
		if (schema->role == ROLE_SWITCH && event->tid == ID_UNKNOWN && completes_waits(wakers))
			follow_switch(wakers, schema, event);
		else if (schema->role == ROLE_WAKEUP)
			take_wakeup(wakers, schema, event);
		else if (schema->role == ROLE_SAMPLE && needs->timelines &&
			 event->time_ns <= wakers->stream->trace->duration_ns)
			event->stack = resolver_stack_of(wakers->resolver, event);
		return stage_pass(self, event);
	}
	enum wait_part part = event->wait->part;

	if (part == WAIT_WAKE && needs->stacks)
		remember(wakers, event->wait->woken_tid, WAKE_TASK, event);
	else if (part != WAIT_WAKE && (needs->stacks || schema->is_derived))
		take_wait(wakers, schema, event);
	if (part == WAIT_RECORD || needs->auxiliary_events || (part == WAIT_NOTE && needs->timelines))
		return stage_pass(self, event);
	return NULL;
}

static struct error *finish(void *self)
{
	const struct wakers *wakers = self;

	if (wakers->assumed_count && (wakers->needs.timelines || wakers->needs.kinds))
		diagnostics_warn(
			wakers->diagnostics,
			"it does not say which wake-ups came from interrupts, so a thread that was only "
			"interrupted may be named as a waker; record the kernel's stacks, or the events of irq, "
			"softirq and hrtimer_expire");
	return NULL;
}

static void free_wakers(void *self)
{
	struct wakers *wakers = self;

	wake_evidence_free(&wakers->evidence);
	map_free(&wakers->wakes);
	map_free(&wakers->running);
}

void wakers_append(struct stage **chain, struct resolver *resolver, const struct stream *stream,
		   struct waker_needs needs, struct diagnostics *diagnostics)
{
	static const struct stage_methods methods = {.start = start, .add = add, .finish = finish, .free = free_wakers};

	if (!trace_has_role(stream->trace, ROLE_OFF_CPU) && !trace_has_role(stream->trace, ROLE_WAKEUP))
		return;
	struct wakers *wakers = stages_append(chain, &methods, sizeof(*wakers));

	*wakers = (struct wakers){.stage = wakers->stage,
				  .resolver = resolver,
				  .stream = stream,
				  .needs = needs,
				  .diagnostics = diagnostics,
				  .evidence.pool = stream->pool};
}

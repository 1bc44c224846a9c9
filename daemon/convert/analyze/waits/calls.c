#include "convert/analyze/waits/calls.h"

#include "base/quantity.h"

struct outcome {
	int64_t start_ns, result;
	uint64_t duration_ns : 62, state : 2;
	uint64_t blocked_ns;
};

struct thread_calls {
	VECTOR(struct outcome) outcomes; /* for each of its enters */
	size_t used_count;
	/* The call that it is in. */
	bool is_open;
	uint32_t schema;
	int64_t start_ns;
	struct call_note note;
	uint64_t loss_count; /* as the first pass had it at the enter */
	int64_t end_ns;	     /* for the second pass; TIME_BEFORE_ALL if the first found no exit */
	int32_t exec_tid;    /* of a main thread: the thread of its process that last began an exec, or 0 */
};

/* Either pass. */
struct calls {
	struct stage stage;
	struct call_outcomes *outcomes;
	const struct trace *trace;
	struct diagnostics *diagnostics;
	/* The first's. */
	bool is_growing;
	uint64_t loss_count; /* of the events that tell of a loss */
	/* The second's. */
	const struct stream *stream;
	bool recalls_enters;
	uint64_t clipped_count, unpaired_count;
};

/* rt_sigreturn resumes the code that a signal interrupted, and the kernel reports no exit for it. */
bool call_never_returns(const struct schema *schema)
{
	return STRING_IS_ONE_OF(schema->call, "exit", "exit_group", "rt_sigreturn", "sigreturn");
}

static bool is_exec(const struct schema *schema)
{
	return STRING_IS_ONE_OF(schema->call, "execve", "execveat");
}

static struct thread_calls *thread_of(struct calls *calls, int32_t tid)
{
	return map_slot(&calls->outcomes->threads, tid);
}

static void begin_call(struct thread_calls *thread, const struct event *event)
{
	thread->is_open = true;
	thread->schema = event->schema;
	thread->start_ns = event->time_ns;
}

/* An exit says when its own call began, so a loss between two calls cannot join them. */
static bool ends_call(const struct thread_calls *thread, const struct schema *schema, const struct event *exit)
{
	return thread->is_open && thread->schema == schema->partner && exit->span.state == SPAN_WHOLE &&
	       exit->span.start_ns == thread->start_ns;
}

/* An exec that succeeds returns in the main thread, whichever thread began it, and on x86-64 always as execve. Gives
 * the thread whose open call this exit may so end, or NULL. Invalidates pointers to other threads. */
static struct thread_calls *find_moved_exec(struct calls *calls, const struct event *exit)
{
	const struct trace *trace = calls->trace;
	const struct schema *schema = &trace->schemas.items[exit->schema];

	if (schema->role != ROLE_CALL_EXIT || !is_exec(schema) || schema_read(schema, exit, 0).number)
		return NULL;
	int32_t tid = thread_of(calls, exit->tid)->exec_tid;
	struct thread_calls *thread = thread_of(calls, tid);

	if (!tid || !thread->is_open || !is_exec(&trace->schemas.items[thread->schema]) ||
	    thread->start_ns > exit->time_ns)
		return NULL;
	return tid != exit->tid || thread->schema != schema->partner ? thread : NULL;
}

/* Invalidates pointers to threads. */
static void note_exec(struct calls *calls, const struct schema *schema, const struct event *event)
{
	if (schema->role == ROLE_CALL_ENTER && event->pid != ID_UNKNOWN && is_exec(schema))
		thread_of(calls, event->pid)->exec_tid = event->tid;
}

static bool may_have_lost(const struct calls *calls, uint32_t schema)
{
	return calls->diagnostics->counts[COUNT_SKIPPED] ||
	       diagnostics_has_loss(calls->diagnostics, calls->trace->schemas.items[schema].name);
}

/* Its exit was not seen. Unless that may be among the losses, it lasted until now, or until capturing paused. */
static void clip(const struct calls *calls, struct thread_calls *thread, int64_t end_ns, bool must_be_paused,
		 bool is_blocked)
{
	const struct trace *trace = calls->trace;
	bool is_paused = false;

	if (!thread->is_open)
		return;
	thread->is_open = false;
	const struct schema *enter = &trace->schemas.items[thread->schema];

	/* An exec into a 32-bit program returns unseen, and so does one whose exit comes under another name or thread.
	 */
	if (call_never_returns(enter) || is_exec(enter))
		return;
	for (size_t index = vector_count_up_to(&trace->marks, time_ns, thread->start_ns);
	     !is_paused && index < trace->marks.count && trace->marks.items[index].time_ns <= end_ns; index++) {
		is_paused = trace->marks.items[index].kind == MARK_PAUSE;
		end_ns = is_paused ? trace->marks.items[index].time_ns : end_ns;
	}
	uint64_t duration_ns = end_ns > thread->start_ns ? (uint64_t)end_ns - thread->start_ns : 0;

	if ((is_paused || !must_be_paused) && !may_have_lost(calls, enter->partner))
		thread->outcomes.items[thread->outcomes.count - 1] = (struct outcome){
			thread->start_ns, 0, duration_ns, SPAN_CLIPPED, is_blocked || is_paused ? duration_ns : 0};
}

static void learn_moved_exec(struct calls *calls, const struct event *exit)
{
	struct thread_calls *thread = find_moved_exec(calls, exit);

	if (!thread)
		return;
	bool is_its_exit = exit->span.state
				   ? exit->span.start_ns == thread->start_ns
				   : thread->loss_count == calls->loss_count && !may_have_lost(calls, thread->schema);

	if (is_its_exit)
		thread->outcomes.items[thread->outcomes.count - 1] =
			(struct outcome){.start_ns = thread->start_ns,
					 .duration_ns = (uint64_t)exit->time_ns - thread->start_ns,
					 .state = SPAN_WHOLE,
					 .blocked_ns = exit->span.blocked_ns};
	thread->is_open = false;
}

static struct error *learn_event(void *self, struct event *event)
{
	struct calls *calls = self;
	const struct schema *schema = &calls->trace->schemas.items[event->schema];

	calls->loss_count += schema->role == ROLE_LOSS;
	if ((schema->role != ROLE_CALL_ENTER && schema->role != ROLE_CALL_EXIT) || event->tid == ID_UNKNOWN)
		return NULL;
	note_exec(calls, schema, event);
	learn_moved_exec(calls, event);
	struct thread_calls *thread = thread_of(calls, event->tid);

	if (schema->role == ROLE_CALL_EXIT && ends_call(thread, schema, event)) {
		thread->outcomes.items[thread->outcomes.count - 1] =
			(struct outcome){thread->start_ns, (int64_t)schema_read(schema, event, 0).number,
					 event->span.duration_ns, SPAN_WHOLE, event->span.blocked_ns};
		thread->is_open = false;
	}
	clip(calls, thread, event->time_ns, true, true);
	if (schema->role == ROLE_CALL_ENTER) {
		vector_push(&thread->outcomes, {event->time_ns});
		begin_call(thread, event);
		thread->loss_count = calls->loss_count;
	}
	return NULL;
}

static void learn_change(void *self, const struct process_change *change)
{
	if (change->kind == PROCESS_THREAD_EXIT)
		clip(self, thread_of(self, change->tid), change->time_ns, false, false);
}

static struct error *finish_learning(void *self)
{
	struct calls *calls = self;

	vector_for_each(thread, &calls->outcomes->threads)
		clip(calls, thread, calls->trace->duration_ns, calls->is_growing, true);
	return NULL;
}

void calls_append_learner(struct stage **chain, const struct trace *trace, struct diagnostics *diagnostics,
			  bool is_growing, struct call_outcomes *out)
{
	static const struct stage_methods methods = {
		.add = learn_event, .change = learn_change, .finish = finish_learning};
	struct calls *calls = stages_append(chain, &methods, sizeof(*calls));

	*calls = (struct calls){.stage = calls->stage,
				.outcomes = out,
				.trace = trace,
				.diagnostics = diagnostics,
				.is_growing = is_growing};
}

static void annotate_enter(struct calls *calls, const struct schema *schema, struct event *event)
{
	note_exec(calls, schema, event);
	struct thread_calls *thread = thread_of(calls, event->tid);
	struct outcome outcome = {0};

	/* The first pass may have seen more of a running session. */
	while (thread->used_count < thread->outcomes.count &&
	       thread->outcomes.items[thread->used_count].start_ns < event->time_ns)
		thread->used_count++;
	if (thread->used_count < thread->outcomes.count &&
	    thread->outcomes.items[thread->used_count].start_ns == event->time_ns)
		outcome = thread->outcomes.items[thread->used_count++];
	begin_call(thread, event);
	event->span = (struct span){outcome.state,	 outcome.state == SPAN_WHOLE, event->time_ns,
				    outcome.duration_ns, outcome.blocked_ns,	      outcome.result};
	event->weight = outcome.duration_ns;
	thread->end_ns = outcome.state == SPAN_WHOLE ? (int64_t)((uint64_t)event->time_ns + outcome.duration_ns)
						     : TIME_BEFORE_ALL;
	event->call_note = &thread->note;
	calls->clipped_count += outcome.state == SPAN_CLIPPED;
	calls->unpaired_count += outcome.state == SPAN_NONE && !call_never_returns(schema);
}

static void annotate_exit(struct calls *calls, const struct schema *schema, struct event *event)
{
	struct thread_calls *thread = find_moved_exec(calls, event);

	if (thread && thread->end_ns == event->time_ns) {
		event->span = (struct span){.state = SPAN_WHOLE,
					    .has_result = true,
					    .start_ns = thread->start_ns,
					    .duration_ns = (uint64_t)event->time_ns - thread->start_ns,
					    .blocked_ns = event->span.blocked_ns};
		event->is_paired_exit = true;
	} else {
		thread = thread_of(calls, event->tid);
		event->is_paired_exit = event->tid != ID_UNKNOWN && ends_call(thread, schema, event);
	}
	event->call_note = event->is_paired_exit ? &thread->note : NULL;
	calls->unpaired_count += !event->is_paired_exit;
	thread->is_open = false;
}

static struct error *recall_enter(struct calls *calls, const struct schema *schema, const struct event *exit)
{
	struct event enter = *exit;

	if (exit->is_paired_exit || exit->span.state != SPAN_WHOLE || exit->span.start_ns >= calls->stream->start_ns)
		return NULL;
	enter.schema = schema->partner;
	enter.count = 0;
	enter.weight = exit->span.duration_ns;
	enter.payload = enter.strings = (struct bytes){0};
	enter.span.has_result = true;
	enter.span.result = (int64_t)schema_read(schema, exit, 0).number;
	return stage_pass(calls, &enter);
}

static struct error *annotate(void *self, struct event *event)
{
	struct calls *calls = self;
	const struct schema *schema = stream_schema(calls->stream, event);

	if (schema->role == ROLE_CALL_ENTER)
		annotate_enter(calls, schema, event);
	if (schema->role == ROLE_CALL_EXIT)
		annotate_exit(calls, schema, event);
	if (schema->role == ROLE_CALL_EXIT && calls->recalls_enters)
		TRY(recall_enter(calls, schema, event));
	return stage_pass(self, event);
}

static struct error *count_incomplete(void *self)
{
	const struct calls *calls = self;
	struct diagnostics *diagnostics = calls->diagnostics;

	if (calls->stream->is_growing)
		return NULL;
	diagnostics_count(diagnostics, COUNT_CLIPPED_CALLS, calls->clipped_count);
	diagnostics_count(diagnostics, COUNT_UNPAIRED_CALLS, calls->unpaired_count);
	if (calls->unpaired_count && (diagnostics->counts[COUNT_LOST] || diagnostics->counts[COUNT_SKIPPED]))
		diagnostics_gap(diagnostics, "%s call%s with one end missing, and so without a delay",
				count_text(calls->unpaired_count).text, plural(calls->unpaired_count));
	return NULL;
}

void calls_append(struct stage **chain, struct call_outcomes *outcomes, const struct stream *stream,
		  bool recalls_enters, struct diagnostics *diagnostics)
{
	static const struct stage_methods methods = {.add = annotate, .finish = count_incomplete};
	struct calls *calls = stages_append(chain, &methods, sizeof(*calls));

	*calls = (struct calls){.stage = calls->stage,
				.outcomes = outcomes,
				.trace = stream->trace,
				.stream = stream,
				.diagnostics = diagnostics,
				.recalls_enters = recalls_enters};
}

void call_outcomes_free(struct call_outcomes *outcomes)
{
	vector_for_each(thread, &outcomes->threads)
		vector_free(&thread->outcomes);
	map_free(&outcomes->threads);
}

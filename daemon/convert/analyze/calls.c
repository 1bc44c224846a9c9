#include "convert/analyze/calls.h"

#include "base/quantity.h"
#include "convert/model/recording.h"

#include <sys/param.h>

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

/* rt_sigreturn resumes the code that a signal interrupted, and the kernel reports no exit for it. */
bool call_never_returns(const struct schema *schema)
{
	return STRING_IS_ONE_OF(schema->call, "exit", "exit_group", "rt_sigreturn", "sigreturn");
}

static bool is_exec(const struct schema *schema)
{
	return STRING_IS_ONE_OF(schema->call, "execve", "execveat");
}

static void pair(struct trace *trace, uint32_t enter_id, uint32_t exit_id)
{
	struct schema *enter = &trace->schemas.items[enter_id], *exit = &trace->schemas.items[exit_id];

	if (enter->role || exit->role || !exit->fields.count)
		return;
	enter->role = ROLE_CALL_ENTER;
	enter->weight = WEIGHT_DELAY_NS;
	enter->partner = exit_id;
	exit->role = ROLE_CALL_EXIT;
	exit->partner = enter_id;
	vector_push(&enter->fields, {string_copy("ret"), VALUE_SIGNED, exit->fields.items[0].explain, true});
}

bool calls_find_pairs(struct trace *trace)
{
	CLEANUP(intern_table_free) struct intern_table names = {0};
	AUTO_VECTOR id_vector first_ends = {0};
	bool found = false;

	for (uint32_t id = 0; id < trace->schemas.count; id++) {
		const struct schema *schema = &trace->schemas.items[id];
		uint32_t call = schema->call ? intern(&names, schema->call, strlen(schema->call)) : INTERN_MISSING;

		if (call == first_ends.count) {
			vector_push(&first_ends, id);
		} else if (call < first_ends.count) {
			bool is_enter = strstr(schema->name, ":sys_enter_");

			/* One end may come in two layouts, from two kernels. */
			if (!strcmp(schema->name, trace->schemas.items[first_ends.items[call]].name))
				continue;
			pair(trace, is_enter ? id : first_ends.items[call], is_enter ? first_ends.items[call] : id);
			found = true;
		}
	}
	return found;
}

static struct thread_calls *thread_of(struct calls *calls, int32_t tid)
{
	return vector_slot(&calls->threads, intern(&calls->tids, &tid, sizeof(tid)));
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
static struct thread_calls *find_moved_exec(struct calls *calls, const struct trace *trace, const struct event *exit)
{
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

static bool may_have_lost(const struct trace *trace, const struct schema *schema)
{
	return json_get_integer(json_object_get(trace->description, "lost_by_event"), schema->name) ||
	       json_get_integer(trace->description, "skipped");
}

/* Its exit was not seen. Unless that may be among the losses, it lasted until now, or until capturing paused. */
static void clip(const struct calls *calls, struct thread_calls *thread, int64_t end_ns, bool must_be_paused,
		 bool is_blocked)
{
	const struct trace *trace = calls->learned_from;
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

	if ((is_paused || !must_be_paused) && !may_have_lost(trace, &trace->schemas.items[enter->partner]))
		thread->outcomes.items[thread->outcomes.count - 1] = (struct outcome){
			thread->start_ns, 0, duration_ns, SPAN_CLIPPED, is_blocked || is_paused ? duration_ns : 0};
}

static void learn_moved_exec(struct calls *calls, const struct event *exit)
{
	const struct trace *trace = calls->learned_from;
	struct thread_calls *thread = find_moved_exec(calls, trace, exit);

	if (!thread)
		return;
	bool is_its_exit = exit->span.state ? exit->span.start_ns == thread->start_ns
					    : thread->loss_count == calls->loss_count &&
						      !may_have_lost(trace, &trace->schemas.items[thread->schema]);

	if (is_its_exit)
		thread->outcomes.items[thread->outcomes.count - 1] =
			(struct outcome){.start_ns = thread->start_ns,
					 .duration_ns = (uint64_t)exit->time_ns - thread->start_ns,
					 .state = SPAN_WHOLE,
					 .blocked_ns = exit->span.blocked_ns};
	thread->is_open = false;
}

static struct error *learn_event(void *context, struct event *event)
{
	struct calls *calls = context;
	const struct schema *schema = &calls->learned_from->schemas.items[event->schema];

	calls->loss_count += schema_tells_of_loss(schema);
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

static void learn_change(void *context, const struct process_change *change)
{
	if (change->kind == PROCESS_THREAD_EXIT)
		clip(context, thread_of(context, change->tid), change->time_ns, false, false);
}

struct event_sink calls_learner(struct calls *calls, const struct trace *trace)
{
	calls->learned_from = trace;
	return (struct event_sink){learn_event, learn_change, NULL, calls};
}

void calls_finish_learning(struct calls *calls)
{
	vector_for_each(thread, &calls->threads)
		clip(calls, thread, calls->learned_from->duration_ns, calls->learned_from->bookmark, true);
	calls->learned_from = NULL;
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

void calls_annotate(struct calls *calls, const struct trace *trace, struct event *event)
{
	const struct schema *schema = &trace->schemas.items[event->schema];

	if (schema->role != ROLE_CALL_ENTER && schema->role != ROLE_CALL_EXIT)
		return;
	if (schema->role == ROLE_CALL_ENTER) {
		annotate_enter(calls, schema, event);
		return;
	}
	struct thread_calls *thread = find_moved_exec(calls, trace, event);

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

bool calls_recall_enter(const struct trace *trace, const struct event *exit, int64_t before_ns, struct event *out)
{
	const struct schema *schema = &trace->schemas.items[exit->schema];

	if (schema->role != ROLE_CALL_EXIT || exit->is_paired_exit || exit->span.state != SPAN_WHOLE ||
	    exit->span.start_ns >= before_ns)
		return false;
	*out = *exit;
	out->schema = schema->partner;
	out->count = 0;
	out->weight = exit->span.duration_ns;
	out->payload = out->strings = (struct bytes){0};
	out->span.has_result = true;
	out->span.result = (int64_t)schema_read(schema, exit, 0).number;
	return true;
}

void calls_describe(const struct calls *calls, struct trace *trace)
{
	json_set_integer(trace->description, "clipped_calls", (int64_t)calls->clipped_count);
	json_set_integer(trace->description, "unpaired_calls", (int64_t)calls->unpaired_count);
	if (calls->unpaired_count &&
	    (json_get_integer(trace->description, "lost") || json_get_integer(trace->description, "skipped")))
		vector_push(&trace->gaps,
			    string_format("%s call%s with one end missing, and so without a delay",
					  count_text(calls->unpaired_count).text, plural(calls->unpaired_count)));
}

void calls_free(struct calls *calls)
{
	vector_for_each(thread, &calls->threads)
		vector_free(&thread->outcomes);
	vector_free(&calls->threads);
	intern_table_free(&calls->tids);
}

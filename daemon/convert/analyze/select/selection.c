#include "convert/analyze/select/selection.h"

#include "base/quantity.h"
#include "convert/analyze/select/condition.h"
#include "convert/analyze/select/grouping.h"
#include "convert/analyze/select/slice_cutter.h"
#include "convert/analyze/select/weighing.h"
#include "convert/analyze/select/windows.h"

#include <fnmatch.h>

enum { EXAMPLES_MAX = 8 };

/* In the order in which they are tried. */
enum criterion {
	BY_EVENT,
	BY_IDLENESS,
	BY_TIME,
	BY_PROCESS,
	BY_PID,
	BY_TID,
	BY_CONDITION,
	BY_STACK,
	BY_WEIGHT,
	CRITERION_COUNT
};

struct selection {
	struct stage stage;
	const struct trace *trace;
	const struct view *view;
	const struct stream *stream;
	struct pool *pool;
	struct diagnostics *diagnostics;
	struct purpose purpose;
	windows windows;
	struct slice_cutter slices;
	struct condition condition;
	struct grouping grouping;
	struct stack_judge stacks;
	struct weighing weighing;
	byte_vector verdicts; /* for each task: the criterion that it fails, or CRITERION_COUNT; plus one */
	uint64_t counts[CRITERION_COUNT + 1]; /* of records that failed each, then of those that were taken */
	bool has_taken_slice;		      /* which has no count, unless it was asked for */
};

static void add_example(struct intern_table *seen, byte_vector *list, const char *text)
{
	if (*text && intern_insert(seen, text, strlen(text)))
		text_append_listed(list, text, intern_count(seen) - 1, EXAMPLES_MAX);
}

char *selection_list_events(const struct stream *stream)
{
	CLEANUP(intern_table_free) struct intern_table seen = {0};
	byte_vector list = {0};

	vector_for_each(schema, &stream->schemas)
		if (schema->record_count && !schema->is_extra)
			add_example(&seen, &list, schema->name);
	return text_terminate(&list);
}

/* With or without its system, and with or without perf's modifiers. A probe also goes by the last part of its name. */
bool selection_names_event(const char *pattern, const struct schema *schema)
{
	const char *colon = strchr(schema->name, ':');
	struct bytes short_name = event_short_name(schema->name);
	AUTO_FREE char *without_modifiers = memory_copy(short_name.data, short_name.size);

	return !fnmatch(pattern, schema->name, FNM_CASEFOLD) || !fnmatch(pattern, without_modifiers, FNM_CASEFOLD) ||
	       (colon && (!fnmatch(pattern, colon + 1, FNM_CASEFOLD) || !strcasecmp(pattern, strrchr(colon, ':') + 1)));
}

static struct error *choose_events(struct stream *stream, const struct view *view, struct purpose purpose)
{
	vector_for_each(schema, &stream->schemas) {
		bool is_added =
			!view->counts && purpose.is_weighed &&
			(schema->role == ROLE_SLICE ? schema->fills_profiles : purpose.is_per_event && !view->weight);
		bool is_wanted_wait = purpose.wants_waits && schema->has_wakers;

		if (view->counts && schema->role != ROLE_ROW)
			schema->weight = WEIGHT_NONE;
		if (view->events.count)
			continue;
		schema->is_uncounted = schema->is_derived && is_added && !view->weight;
		schema->is_selected =
			schema->is_derived ? is_added && schema->record_count : !schema->is_extra || view->all;
		schema->is_stored = purpose.stores && schema->has_wakers && !schema->is_selected;
		if (is_wanted_wait || purpose.explains) {
			schema->is_selected = is_wanted_wait;
			schema->is_uncounted = false;
		}
	}
	vector_for_each(pattern, &view->events) {
		bool found = false;

		vector_for_each(schema, &stream->schemas) {
			const struct schema *carrier =
				schema->carrier ? &stream->schemas.items[schema->carrier - 1] : schema;

			/* A glob reaches no extra event unless all are asked for. */
			if ((!schema->is_extra || view->all || !strpbrk(*pattern, "*?[")) &&
			    (selection_names_event(*pattern, schema) || selection_names_event(*pattern, carrier) ||
			     (schema->weight_name &&
			      !strcasecmp(*pattern, pool_string(stream->pool, schema->weight_name)))))
				found = schema->is_selected = true;
		}
		AUTO_FREE char *present = found ? NULL : selection_list_events(stream);

		if (!found)
			return error_of_kind(ERROR_NO_SUCH_EVENT,
					     "nothing is selected: there is no event '%s' in it; it has records of %s",
					     *pattern, *present ? present : "none");
	}
	return NULL;
}

static bool is_listed(const int_vector *ids, int id)
{
	vector_for_each(listed, ids)
		if (*listed == id)
			return true;
	return !ids->count;
}

static bool is_wanted_process(const struct selection *selection, const struct task *task)
{
	const char *name = pool_string(selection->pool, task->process_name),
		   *path = pool_string(selection->pool, task->executable);

	vector_for_each(wanted, &selection->view->processes)
		if (!strcasecmp(*wanted, name) || !fnmatch(*wanted, name, FNM_CASEFOLD) || strcasestr(path, *wanted))
			return true;
	return !selection->view->processes.count;
}

static enum criterion judge_task(const struct selection *selection, const struct task *task)
{
	const struct view *view = selection->view;

	if (task->pid == ID_UNKNOWN && task->tid != ID_UNKNOWN && (view->processes.count || view->pids.count))
		diagnostics_warn(selection->diagnostics,
				 "it does not say which process a thread is in, so --process goes by threads' names, "
				 "and --pid finds none%s",
				 selection->trace->advice.on_missing_pids ?: "");
	if (!is_wanted_process(selection, task))
		return BY_PROCESS;
	if (!is_listed(&view->pids, task->pid))
		return BY_PID;
	return is_listed(&view->tids, task->tid) ? CRITERION_COUNT : BY_TID;
}

static bool is_in_time(struct selection *selection, const struct schema *schema, struct event *event)
{
	if (selection->purpose.explains)
		return true;
	/* A field's value cannot be cut to the selected time as a delay is. */
	if (selection->view->weight && selection->purpose.is_weighed)
		return windows_touch(&selection->windows, event->time_ns, event->time_ns);
	if (schema->role == ROLE_SLICE && schema->weight && selection->purpose.is_weighed &&
	    !selection->view->whole_waits)
		return slice_cutter_take(&selection->slices, &selection->windows, schema, event);
	return selection->view->whole_waits
		       ? windows_take_whole(&selection->windows, schema, event)
		       : windows_take(&selection->windows, schema, selection->purpose.is_summed, event);
}

static enum criterion judge(struct selection *selection, struct event *event)
{
	const struct schema *schema = stream_schema(selection->stream, event);
	/* This comes first, since a call's exit goes by its enter even where that is not selected. */
	bool meets_condition =
		!selection->view->where || condition_holds(&selection->condition, selection->stream, event);

	if (!schema->is_selected && !schema->is_stored)
		return BY_EVENT;
	if (event->is_idle && selection->purpose.is_weighed && !selection->view->include_idle)
		return BY_IDLENESS;
	if (!is_in_time(selection, schema, event))
		return BY_TIME;
	uint8_t *verdict = vector_slot(&selection->verdicts, event->task);

	if (!*verdict)
		*verdict = 1 + judge_task(selection, pool_task(selection->pool, event->task));
	return *verdict - 1 == CRITERION_COUNT && !meets_condition ? BY_CONDITION : *verdict - 1;
}

/* A call's exit goes by its enter. The wakes and notes that a bundle keeps serve whichever waits it has. */
static bool has_wanted_stack(const struct selection *selection, struct event *event, bool is_taken_so_far)
{
	const struct stack_judge *stacks = &selection->stacks;

	if (event->is_paired_exit)
		return event->call_note->has_wanted_stack;
	if (event_is_auxiliary(event) || (!is_taken_so_far && !event->call_note))
		return true;
	event->stack = stacks->resolve(stacks->context, event);
	bool is_wanted = stack_filter_takes(stacks->filter, stack_filter_match(stacks->filter, event->stack),
					    is_taken_so_far ? event->count : 0);

	if (event->call_note)
		event->call_note->has_wanted_stack = is_wanted;
	return is_wanted;
}

/* Says whether the event is still of use. A table that has its own weights shows the field's sum beside them. */
static bool weigh(struct selection *selection, struct event *event)
{
	const struct schema *schema = stream_schema(selection->stream, event);

	if (!selection->purpose.is_weighed && (!schema->has_field_weight || schema->role == ROLE_CALL_EXIT))
		return true;
	bool has_weight = weighing_read(&selection->weighing, selection->stream, event);

	if (selection->purpose.is_weighed)
		event->weight = event->field_weight;
	return has_weight || !selection->purpose.is_weighed;
}

static struct error *add(void *self, struct event *event)
{
	struct selection *selection = self;
	enum criterion failed = judge(selection, event);

	if (selection->stacks.filter && !has_wanted_stack(selection, event, failed == CRITERION_COUNT))
		failed = MIN(failed, BY_STACK);
	if (failed == CRITERION_COUNT && selection->view->weight && !weigh(selection, event))
		failed = BY_WEIGHT;
	selection->counts[failed] += event->count;
	if (failed == CRITERION_COUNT && stream_schema(selection->stream, event)->role == ROLE_SLICE)
		selection->has_taken_slice = true;
	if (selection->grouping.operands.count && (failed == CRITERION_COUNT || event->call_note))
		grouping_set(&selection->grouping, selection->stream, event);
	return failed == CRITERION_COUNT ? stage_pass(self, event) : NULL;
}

static char *list_tasks(const struct selection *selection, enum criterion failed)
{
	CLEANUP(intern_table_free) struct intern_table seen = {0};
	byte_vector list = {0};

	for (size_t id = 0; id < selection->verdicts.count; id++) {
		const struct task *task = pool_task(selection->pool, id);
		const char *name =
			pool_string(selection->pool, failed == BY_TID ? task->thread_name : task->process_name);
		AUTO_FREE char *with_id = string_format("%d (%s)", failed == BY_TID ? task->tid : task->pid, name);

		if (selection->verdicts.items[id] == failed + 1 && (*name || task->tid != ID_UNKNOWN))
			add_example(&seen, &list, failed == BY_PROCESS ? name : with_id);
	}
	return text_terminate(&list);
}

static const char *name_time_options(const struct view *view)
{
	if (view->between.count)
		return "--between";
	if (view->start_ns != INT64_MIN || view->end_ns != INT64_MAX)
		return "--time-start and --time-end";
	if (view->time.last_ns != TIME_UNSET)
		return "--last";
	return time_request_is_set(view->time) ? "--since and --until" : NULL;
}

static const char *name_stack_options(const struct view *view)
{
	if (view->focus.count)
		return view->ignore.count ? "--focus and --ignore" : "--focus";
	return view->ignore.count ? "--ignore" : "--hide";
}

/* Gives NULL unless the options have left nothing of a source that has records. */
static struct error *explain_emptiness(const struct selection *selection)
{
	const char *options[] = {"--event",
				 "the want of --include-idle",
				 name_time_options(selection->view) ?: "the time that is kept",
				 "--process",
				 "--pid",
				 "--tid",
				 "--where",
				 name_stack_options(selection->view),
				 "--weight"};
	int last = CRITERION_COUNT;

	while (last >= 0 && !selection->counts[last])
		last--;
	if (last < 0 || last == CRITERION_COUNT)
		return NULL;
	uint64_t count = selection->counts[last];
	AUTO_FREE char *present =
		last == BY_EVENT ? selection_list_events(selection->stream) : list_tasks(selection, last);
	struct error *error = error_new("nothing is selected: %s left out the last %s record%s", options[last],
					count_text(count).text, plural(count));

	if (last == BY_IDLENESS)
		return error;
	if (last == BY_STACK)
		return error_advise(error,
				    "'tracectl top --sort total --all-frames' without that shows their functions");
	if (last == BY_CONDITION || last == BY_WEIGHT)
		return error_advise(error, "'tracectl events' without it shows their fields");
	if (last == BY_TIME)
		return error_advise(error, "the source lasts %s", duration_text(selection->trace->duration_ns).text);
	return error_advise(error, "there are records of %s", *present ? present : "tasks without a name");
}

static const char *explain_silence(const struct selection *selection)
{
	if (selection->diagnostics->counts[COUNT_LOST])
		return "they were all lost";
	if (!selection->trace->has_target)
		return "none was recorded";
	if (selection->diagnostics->counts[COUNT_FILTERED])
		return "the capture's filter left them all out";
	vector_for_each(mark, &selection->trace->marks)
		if (mark->kind == MARK_PAUSE)
			return "the session was paused, and none of the events happened in the target outside its "
			       "pauses";
	return "none of the events happened in the target while it was captured";
}

static struct error *finish(void *self)
{
	struct selection *selection = self;
	struct diagnostics *diagnostics = selection->diagnostics;
	const struct stream *stream = selection->stream;
	uint64_t idle_count = selection->counts[BY_IDLENESS];

	diagnostics_count(diagnostics, COUNT_SELECTED, selection->counts[CRITERION_COUNT]);
	TRY(weighing_finish(&selection->weighing, diagnostics));
	if (idle_count)
		diagnostics_warn(diagnostics,
				 "left out %s sample%s of the idle thread, DPCs and ISRs; --include-idle keeps them",
				 count_text(idle_count).text, plural(idle_count));
	if (selection->counts[CRITERION_COUNT] || selection->has_taken_slice || stream->is_growing ||
	    selection->view->may_be_empty)
		return NULL;
	struct error *error = explain_emptiness(selection);

	if (error && selection->purpose.emptiness == EMPTY_IS_ERROR)
		return error;
	if (error)
		diagnostics_warn(diagnostics, "%s", error->message);
	else if (stream_is_of_rows(stream))
		diagnostics_warn(diagnostics, "the table has no rows");
	else if (selection->purpose.emptiness != EMPTY_IS_FINE)
		diagnostics_warn(diagnostics, "there are no records: %s", explain_silence(selection));
	error_free(error);
	return NULL;
}

static void free_selection(void *self)
{
	struct selection *selection = self;

	vector_free(&selection->verdicts);
	vector_free(&selection->windows);
	slice_cutter_free(&selection->slices);
	condition_free(&selection->condition);
	grouping_free(&selection->grouping);
	weighing_free(&selection->weighing);
}

struct error *selection_append(struct stage **chain, const struct view *view, struct purpose purpose,
			       struct stream *stream, struct stack_judge stacks, struct diagnostics *diagnostics)
{
	static const struct stage_methods methods = {.add = add, .finish = finish, .free = free_selection};
	const struct trace *trace = stream->trace;
	struct selection *selection = stages_append(chain, &methods, sizeof(*selection));

	*selection = (struct selection){.stage = selection->stage,
					.trace = trace,
					.view = view,
					.stream = stream,
					.pool = stream->pool,
					.diagnostics = diagnostics,
					.purpose = purpose,
					.stacks = stacks};
	TRY(choose_events(stream, view, purpose));
	if (trace->has_no_times && name_time_options(view))
		return error_new("%s samples have no times to select by",
				 trace->is_profile ? "it is a profile, whose" : "its");
	TRY(windows_open(&selection->windows, view, stream, diagnostics));
	stream->windows = &selection->windows;
	if (view->where)
		TRY(condition_open(&selection->condition, stream, diagnostics, view->where));
	if (view->weight)
		TRY(weighing_open(&selection->weighing, stream, view->weight, purpose.is_weighed));
	TRY(grouping_open(&selection->grouping, stream, view));
	return operands_hide_fields(stream, &view->fields);
}

struct gate {
	struct stage stage;
	const struct stream *stream;
};

static struct error *admit(void *self, struct event *event)
{
	const struct schema *schema = stream_schema(((struct gate *)self)->stream, event);

	if (schema->is_uncounted)
		event->count = 0;
	return schema->is_extra && !schema->is_selected && !schema->is_stored ? NULL : stage_pass(self, event);
}

void selection_append_gate(struct stage **chain, const struct stream *stream)
{
	static const struct stage_methods methods = {.add = admit};
	struct gate *gate = stages_append(chain, &methods, sizeof(*gate));

	gate->stream = stream;
}

struct limit {
	struct stage stage;
	uint64_t *events_left;
};

static struct error *count_down(void *self, struct event *event)
{
	uint64_t *events_left = ((struct limit *)self)->events_left;

	if (!*events_left)
		return &error_stop;
	TRY(stage_pass(self, event));
	return --*events_left ? NULL : &error_stop;
}

void selection_append_limit(struct stage **chain, uint64_t *events_left)
{
	static const struct stage_methods methods = {.add = count_down};
	struct limit *limit = stages_append(chain, &methods, sizeof(*limit));

	limit->events_left = events_left;
}

#include "convert/pipeline.h"

#include "convert/analyze/calls.h"
#include "convert/analyze/findings.h"
#include "convert/analyze/grouping.h"
#include "convert/analyze/roots.h"
#include "convert/analyze/tables.h"
#include "convert/outputs.h"
#include "convert/resolve/resolver.h"
#include "convert/source.h"

#include <errno.h>

enum { FOLLOW_INTERVAL_US = 300000 };

/* What lasts from one reading of a growing source to the next. */
struct job_state {
	const struct input *input;
	const char *name;
	const struct message *job;
	const json_t *view;
	struct requester *requester;
	struct bookmark *bookmark;
	struct time_range *range;
	uint64_t events_left; /* by --limit */
};

struct pipeline {
	struct job_state *state;
	struct source source;
	regex_t source_prefix;
	struct naming_options naming;
	struct resolver *resolver;
	bool has_calls, needs_stacks;
	struct calls calls;
	struct grouping grouping;
	struct selection selection;
	struct roots roots;
	const struct report_kind *report_kind;
	struct report report;
	struct rows rows; /* of a system table, which has no kind of report */
	struct outputs outputs;
};

static struct error *prepare_naming(struct pipeline *pipeline, const json_t *view)
{
	const char *prefix = json_get_string(view, "strip_source_prefix", NULL);

	pipeline->naming =
		(struct naming_options){json_get_boolean(view, "no_symbols"), json_get_boolean(view, "no_inline")};
	if (prefix && regcomp(&pipeline->source_prefix, prefix, REG_EXTENDED))
		return error_usage("'%s' is not a regular expression", prefix);
	if (prefix)
		pipeline->naming.source_prefix = &pipeline->source_prefix;
	pipeline->resolver = resolver_new(&pipeline->source.trace, pipeline->naming);
	return NULL;
}

static struct error *prepare_report(struct pipeline *pipeline, const json_t *view)
{
	const char *name = json_get_string(view, "table", NULL);

	pipeline->outputs.takes_table = name;
	if (pipeline->rows.kind) {
		rows_select(&pipeline->rows, &pipeline->selection, view);
		return NULL;
	}
	pipeline->report_kind = name ? report_kind_find(name) : NULL;
	if (!pipeline->report_kind)
		return name ? error_usage("there is no table '%s'", name) : NULL;
	pipeline->report = (struct report){&pipeline->source.trace, json_get_string(view, "by", ""), view,
					   .state = memory_allocate(1, pipeline->report_kind->state_size)};
	return pipeline->report_kind->start(&pipeline->report);
}

static struct error *learn_calls(struct pipeline *pipeline)
{
	const struct job_state *state = pipeline->state;
	struct bookmark bookmark = state->bookmark ? *state->bookmark : (struct bookmark){0};
	CLEANUP(source_close) struct source source;

	TRY(source_open(&source, state->input, state->name, state->range, state->bookmark ? &bookmark : NULL));
	calls_find_pairs(&source.trace);
	struct event_sink sink = calls_learner(&pipeline->calls, &source.trace);

	TRY(source_run(&source, &sink));
	calls_finish_learning(&pipeline->calls);
	return NULL;
}

static struct error *prepare(struct pipeline *pipeline)
{
	const struct job_state *state = pipeline->state;
	const json_t *view = state->view;
	const struct system_table *system_table = system_table_find(json_get_string(view, "table", ""));
	struct trace *trace = &pipeline->source.trace;

	TRY(source_open(&pipeline->source, state->input, state->name, state->range, state->bookmark));
	pipeline->has_calls = calls_find_pairs(trace);
	vector_for_each(schema, &trace->schemas)
		if (json_get_boolean(view, "counts"))
			schema->weight = WEIGHT_NONE;
	if (system_table)
		TRY(rows_open(&pipeline->rows, system_table, trace, &pipeline->report.table));
	TRY(selection_open(&pipeline->selection, trace, view,
			   !strcmp(json_get_string(view, "table", ""), top_report.name) ? PURPOSE_PROFILE
											: outputs_purpose(state->job)));
	TRY(grouping_open(&pipeline->grouping, trace, view));
	TRY(operands_hide_fields(trace, view));
	TRY(prepare_naming(pipeline, view));
	TRY(prepare_report(pipeline, view));
	pipeline->roots = roots_new(trace, view);
	return pipeline->has_calls ? learn_calls(pipeline) : NULL;
}

static struct error *pass_on(struct pipeline *pipeline, struct event *event)
{
	struct trace *trace = &pipeline->source.trace;
	bool is_taken = selection_takes(&pipeline->selection, event);

	if (is_taken || event->call_note)
		grouping_set(&pipeline->grouping, trace, event);
	if (!is_taken)
		return NULL;
	if (pipeline->needs_stacks)
		resolver_set_stack(pipeline->resolver, event);
	if (pipeline->outputs.has_profile)
		roots_set(&pipeline->roots, event);
	if (pipeline->report_kind)
		pipeline->report_kind->add(&pipeline->report, event);
	TRY(outputs_add(&pipeline->outputs, event));
	if (outputs_are_all_unread(&pipeline->outputs))
		pipeline->state->events_left = 1;
	return --pipeline->state->events_left ? NULL : error_new("the limit is reached");
}

static struct error *take_event(void *context, struct event *event)
{
	struct pipeline *pipeline = context;
	struct trace *trace = &pipeline->source.trace;
	const struct schema *schema = &trace->schemas.items[event->schema];

	if (schema->is_extra && !schema->is_selected)
		return NULL;
	if (schema->is_uncounted)
		event->count = 0;
	resolver_set_task(pipeline->resolver, event);
	calls_annotate(&pipeline->calls, trace, event);
	if (pipeline->rows.kind) {
		if (schema->is_selected)
			pipeline->rows.kind->take(&pipeline->rows, event);
		return NULL;
	}
	struct event enter;

	if (pipeline->selection.takes_whole_waits && calls_recall_enter(trace, event, trace->view_start_ns, &enter))
		TRY(pass_on(pipeline, &enter));
	return pass_on(pipeline, event);
}

static void take_change(void *context, const struct process_change *change)
{
	struct pipeline *pipeline = context;

	resolver_apply(pipeline->resolver, change);
	if (pipeline->rows.kind && pipeline->rows.kind->change)
		pipeline->rows.kind->change(&pipeline->rows, change);
}

static void take_progress(void *context, uint64_t done, uint64_t total)
{
	requester_tell_progress(((struct pipeline *)context)->state->requester, done, total);
}

static const char *explain_silence(const struct trace *trace)
{
	if (json_get_integer(trace->description, "lost"))
		return "they were all lost";
	if (trace->recording.is_one)
		return "none was recorded";
	if (json_get_integer(trace->description, "filtered"))
		return "the capture's filter left them all out";
	vector_for_each(mark, &trace->marks)
		if (mark->kind == MARK_PAUSE)
			return "the session was paused, and none of the events happened in the target outside its "
			       "pauses";
	return "none of the events happened in the target while it was captured";
}

/* A profile of nothing is a mistake in the options. A list of no events is an answer. */
static struct error *check_emptiness(struct pipeline *pipeline)
{
	struct error *error = selection_explain_emptiness(&pipeline->selection);
	struct trace *trace = &pipeline->source.trace;

	if (error && pipeline->outputs.has_profile)
		return error;
	if (error)
		trace_warn(trace, "%s", error->message);
	else if (!pipeline->selection.counts[CRITERION_COUNT] && pipeline->rows.kind)
		trace_warn(trace, "the table has no rows");
	else if (!pipeline->selection.counts[CRITERION_COUNT] && pipeline->outputs.list.count)
		trace_warn(trace, "there are no records: %s", explain_silence(trace));
	error_free(error);
	return NULL;
}

static struct error *finish(struct pipeline *pipeline)
{
	struct trace *trace = &pipeline->source.trace;

	if (pipeline->rows.kind)
		rows_finish(&pipeline->rows);
	uint64_t selected = pipeline->selection.counts[CRITERION_COUNT];

	if (pipeline->has_calls && !trace->bookmark)
		calls_describe(&pipeline->calls, trace);
	if (pipeline->needs_stacks) {
		resolver_finish(pipeline->resolver);
		findings_add_modules(trace, selected, !pipeline->naming.without_symbols && !trace->bookmark);
	}
	json_set_integer(trace->description, "selected", (int64_t)selected);
	selection_tell_of_idleness(&pipeline->selection);
	if (!trace->bookmark && !json_get_boolean(pipeline->state->view, "may_be_empty"))
		TRY(check_emptiness(pipeline));
	if (pipeline->report_kind)
		pipeline->report_kind->finish(&pipeline->report);
	return outputs_finish(&pipeline->outputs, &pipeline->report.table);
}

static struct error *run(struct pipeline *pipeline)
{
	struct error *error = prepare(pipeline);

	if (error)
		return error->kind == ERROR_USAGE ? error : error_wrap(error, "%s", pipeline->state->name);
	TRY(outputs_open(&pipeline->outputs, &pipeline->source.trace, pipeline->state->job));
	if (pipeline->report_kind && !pipeline->report_kind->add)
		return outputs_finish(&pipeline->outputs, &pipeline->report.table);
	pipeline->selection.sums_calls = pipeline->outputs.has_profile || pipeline->outputs.takes_table;
	pipeline->needs_stacks = pipeline->outputs.has_profile || !pipeline->outputs.list.count ||
				 json_get_boolean(pipeline->state->view, "show_stacks") ||
				 (pipeline->report_kind && pipeline->report_kind->needs_stacks);
	error = source_run(&pipeline->source, &(struct event_sink){take_event, take_change, take_progress, pipeline});
	if (!pipeline->state->events_left)
		error_free(TAKE(error));
	findings_add_losses(&pipeline->source.trace);
	return error ?: finish(pipeline);
}

static void pipeline_free(struct pipeline *pipeline)
{
	outputs_free(&pipeline->outputs);
	if (pipeline->report_kind && pipeline->report_kind->free)
		pipeline->report_kind->free(pipeline->report.state);
	rows_free(&pipeline->rows);
	free(pipeline->report.state);
	table_free(&pipeline->report.table);
	roots_free(&pipeline->roots);
	selection_free(&pipeline->selection);
	grouping_free(&pipeline->grouping);
	calls_free(&pipeline->calls);
	resolver_free(pipeline->resolver);
	if (pipeline->naming.source_prefix)
		regfree(&pipeline->source_prefix);
	source_close(&pipeline->source);
	requester_release_files(pipeline->state->requester);
}

static struct error *read_once(struct job_state *state, json_t **description)
{
	CLEANUP(pipeline_free) struct pipeline pipeline = {state};
	struct error *error = run(&pipeline);

	if (outputs_are_all_unread(&pipeline.outputs))
		state->events_left = 0;
	requester_warn(state->requester, &pipeline.source.trace);
	json_decref(*description);
	*description = json_incref(pipeline.source.trace.description);
	return error;
}

struct error *pipeline_run(int source, const struct message *job, struct requester *requester, json_t **out)
{
	const json_t *view = json_object_get(message_parameters(job), "view");
	struct bookmark bookmark = {0};
	CLEANUP(time_range_free) struct time_range range = {view};
	CLEANUP(input_close) struct input input;
	struct job_state state = {
		.range = &range,
		.input = &input,
		.name = json_get_string(message_parameters(job), "source_name", "the source"),
		.job = job,
		.view = view,
		.requester = requester,
		.bookmark = json_get_boolean(view, "follow") ? &bookmark : NULL,
		.events_left =
			(json_object_get(view, "table") ? 0 : (uint64_t)json_get_integer(view, "limit")) ?: UINT64_MAX,
	};
	pid_t parent = getppid();

	struct error *error =
		source_open_input(&input, source, json_get_string(view, "member", NULL), &requester->outside);

	if (error)
		return error_wrap(error, "%s", state.name);
	TRY(read_once(&state, out));
	while (bookmark.is_set && !bookmark.is_final && state.events_left) {
		usleep(FOLLOW_INTERVAL_US);
		if (getppid() != parent)
			return error_new("the daemon ended while its session was followed");
		TRY(read_once(&state, out));
	}
	return NULL;
}

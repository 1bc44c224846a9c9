/*
 * Builds the chain of stages that a job needs, and runs the source through it. Those in brackets are left out unless
 * the source, the view or an output needs them:
 *
 *   importer, [spans of calls], [waits], gate, tasks, [wakers], [timelines], [paired calls], [--span],
 *   [a table's deriver], selection, [stacks], [the profile of --why], [the stack filter], [roots], [--sort], [limit],
 *   [a table's collector], outputs
 */
#include "convert/analyze/select/roots.h"
#include "convert/analyze/select/windows.h"
#include "convert/analyze/sort/sorted_events.h"
#include "convert/analyze/spans/spans.h"
#include "convert/analyze/tables/tables.h"
#include "convert/analyze/tables/top.h"
#include "convert/analyze/waits/calls.h"
#include "convert/analyze/why/why_profile.h"
#include "convert/import/spool/loss_times.h"
#include "convert/outputs.h"
#include "convert/reader.h"
#include "convert/resolve/resolver.h"
#include "convert/resolve/wakes/wakers.h"
#include "convert/view_checks.h"

enum { FOLLOW_INTERVAL_US = 300000 };

/* A growing source is read again and again. This is what lasts from one reading to the next. */
struct conversion {
	const struct job *job;
	const char *name;
	struct input input;
	struct bookmark bookmark;
	uint64_t events_left; /* by --limit */
};

/* One reading. It owns what the stages point to. */
struct pipeline {
	struct reader reader;
	struct view view; /* the job's, as it is meant for this source. It borrows from that */
	struct stream stream;
	struct span_stream spans;
	struct why_stream why;
	struct stream sorted_stream;
	const struct stream *last_stream; /* one of those four, for the outputs */
	struct stack_filter filter;
	struct call_outcomes outcomes;
	struct table table;
	struct timelines *timelines; /* or NULL */
	struct stage *chain;
};

static bool asks_why(const struct view *view)
{
	return view->why || !strcmp(view->table ?: "", "why");
}

static struct error *open_reader(struct reader *reader, struct conversion *conversion, struct bookmark *bookmark)
{
	const struct view *view = &conversion->job->view;

	return reader_open(reader, &conversion->input, conversion->name, conversion->job->range,
			   view->follow ? bookmark : NULL, asks_why(view));
}

static struct error *check_why(const struct view *view, const struct trace *trace, struct purpose purpose)
{
	if (view->table ? !STRING_IS_ONE_OF(view->table, "why", "top", "tree", "annotate")
			: !purpose.is_weighed || purpose.stores)
		return error_usage("--why makes a profile; use it with top, or with pprof, speedscope, folded or html");
	if (view->weight || view->span.count)
		return error_usage("why adds up the time of all waits; leave out %s",
				   view->weight ? "--weight" : "--span");
	if (view->events.count || view->counts)
		return error_usage("why adds up the time of all waits; leave out %s",
				   view->counts ? "--counts" : "--event");
	if (trace_has_wakers(trace))
		return NULL;
	return error_new(
		"it does not say who ended each wait; capture with --events waits, or give another tool's trace "
		"with the events sched_switch and sched_waking");
}

static struct error *learn_calls(struct conversion *conversion, struct call_outcomes *out)
{
	struct bookmark bookmark = conversion->bookmark;
	CLEANUP(reader_close) struct reader reader;
	CLEANUP(stages_free) struct stage *chain = NULL;

	TRY(open_reader(&reader, conversion, &bookmark));
	reader_append_stages(&reader, NULL, &chain);
	calls_append_learner(&chain, &reader.source.trace, &reader.source.diagnostics, reader.source.bookmark, out);
	TRY(reader_run(&reader, chain));
	return stages_finish(chain);
}

/* The stages before a table's deriver, which complete every event whether or not it is selected. */
static struct error *append_completers(struct pipeline *pipeline, const struct conversion *conversion,
				       struct purpose purpose, struct table_stage *table, struct resolver **resolver)
{
	const struct view *view = table->view;
	struct stream *stream = &pipeline->stream;
	struct stage **chain = &pipeline->chain;
	struct waker_needs needs = {.kinds = table->kind && table->kind->needs_wake_kinds,
				    .stacks = purpose.wants_waits || view->show_stacks,
				    .timelines = purpose.wants_waits,
				    .auxiliary_events = purpose.stores};

	reader_append_stages(&pipeline->reader, &stream->schemas, chain);
	selection_append_gate(chain, stream);
	TRY(resolver_append(chain, table->trace, view, conversion->input.host, table->pool, table->diagnostics,
			    resolver));
	wakers_append(chain, *resolver, stream, needs, table->diagnostics);
	if (purpose.wants_waits)
		table->timelines = timelines_append(chain, stream, view, purpose.explains);
	return purpose.explains ? windows_open(&table->timelines->windows, view, stream, table->diagnostics) : NULL;
}

static uint32_t resolve_stack(void *resolver, struct event *event)
{
	return resolver_stack_of(resolver, event);
}

/* A start's stack must be resolved while it passes, long before the selection judges its span. */
static struct error *append_spans(struct pipeline *pipeline, struct resolver *resolver, bool needs_stacks)
{
	struct diagnostics *diagnostics = &pipeline->reader.source.diagnostics;
	windows losses = {0};

	TRY(spans_append_gate(&pipeline->chain, &pipeline->view, &pipeline->stream));
	if (needs_stacks)
		resolver_append_stacks(&pipeline->chain, resolver, true);
	loss_times_list(&pipeline->stream, diagnostics, &losses);
	spans_append(&pipeline->chain, &pipeline->view, &pipeline->stream, losses, diagnostics, &pipeline->spans);
	return NULL;
}

/* The stages from the completed events up to the selected ones with their final stacks. */
static struct error *append_selectors(struct pipeline *pipeline, struct purpose purpose, struct table_stage *table,
				      struct resolver *resolver, bool needs_stacks)
{
	const struct view *view = table->view;
	struct stream *stream = view->span.count ? &pipeline->spans.stream : &pipeline->stream;
	struct stage **chain = &pipeline->chain;
	bool filters = view_filters_stacks(view) && !(table->kind && table->kind->filters_stacks);
	struct stack_judge judge = {filters && !purpose.explains ? table->filter : NULL, resolve_stack, resolver};

	TRY(stack_filter_open(table->filter, view, table->trace, table->pool));
	if (!needs_stacks && !view->focus.count && !view->ignore.count)
		judge.filter = NULL;
	needs_stacks |= judge.filter != NULL;
	if (view->span.count)
		TRY(append_spans(pipeline, resolver, needs_stacks));
	pipeline->last_stream = table->stream = stream;
	if (table->kind)
		table_append_deriver(chain, table, stream);
	TRY(selection_append(chain, view, purpose, stream, judge, table->diagnostics));
	if (needs_stacks && !view->span.count)
		resolver_append_stacks(chain, resolver, !stream->is_growing);
	if (purpose.explains && table->kind != &why_table) {
		why_profile_append(chain, table->timelines, &pipeline->why);
		pipeline->last_stream = table->stream = &pipeline->why.stream;
	}
	if (filters && (purpose.explains || view_removes_frames(view)))
		stack_filter_append(chain, table->filter, purpose.explains);
	return NULL;
}

static struct error *build(struct pipeline *pipeline, struct conversion *conversion)
{
	const struct view *view = &pipeline->view;
	const struct trace *trace = &pipeline->reader.source.trace;
	struct pool *pool = &pipeline->reader.source.pool;
	struct diagnostics *diagnostics = &pipeline->reader.source.diagnostics;
	struct stream *stream = &pipeline->stream;
	struct stage **chain = &pipeline->chain;
	struct purpose purpose = outputs_purpose(conversion->job);
	struct table_stage table = {.trace = trace,
				    .view = view,
				    .stream = stream,
				    .pool = pool,
				    .diagnostics = diagnostics,
				    .filter = &pipeline->filter,
				    .host = conversion->input.host,
				    .is_text = purpose.is_text};
	bool has_calls = trace_has_role(trace, ROLE_CALL_ENTER) && !asks_why(view), has_profile = purpose.is_weighed;
	struct resolver *resolver;

	purpose.wants_waits = purpose.explains = asks_why(view);
	if (purpose.explains)
		TRY(check_why(view, trace, purpose));
	if (view->table) {
		TRY(table_stage_find_kind(&table));
		purpose.is_weighed |= table.kind->is_weighed;
		purpose.is_summed = true;
		purpose.wants_waits |= table.kind->follows_waits && trace_has_wakers(trace);
	}
	TRY(view_checks_run(conversion->job, table.kind, purpose));
	TRY(append_completers(pipeline, conversion, purpose, &table, &resolver));
	pipeline->timelines = table.timelines;
	if (has_calls)
		calls_append(chain, &pipeline->outcomes, stream, view->whole_waits, diagnostics);
	/* Without an output, the job is for the description, which says how well the stacks were named. */
	bool needs_stacks = has_profile || purpose.emptiness == EMPTY_IS_FINE || view->show_stacks ||
			    (table.kind && table.kind->needs_stacks);

	TRY(append_selectors(pipeline, purpose, &table, resolver, needs_stacks));
	if (has_profile)
		roots_append(chain, view, pool, !trace->has_no_tasks);
	if (view->sort) {
		TRY(sorted_events_append(chain, view, table.stream, table.host, diagnostics, &pipeline->sorted_stream));
		pipeline->last_stream = &pipeline->sorted_stream;
	}
	if (table.kind)
		table_append_collector(chain, &table, &pipeline->table);
	else if (view->limit > 0)
		selection_append_limit(chain, &conversion->events_left);
	return has_calls ? learn_calls(conversion, &pipeline->outcomes) : NULL;
}

static struct error *prepare(struct pipeline *pipeline, struct conversion *conversion, bool lists_tables)
{
	struct source *source = &pipeline->reader.source;

	TRY(open_reader(&pipeline->reader, conversion, &conversion->bookmark));
	source->shows_progress = true;
	pipeline->view = top_settle_rows(&conversion->job->view, &source->trace);
	stream_init(&pipeline->stream, &source->trace, &source->pool);
	pipeline->last_stream = &pipeline->stream;
	pipeline->stream.is_growing = source->bookmark;
	pipeline->stream.is_continued = conversion->bookmark.is_set;
	if (!lists_tables)
		return build(pipeline, conversion);
	tables_list(&source->trace, &source->pool, &pipeline->table);
	return NULL;
}

/* Gives &error_stop when the outputs want no further reading. */
static struct error *run(struct pipeline *pipeline, struct conversion *conversion)
{
	const struct job *job = conversion->job;
	struct source *source = &pipeline->reader.source;
	bool lists_tables = job->view.table && !strcmp(job->view.table, "list");
	struct error *error = prepare(pipeline, conversion, lists_tables);

	if (error)
		return error->kind == ERROR_USAGE ? error : error_wrap(error, "%s", conversion->name);
	TRY(outputs_append(&pipeline->chain, job, pipeline->last_stream, &source->diagnostics,
			   job->view.table ? &pipeline->table : NULL));
	if (job->receiver) {
		job->receiver->timelines = pipeline->timelines;
		job->receiver->filter = &pipeline->filter;
	}
	TRY(stages_start(pipeline->chain));
	if (!lists_tables) {
		error = reader_run(&pipeline->reader, pipeline->chain);
		diagnostics_explain_losses(&source->diagnostics, &source->trace);
	}
	if (error && error != &error_stop)
		return error;
	error = stages_finish(pipeline->chain) ?: error;
	if (!lists_tables && !pipeline->stream.is_growing)
		stack_filter_warn(&pipeline->filter, &source->diagnostics);
	return error;
}

static void pipeline_free(struct pipeline *pipeline)
{
	stages_free(&pipeline->chain);
	table_free(&pipeline->table);
	call_outcomes_free(&pipeline->outcomes);
	stream_free(&pipeline->stream);
	stream_free(&pipeline->spans.stream);
	stream_free(&pipeline->why.stream);
	stream_free(&pipeline->sorted_stream);
	stack_filter_free(&pipeline->filter);
	reader_close(&pipeline->reader);
}

static struct error *read_once(struct conversion *conversion, json_t **description)
{
	struct pipeline pipeline = {0};
	struct error *error = run(&pipeline, conversion);

	if (!conversion->job->is_quiet)
		requester_warn(conversion->job->requester, &pipeline.reader.source.diagnostics);
	json_decref(*description);
	*description = reader_describe(&pipeline.reader);
	pipeline_free(&pipeline);
	requester_release_files(conversion->job->requester);
	return error;
}

static struct error *convert(struct conversion *conversion, json_t **out)
{
	pid_t parent = getppid();

	TRY(read_once(conversion, out));
	while (conversion->bookmark.is_set && !conversion->bookmark.is_final) {
		usleep(FOLLOW_INTERVAL_US);
		if (getppid() != parent)
			return error_new("the daemon ended while its session was followed");
		TRY(read_once(conversion, out));
	}
	return NULL;
}

struct error *pipeline_run(const struct job *job, json_t **out)
{
	struct conversion conversion = {
		.job = job,
		.name = json_get_string(message_parameters(&job->message), "source_name", "the source"),
		.events_left = job->view.limit,
	};
	struct error *error =
		reader_open_input(&conversion.input, job->source, job->view.member, &job->requester->host);

	error = error ? error_wrap(error, "%s", conversion.name) : convert(&conversion, out);
	input_close(&conversion.input);
	return error == &error_stop ? NULL : error;
}

#include "convert/pipeline.h"

#include "convert/analyze/findings.h"
#include "convert/analyze/roots.h"
#include "convert/analyze/selection.h"
#include "convert/import/spool/importer.h"
#include "convert/outputs.h"
#include "convert/resolve/resolver.h"

#include <errno.h>
#include <sys/stat.h>

static const struct importer *const importers[] = {&spool_importer};

struct pipeline {
	struct requester *requester;
	const json_t *view;
	struct trace trace;
	const struct importer *importer;
	void *source;
	struct file_finder finder;
	regex_t source_prefix;
	struct naming_options naming;
	struct resolver *resolver;
	struct selection selection;
	struct roots roots;
	struct outputs outputs;
	bool needs_stacks;
};

static struct error *open_source(struct pipeline *pipeline, int fd)
{
	uint8_t start[512];
	struct stat status;

	if (fstat(fd, &status))
		return error_errno("cannot inspect it");
	ssize_t size = S_ISDIR(status.st_mode) ? 0 : pread(fd, start, sizeof(start), 0);

	if (size < 0)
		return error_errno("cannot read it");
	for (size_t index = 0; index < ARRAY_LENGTH(importers); index++) {
		if (importers[index]->recognises(S_ISDIR(status.st_mode), (struct bytes){start, size})) {
			pipeline->importer = importers[index];
			return pipeline->importer->open(fd, &pipeline->trace, &pipeline->source);
		}
	}
	return error_new("%s; tracectl reads its own bundles (.tracectl) and session folders",
			 size ? "its format is not known" : "it is empty");
}

static struct error *prepare_naming(struct pipeline *pipeline)
{
	const char *prefix = json_get_string(pipeline->view, "strip_source_prefix", NULL);
	AUTO_STRINGS string_vector folders = {0};

	pipeline->finder = requester_file_finder(pipeline->requester);
	json_get_strings(pipeline->view, "symbol_folders_hex", &folders);
	vector_for_each(folder, &folders)
		vector_push(&pipeline->finder.symbol_folders, hex_decode(*folder) ?: string_copy(*folder));
	pipeline->naming =
		(struct naming_options){json_get_boolean(pipeline->view, "no_symbols"),
					json_get_boolean(pipeline->view, "no_inline"), NULL, &pipeline->finder};
	if (prefix && regcomp(&pipeline->source_prefix, prefix, REG_EXTENDED))
		return error_usage("'%s' is not a regular expression", prefix);
	if (prefix)
		pipeline->naming.source_prefix = &pipeline->source_prefix;
	pipeline->resolver = resolver_new(&pipeline->trace, pipeline->naming);
	return NULL;
}

static struct error *take_event(void *context, struct event *event)
{
	struct pipeline *pipeline = context;

	resolver_set_task(pipeline->resolver, event);
	if (!selection_takes(&pipeline->selection, event))
		return NULL;
	if (pipeline->needs_stacks)
		resolver_set_stack(pipeline->resolver, event);
	if (pipeline->outputs.has_profile)
		roots_set(&pipeline->roots, event);
	return outputs_add(&pipeline->outputs, event);
}

static void take_change(void *context, const struct process_change *change)
{
	resolver_apply(((struct pipeline *)context)->resolver, change);
}

static void take_progress(void *context, uint64_t done, uint64_t total)
{
	requester_tell_progress(((struct pipeline *)context)->requester, done, total);
}

/* A profile of nothing is a mistake in the options. A list of no events is an answer. */
static struct error *check_emptiness(struct pipeline *pipeline)
{
	struct error *error = selection_explain_emptiness(&pipeline->selection);

	if (error && pipeline->outputs.has_profile)
		return error;
	if (error)
		trace_warn(&pipeline->trace, "%s", error->message);
	else if (!pipeline->selection.counts[CRITERION_COUNT] && pipeline->outputs.list.count)
		trace_warn(&pipeline->trace,
			   "there are no records: none of the events happened in the target while it was captured");
	error_free(error);
	return NULL;
}

static struct error *run(struct pipeline *pipeline, int source, const struct message *job)
{
	const char *name = json_get_string(message_parameters(job), "source_name", "the source");
	struct trace *trace = &pipeline->trace;
	struct error *error =
		open_source(pipeline, source) ?: selection_open(&pipeline->selection, trace, pipeline->view);

	if (error)
		return error_wrap(error, "%s", name);
	TRY(prepare_naming(pipeline));
	TRY(outputs_open(&pipeline->outputs, trace, job));
	pipeline->roots = roots_new(trace, pipeline->view);
	pipeline->needs_stacks = pipeline->outputs.has_profile || !pipeline->outputs.list.count ||
				 json_get_boolean(pipeline->view, "show_stacks");
	error = pipeline->importer->run(pipeline->source,
					&(struct event_sink){take_event, take_change, take_progress, pipeline});
	findings_add_losses(trace);
	if (error)
		return error;
	if (pipeline->needs_stacks) {
		resolver_finish(pipeline->resolver);
		findings_add_modules(trace, pipeline->selection.counts[CRITERION_COUNT],
				     !pipeline->naming.without_symbols);
	}
	json_set_integer(trace->description, "selected", (int64_t)pipeline->selection.counts[CRITERION_COUNT]);
	TRY(check_emptiness(pipeline));
	return outputs_finish(&pipeline->outputs);
}

static void pipeline_free(struct pipeline *pipeline)
{
	outputs_free(&pipeline->outputs);
	roots_free(&pipeline->roots);
	selection_free(&pipeline->selection);
	resolver_free(pipeline->resolver);
	if (pipeline->naming.source_prefix)
		regfree(&pipeline->source_prefix);
	string_vector_free(&pipeline->finder.symbol_folders);
	if (pipeline->source)
		pipeline->importer->free(pipeline->source);
	trace_free(&pipeline->trace);
}

struct error *pipeline_run(int source, const struct message *job, struct requester *requester, json_t **out)
{
	CLEANUP(pipeline_free) struct pipeline pipeline = {requester, json_object_get(message_parameters(job), "view")};

	trace_init(&pipeline.trace);
	struct error *error = run(&pipeline, source, job);

	vector_for_each(gap, &pipeline.trace.gaps)
		requester_warn(requester, *gap);
	vector_for_each(warning, &pipeline.trace.warnings)
		requester_warn(requester, *warning);
	/* The reader has seen enough, as `head` does. */
	if (error && error->system_code == EPIPE)
		error_free(TAKE(error));
	*out = json_incref(pipeline.trace.description);
	return error;
}

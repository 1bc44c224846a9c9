/* The job Compare: reads each run's profile, and writes their difference as a table or as a profile. */
#include "convert/analyze/diff/difference.h"
#include "convert/outputs.h"
#include "convert/reader.h"

/* One run's profile, and the sink that adds it up. */
struct run_reader {
	struct stage stage;
	struct run *run;
	struct input input;
	struct reader reader;
	struct stream stream;
};

struct comparison {
	struct stage *readers; /* a list, and no chain */
	VECTOR(struct run) runs;
	/* These are of the difference. */
	struct difference difference;
	struct trace trace;
	struct pool pool;
	struct diagnostics diagnostics;
	struct stream stream;
	struct table table;
	struct stage *outputs;
};

static struct error *add(void *self, struct event *event)
{
	struct run *run = ((struct run_reader *)self)->run;

	if (measure_includes(&run->measure, run->stream, event->schema))
		aggregator_add(&run->sums, event->count, event->weight, .schema = event->schema, .root = event->task,
			       .stack = event->stack);
	return NULL;
}

static void close_run(void *self)
{
	struct run_reader *reader = self;

	stream_free(&reader->stream);
	reader_close(&reader->reader);
	input_close(&reader->input);
}

static struct error *read_run(struct comparison *comparison, const struct job *job, const json_t *input)
{
	static const struct stage_methods methods = {.add = add, .free = close_run};
	struct run_reader *reader = stages_append(&comparison->readers, &methods, sizeof(*reader));
	struct source *source = &reader->reader.source;
	struct run *run = reader->run = vector_slot(&comparison->runs, comparison->runs.count);

	*run = (struct run){&reader->stream, &source->diagnostics, json_get_string(input, "name", ""),
			    json_get_boolean(input, "is_base"),
			    json_number_value(json_object_get(input, "operations")) ?: 1};
	TRY(reader_open_input(&reader->input, message_descriptor(&job->message, json_object_get(input, "file")), NULL,
			      &job->requester->host));
	TRY(reader_open(&reader->reader, &reader->input, run->name, NULL, NULL, false));
	stream_init(&reader->stream, &source->trace, &source->pool);
	vector_for_each(schema, &reader->stream.schemas)
		schema->is_selected = true;
	run->measure = measure_choose(run->stream, &source->diagnostics);
	vector_for_each(warning, &source->diagnostics.warnings)
		diagnostics_warn(&comparison->diagnostics, "%s", *warning);
	return reader_run(&reader->reader, &reader->stage);
}

static struct error *compare(struct comparison *comparison, const struct job *job, json_t **out)
{
	struct difference *difference = &comparison->difference;

	json_for_each(input, json_object_get(message_parameters(&job->message), "inputs"))
		TRY(read_run(comparison, job, input));
	TRY(difference_build(difference, &comparison->pool, &comparison->diagnostics, comparison->runs.items,
			     comparison->runs.count));
	difference_describe(difference, &comparison->trace);
	difference_fill_table(difference, !strcmp(job->view.by ?: "", "share"), &comparison->table);
	*out = json_pack("{s:o}", "regressions",
			 job->view.fail_above == VIEW_UNSET ? json_array()
							    : difference_regressions(difference, job->view.fail_above));
	stream_init(&comparison->stream, &comparison->trace, &comparison->pool);
	TRY(outputs_append(&comparison->outputs, job, &comparison->stream, &comparison->diagnostics,
			   &comparison->table));
	TRY(stages_start(comparison->outputs));
	TRY(difference_emit(difference, comparison->outputs));
	return stages_finish(comparison->outputs);
}

struct error *compare_run(const struct job *job, json_t **out)
{
	struct comparison comparison = {0};

	trace_init(&comparison.trace);
	pool_init(&comparison.pool);
	struct error *error = compare(&comparison, job, out);

	/* Each run's gaps were told when it was converted. */
	string_vector_free(&comparison.diagnostics.gaps);
	requester_warn(job->requester, &comparison.diagnostics);
	stages_free(&comparison.outputs);
	stages_free(&comparison.readers);
	vector_for_each(run, &comparison.runs)
		aggregator_free(&run->sums);
	vector_free(&comparison.runs);
	table_free(&comparison.table);
	difference_free(&comparison.difference);
	stream_free(&comparison.stream);
	diagnostics_free(&comparison.diagnostics);
	pool_free(&comparison.pool);
	trace_free(&comparison.trace);
	return error == &error_stop ? NULL : error;
}

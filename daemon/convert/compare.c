#include "convert/compare.h"

#include "convert/analyze/difference.h"
#include "convert/outputs.h"
#include "convert/source.h"

struct comparison_job {
	struct outside *outside;
	struct input *inputs;
	struct source *sources;
	VECTOR(struct run) runs;
	struct trace trace; /* of the difference */
	struct difference difference;
	struct table table;
	struct outputs outputs;
};

static struct error *take_event(void *context, struct event *event)
{
	struct run *run = context;

	if (measure_includes(&run->measure, run->trace, event->schema))
		sums_add(&run->sums, &(struct event){.schema = event->schema,
						     .root = event->task,
						     .stack = event->stack,
						     .count = event->count,
						     .weight = event->weight});
	return NULL;
}

static struct error *read_run(struct comparison_job *job, const struct message *message, const json_t *input)
{
	struct input *file = &job->inputs[job->runs.count];
	struct source *source = &job->sources[job->runs.count];
	struct run *run = vector_slot(&job->runs, job->runs.count);

	*run = (struct run){&source->trace, json_get_string(input, "name", ""), json_get_boolean(input, "is_base"),
			    json_number_value(json_object_get(input, "operations")) ?: 1};
	TRY(source_open_input(file, message_descriptor(message, json_object_get(input, "file")), NULL, job->outside));
	TRY(source_open(source, file, run->name, NULL, NULL));
	vector_for_each(schema, &source->trace.schemas)
		schema->is_selected = true;
	run->measure = measure_choose(run->trace);
	vector_for_each(warning, &run->trace->warnings)
		trace_warn(&job->trace, "%s", *warning);
	return source_run(source, &(struct event_sink){take_event, .context = run});
}

static struct error *write_event(void *context, struct event *event)
{
	return outputs_add(context, event);
}

static struct error *run_job(struct comparison_job *job, const struct message *message, json_t **out)
{
	const json_t *inputs = json_object_get(message_parameters(message), "inputs"),
		     *view = json_object_get(message_parameters(message), "view");

	job->inputs = memory_allocate(json_array_size(inputs), sizeof(struct input));
	job->sources = memory_allocate(json_array_size(inputs), sizeof(struct source));
	for (size_t index = 0; index < json_array_size(inputs); index++)
		TRY(read_run(job, message, json_array_get(inputs, index)));
	TRY(difference_build(&job->difference, &job->trace, job->runs.items, job->runs.count));
	difference_fill_table(&job->difference, !strcmp(json_get_string(view, "by", ""), "share"), &job->table);
	*out = json_pack("{s:o}", "regressions",
			 json_object_get(view, "fail_above")
				 ? difference_regressions(&job->difference,
							  json_number_value(json_object_get(view, "fail_above")))
				 : json_array());
	TRY(outputs_open(&job->outputs, &job->trace, message));
	TRY(difference_emit(&job->difference, &(struct event_sink){write_event, .context = &job->outputs}));
	return outputs_finish(&job->outputs, &job->table);
}

struct error *compare_run(int source, const struct message *message, struct requester *requester, json_t **out)
{
	struct comparison_job job = {&requester->outside, .outputs.takes_table = true};

	trace_init(&job.trace);
	struct error *error = run_job(&job, message, out);

	/* Each run's gaps were told when it was converted. */
	string_vector_free(&job.trace.gaps);
	requester_warn(requester, &job.trace);
	outputs_free(&job.outputs);
	table_free(&job.table);
	difference_free(&job.difference);
	for (size_t index = 0; index < job.runs.count; index++) {
		sums_free(&job.runs.items[index].sums);
		source_close(&job.sources[index]);
		input_close(&job.inputs[index]);
	}
	free(job.inputs);
	free(job.sources);
	vector_free(&job.runs);
	trace_free(&job.trace);
	return error;
}

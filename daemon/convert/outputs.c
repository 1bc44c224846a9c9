#include "convert/outputs.h"

#include "base/file.h"
#include "convert/export/exporter.h"

#include <fcntl.h>

#define EXPORTER_ROW(symbol, name, ...) {name, &(symbol)},

/* The first two are the agent's own, and no user's to ask for. */
static const struct {
	const char *format;
	const struct exporter *exporter;
} exporters[] = {
	{"pyroscope", &pyroscope_exporter}, {"otlp-parts", &otlp_parts_exporter}, STREAMED_FORMATS(EXPORTER_ROW)};

struct outputs {
	struct stage stage;
	struct stage *sinks; /* each is the start of a struct output */
};

struct receiving_stage {
	struct stage stage;
	struct receiver *receiver;
};

static const struct exporter *find_exporter(const json_t *wanted)
{
	for (size_t index = 0; index < ARRAY_LENGTH(exporters); index++)
		if (!strcmp(json_get_string(wanted, "format", ""), exporters[index].format))
			return exporters[index].exporter;
	return NULL;
}

struct purpose outputs_purpose(const struct job *job)
{
	struct purpose purpose = {.is_per_event = true, .is_text = true};

	if (job->receiver)
		return (struct purpose){.emptiness = EMPTY_IS_TOLD};
	json_for_each(wanted, json_object_get(message_parameters(&job->message), "outputs")) {
		const struct exporter *exporter = find_exporter(wanted);

		purpose.is_summed = purpose.is_weighed |= exporter && exporter->is_profile;
		purpose.is_per_event &= exporter && exporter->keeps_events_apart;
		purpose.stores |= exporter == &bundle_exporter;
		purpose.is_text &= exporter == &text_exporter;
		purpose.emptiness = purpose.is_weighed ? EMPTY_IS_ERROR : EMPTY_IS_TOLD;
	}
	return purpose;
}

/* The reader has seen enough, as `head` does. A socket that was closed with data unread is reset. */
static bool means_lost_reader(int error_code)
{
	return error_code == EPIPE || error_code == ECONNRESET;
}

static struct error *check_writing(const struct output *output)
{
	errno = output->error_code;
	return errno && !means_lost_reader(output->error_code) ? error_errno("cannot write %s", output->name) : NULL;
}

static struct error *start(void *self)
{
	return stages_start(((struct outputs *)self)->sinks);
}

static struct error *add(void *self, struct event *event)
{
	struct stage *sinks = ((struct outputs *)self)->sinks;
	bool is_wanted = !sinks;

	for (struct stage *sink = sinks; sink; sink = sink->next) {
		const struct output *output = (const struct output *)sink;
		bool is_taken = sink->methods == &bundle_exporter.methods ||
				(!event_is_auxiliary(event) && !stream_schema(output->stream, event)->is_stored);

		if (!output->error_code && sink->methods->add && is_taken)
			TRY(stage_add(sink, event));
		if (output->error_code)
			TRY(check_writing(output));
		is_wanted |= !output->error_code;
	}
	return is_wanted ? NULL : &error_stop;
}

static void change(void *self, const struct process_change *change)
{
	stage_change(((struct outputs *)self)->sinks, change);
}

static struct error *finish(void *self)
{
	bool is_wanted = false;

	for (struct stage *sink = ((struct outputs *)self)->sinks; sink; sink = sink->next) {
		struct output *output = (struct output *)sink;

		if (sink->methods->finish && !means_lost_reader(output->error_code))
			TRY(sink->methods->finish(sink));
		output_flush(output);
		if (!output->error_code && (fflush(output->file) || ferror(output->file)))
			output->error_code = errno ?: EIO;
		TRY(check_writing(output));
		is_wanted |= !output->error_code;
	}
	return is_wanted ? NULL : &error_stop;
}

static void free_outputs(void *self)
{
	struct outputs *outputs = self;

	for (struct stage *sink = outputs->sinks; sink; sink = sink->next) {
		vector_free(&((struct output *)sink)->pending);
		fclose(((struct output *)sink)->file);
	}
	stages_free(&outputs->sinks);
}

static struct error *start_receiver(void *self)
{
	struct receiver *receiver = ((struct receiving_stage *)self)->receiver;

	return receiver->start ? receiver->start(receiver) : NULL;
}

static struct error *add_to_receiver(void *self, struct event *event)
{
	struct receiver *receiver = ((struct receiving_stage *)self)->receiver;

	return receiver->add && !event_is_auxiliary(event) ? receiver->add(receiver, event) : NULL;
}

static struct error *finish_receiver(void *self)
{
	struct receiver *receiver = ((struct receiving_stage *)self)->receiver;

	return receiver->finish ? receiver->finish(receiver) : NULL;
}

static void append_receiver(struct stage **chain, struct receiver *receiver)
{
	static const struct stage_methods methods = {
		.start = start_receiver, .add = add_to_receiver, .finish = finish_receiver};
	struct receiving_stage *stage = stages_append(chain, &methods, sizeof(*stage));

	stage->receiver = receiver;
}

struct error *outputs_append(struct stage **chain, const struct job *job, const struct stream *stream,
			     struct diagnostics *diagnostics, const struct table *table)
{
	static const struct stage_methods methods = {
		.start = start, .add = add, .change = change, .finish = finish, .free = free_outputs};

	if (job->receiver) {
		job->receiver->stream = stream;
		job->receiver->diagnostics = diagnostics;
		job->receiver->table = table;
		append_receiver(chain, job->receiver);
		return NULL;
	}
	struct outputs *outputs = stages_append(chain, &methods, sizeof(*outputs));

	json_for_each(wanted, json_object_get(message_parameters(&job->message), "outputs")) {
		const struct exporter *exporter = find_exporter(wanted);
		const char *name = json_get_string(wanted, "name", "the output");
		int fd = message_descriptor(&job->message, json_object_get(wanted, "file"));

		if (!exporter || fd < 0)
			return error_usage("an output needs a descriptor and a known format, which '%s' is not",
					   json_get_string(wanted, "format", ""));
		FILE *file = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");

		if (!file)
			return error_errno("cannot write %s", name);
		struct output *output = stages_append(&outputs->sinks,
						      table && exporter->table_methods.finish ? &exporter->table_methods
											      : &exporter->methods,
						      exporter->size);

		*output = (struct output){.stage = output->stage,
					  .trace = stream->trace,
					  .view = &job->view,
					  .stream = stream,
					  .pool = stream->pool,
					  .diagnostics = diagnostics,
					  .table = table,
					  .name = name,
					  .file = file};
	}
	return NULL;
}

struct error *outputs_write_directly(const struct job *job, const json_t *output, struct bytes content)
{
	struct error *error = file_write_all(message_descriptor(&job->message, json_object_get(output, "file")),
					     content.data, content.size);

	if (error && !means_lost_reader(error->system_code))
		return error_wrap(error, "%s", json_get_string(output, "name", "the output"));
	error_free(error);
	return NULL;
}

#include "convert/outputs.h"

#include <errno.h>
#include <fcntl.h>

static const struct exporter *const exporters[] = {
	&pprof_exporter,       &speedscope_exporter, &folded_exporter,	  &bundle_exporter,
	&text_exporter,	       &csv_exporter,	     &jsonl_exporter,	  &html_exporter,
	&trace_event_exporter, &perf_exporter,	     &pyroscope_exporter,
};

struct open_output {
	const struct exporter *exporter;
	struct output output;
};

static bool is_for_table(const struct outputs *outputs, const struct exporter *exporter)
{
	return outputs->takes_table && exporter->write_table;
}

static const struct exporter *find_exporter(const char *format)
{
	for (size_t index = 0; index < ARRAY_LENGTH(exporters); index++)
		if (!strcmp(format, exporters[index]->name))
			return exporters[index];
	return NULL;
}

enum selection_purpose outputs_purpose(const struct message *job)
{
	const json_t *list = json_object_get(message_parameters(job), "outputs");
	bool has_profile = false, keep_events_apart = true;

	for (size_t index = 0; index < json_array_size(list); index++) {
		const struct exporter *exporter =
			find_exporter(json_get_string(json_array_get(list, index), "format", ""));

		has_profile |= exporter && exporter->is_profile;
		keep_events_apart &= exporter && exporter->keeps_events_apart;
	}
	return !has_profile ? PURPOSE_LIST : keep_events_apart ? PURPOSE_PROFILE_OF_EACH : PURPOSE_PROFILE;
}

static struct error *open_one(struct outputs *outputs, struct output output, const char *format, int fd)
{
	const struct exporter *exporter = find_exporter(format);

	if (!exporter || fd < 0)
		return error_usage("an output needs a descriptor and a known format, which '%s' is not", format);
	output.file = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
	if (!output.file)
		return error_errno("cannot write %s", output.name);
	output.state = memory_allocate(1, exporter->state_size);
	if (exporter->start && !is_for_table(outputs, exporter))
		exporter->start(&output);
	outputs->has_profile |= exporter->is_profile;
	vector_push(&outputs->list, {exporter, output});
	return NULL;
}

struct error *outputs_open(struct outputs *outputs, struct trace *trace, const struct message *job)
{
	const json_t *view = json_object_get(message_parameters(job), "view");
	json_t *wanted;
	size_t index;

	json_array_foreach(json_object_get(message_parameters(job), "outputs"), index, wanted)
		TRY(open_one(outputs, (struct output){trace, view, json_get_string(wanted, "name", "the output")},
			     json_get_string(wanted, "format", ""),
			     message_descriptor(job, json_object_get(wanted, "file"))));
	return NULL;
}

static struct error *write_failure(const struct output *output)
{
	errno = output->error_code;
	return error_errno("cannot write %s", output->name);
}

/* The reader has seen enough, as `head` does. A socket that was closed with data unread is reset. */
static bool has_lost_reader(const struct output *output)
{
	return output->error_code == EPIPE || output->error_code == ECONNRESET;
}

struct error *outputs_add(struct outputs *outputs, const struct event *event)
{
	vector_for_each(open, &outputs->list) {
		if (open->output.error_code || is_for_table(outputs, open->exporter))
			continue;
		open->exporter->add(&open->output, event);
		if (has_lost_reader(&open->output))
			outputs->unread_count++;
		else if (open->output.error_code)
			return write_failure(&open->output);
	}
	return NULL;
}

struct error *outputs_finish(struct outputs *outputs, const struct table *table)
{
	vector_for_each(open, &outputs->list) {
		struct output *output = &open->output;

		if (has_lost_reader(output))
			continue;
		if (is_for_table(outputs, open->exporter))
			open->exporter->write_table(output, table);
		else if (open->exporter->finish)
			TRY(open->exporter->finish(output));
		output_flush(output);
		if (!output->error_code && (fflush(output->file) || ferror(output->file)))
			output->error_code = errno ?: EIO;
		if (has_lost_reader(output))
			outputs->unread_count++;
		else if (output->error_code)
			return write_failure(output);
	}
	return NULL;
}

void outputs_free(struct outputs *outputs)
{
	vector_for_each(open, &outputs->list) {
		if (open->exporter->free)
			open->exporter->free(open->output.state);
		free(open->output.state);
		vector_free(&open->output.pending);
		fclose(open->output.file);
	}
	vector_free(&outputs->list);
}

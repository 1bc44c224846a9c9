#include "convert/source.h"

#include "convert/import/archive/importer.h"
#include "convert/import/etl/importer.h"
#include "convert/import/eventheader/importer.h"
#include "convert/import/folded/importer.h"
#include "convert/import/nettrace/importer.h"
#include "convert/import/perf/importer.h"
#include "convert/import/perfetto/importer.h"
#include "convert/import/pprof/go_text.h"
#include "convert/import/pprof/importer.h"
#include "convert/import/script/importer.h"
#include "convert/import/spool/importer.h"
#include "convert/model/recording.h"

#include <sys/param.h>

/* The first that recognises a file reads it, so they go by the strength of their evidence: a signature, a structure
 * that is checked throughout, one that is checked in part, and last the forms of text. */
static const struct importer *const importers[] = {&spool_importer,	  &archive_importer,  &perf_importer,
						   &nettrace_importer,	  &pprof_importer,    &etl_importer,
						   &eventheader_importer, &perfetto_importer, &go_text_importer,
						   &script_importer,	  &folded_importer};

static const struct importer *find_importer(const struct input *input)
{
	struct input start = *input;

	start.content.size = MIN(start.content.size, INPUT_START_SIZE);
	for (size_t index = 0; index < ARRAY_LENGTH(importers); index++)
		if (importers[index]->recognises(&start))
			return importers[index];
	return NULL;
}

struct error *source_open_input(struct input *input, int fd, const char *member, struct outside *outside)
{
	*input = (struct input){.member = member, .outside = outside, .find_importer = find_importer};
	return input_open(input, fd);
}

struct error *source_open(struct source *source, const struct input *input, const char *name, struct time_range *range,
			  struct bookmark *bookmark)
{
	struct trace *trace = &source->trace;

	*source = (struct source){.importer = find_importer(input)};
	trace_init(trace);
	trace->range = range ?: &source->all_time;
	trace->bookmark = bookmark;
	trace->outside = input->outside;
	if (!source->importer && input->damage)
		return error_new("%s", input->damage);
	if (!source->importer)
		return error_new("%s; " KNOWN_FORMATS, input->content.size ? "its format is not known" : "it is empty");
	if (input->member && source->importer != &archive_importer)
		return error_new("--member chooses within an archive or a folder, and it is neither");
	TRY(source->importer->open(input, trace, &source->state));
	if (input->damage)
		vector_push(&trace->gaps, string_format("%s; what comes before was read", input->damage));
	if (!json_object_get(trace->description, "name"))
		json_set_string(trace->description, "name", basename(name));
	if (!trace->recording.is_one)
		return NULL;
	trace->bookmark = NULL;
	TRY(recording_finish(trace, input->file_size ?: (uint64_t)json_get_integer(trace->description, "bytes")));
	waits_open(&source->waits, trace);
	return NULL;
}

static struct error *derive(void *context, struct event *event)
{
	struct source *source = context;

	call_spans_add(&source->call_spans, &source->trace, event);
	TRY(waits_take(&source->waits, event, source->sink));
	return source->sink->on_event(source->sink->context, event);
}

static void pass_change(void *context, const struct process_change *change)
{
	const struct event_sink *sink = ((struct source *)context)->sink;

	if (sink->on_change)
		sink->on_change(sink->context, change);
}

static void pass_progress(void *context, uint64_t done, uint64_t total)
{
	const struct event_sink *sink = ((struct source *)context)->sink;

	if (sink->on_progress)
		sink->on_progress(sink->context, done, total);
}

struct error *source_run(struct source *source, const struct event_sink *sink)
{
	if (!source->trace.recording.is_one)
		return source->importer->run(source->state, sink);
	source->sink = sink;
	TRY(source->importer->run(source->state, &(struct event_sink){derive, pass_change, pass_progress, source}));
	return waits_finish(&source->waits, sink);
}

void source_close(struct source *source)
{
	if (source->state)
		source->importer->free(source->state);
	waits_free(&source->waits);
	call_spans_free(&source->call_spans);
	trace_free(&source->trace);
	vector_free(&source->all_time.windows);
}

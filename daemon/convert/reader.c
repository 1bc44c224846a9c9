#include "convert/reader.h"

#include "convert/decode/call_spans.h"
#include "convert/decode/roles.h"
#include "convert/decode/waits.h"
#include "convert/source/recording.h"

extern const struct importer spool_importer, archive_importer, perf_importer, nettrace_importer, pprof_importer,
	etl_importer, eventheader_importer, perfetto_importer, go_text_importer, log_importer, script_importer,
	folded_importer;

/* The first that recognises a file reads it, so they go by the strength of their evidence: a signature, a structure
 * that is checked throughout, one that is checked in part, and last the forms of text. */
static const struct importer *const importers[] = {&spool_importer,	  &archive_importer,  &perf_importer,
						   &nettrace_importer,	  &pprof_importer,    &etl_importer,
						   &eventheader_importer, &perfetto_importer, &go_text_importer,
						   &log_importer,	  &script_importer,   &folded_importer};

static const struct importer *find_importer(const struct input *input)
{
	struct input start = *input;

	start.content.size = MIN(start.content.size, INPUT_START_SIZE);
	for (size_t index = 0; index < ARRAY_LENGTH(importers); index++)
		if (importers[index]->recognises(&start))
			return importers[index];
	return NULL;
}

static struct error *refuse_unknown(const struct input *input)
{
	AUTO_VECTOR byte_vector names = {0};

	if (input->damage)
		return error_new("%s", input->damage);
	for (size_t index = 0; index < ARRAY_LENGTH(importers); index++)
		if (importers[index]->name)
			text_append_format(&names, "%s%s", names.count ? ", " : "", importers[index]->name);
	return error_new("%s; tracectl reads %s; text in UTF-8, and each also with gzip or zstd",
			 input->content.size ? "its format is not known" : "it is empty", text_terminate(&names));
}

struct error *reader_open_input(struct input *input, int fd, const char *member, struct host *host)
{
	*input = (struct input){.member = member, .host = host, .find_importer = find_importer};
	return input_open(input, fd);
}

struct error *reader_open(struct reader *reader, const struct input *input, const char *name, struct time_range *range,
			  struct bookmark *bookmark, bool looks_ahead)
{
	struct source *source = &reader->source;

	*reader = (struct reader){.importer = find_importer(input), .all_time = {TIME_REQUEST_NONE}};
	*source = (struct source){.host = input->host,
				  .range = range ?: &reader->all_time,
				  .bookmark = bookmark,
				  .looks_ahead = looks_ahead};
	trace_init(&source->trace);
	pool_init(&source->pool);
	source->trace.range = &source->range->windows;
	if (!reader->importer)
		return refuse_unknown(input);
	if (input->member && reader->importer != &archive_importer)
		return error_new("--member chooses within an archive or a folder, and it is neither");
	TRY(reader->importer->open(input, source, &reader->state));
	if (input->damage)
		diagnostics_gap(&source->diagnostics, "%s; what comes before was read", input->damage);
	if (!json_object_get(source->description, "name"))
		json_set_string(source->description, "name", basename(name));
	/* A log that is the whole source has the source's name. */
	json_for_each(file, json_object_get(source->description, "files"))
		if (!json_get_string(file, "name", NULL))
			json_object_set(file, "name", json_object_get(source->description, "name"));
	if (source->recording.is_one) {
		source->bookmark = NULL;
		TRY(recording_finish(source, input->file_size));
	}
	source->trace.name = json_get_string(source->description, "name", "");
	source->trace.scope = json_get_string(source->description, "scope", NULL);
	source->trace.start_time = json_get_string(source->description, "start_time", NULL);
	source->trace.kernel_release = json_get_string(source->description, "kernel", NULL);
	roles_assign(&source->trace);
	if (source->recording.is_one)
		reader->wait_schema = waits_add_schema(&source->trace);
	return NULL;
}

void reader_append_stages(struct reader *reader, const schema_vector *wanted, struct stage **chain)
{
	struct source *source = &reader->source;

	source->wanted = wanted;
	if (source->recording.is_one && trace_has_role(&source->trace, ROLE_CALL_ENTER))
		call_spans_append(chain, &source->trace);
	if (wanted && reader->wait_schema)
		waits_append(chain, &source->trace, wanted, reader->wait_schema, &source->diagnostics);
}

struct error *reader_run(struct reader *reader, struct stage *chain)
{
	return reader->importer->run(reader->state, chain);
}

static json_t *describe_modules(const struct pool *pool)
{
	AUTO_VECTOR module_vector used = {0};
	json_t *list = json_array();

	pool_list_used_modules(pool, &used);
	vector_for_each(module, &used)
		json_array_append_new(list, json_pack("{s:o, s:s?, s:I, s:I}", "path",
						      json_text(pool_string(pool, module->key.path)), "build_id",
						      module->build_id ? pool_string(pool, module->build_id) : NULL,
						      "frames", (json_int_t)module->frame_count, "named_frames",
						      (json_int_t)module->named_frame_count));
	return list;
}

json_t *reader_describe(const struct reader *reader)
{
	const struct source *source = &reader->source;
	const struct diagnostics *diagnostics = &source->diagnostics;
	json_t *description = json_incref(source->description);

	for (enum count_kind kind = 0; description && kind < COUNT_KINDS; kind++) {
		if (diagnostics->is_counted[kind])
			json_set_integer(description, count_kinds[kind].key, (int64_t)diagnostics->counts[kind]);
		if (diagnostics->is_counted[kind] && kind == COUNT_TRUNCATED_STACKS)
			json_object_set_new(description, "modules", describe_modules(&source->pool));
	}
	return description;
}

void reader_close(struct reader *reader)
{
	struct source *source = &reader->source;

	if (reader->state)
		reader->importer->free(reader->state);
	trace_free(&source->trace);
	pool_free(&source->pool);
	diagnostics_free(&source->diagnostics);
	json_decref(source->description);
	vector_free(&source->recording.timeline.clocks);
	time_range_free(&reader->all_time);
}

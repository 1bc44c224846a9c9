/* pprof's format. Encoded messages of one type merge when they are concatenated, so the profile is written as many
 * small ones, and is never whole in memory. */
#include "convert/export/exporter.h"
#include "convert/export/pprof_comments.h"
#include "convert/export/pprof_types.h"
#include "convert/model/sums.h"
#include "daemon/convert/model/pprof.pb-c.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	/* Each module gets this much of a made-up address space, where an address is its start plus a file offset. */
	MODULE_SPACE_BITS = 36,
	GZIP_WINDOW_BITS = 15 + 16,
};

struct pprof {
	struct sums sums;
	task_times times;
	uint32_t timed_schema; /* plus one */
};

struct writer {
	struct output *output;
	const struct trace *trace;
	z_stream compressor;
	byte_vector encoded;
	struct intern_table strings;
	/* From the trace's ids to the file's, which count from 1 in the order of writing. */
	struct numbering {
		id_vector ids;
		uint32_t count;
	} functions, locations, mappings;
	struct pprof_types types;
};

static void add(struct output *output, const struct event *event)
{
	struct pprof *pprof = output->state;

	sums_add(&pprof->sums, event);
	if (!pprof->timed_schema && output->trace->schemas.items[event->schema].weight == WEIGHT_CPU_NS)
		pprof->timed_schema = event->schema + 1;
	if (pprof->timed_schema == event->schema + 1)
		*vector_slot(&pprof->times, event->task) += event->weight;
}

static void compress_encoded(struct writer *writer, int mode)
{
	byte_vector *out = &writer->output->pending;

	writer->compressor.next_in = writer->encoded.items;
	writer->compressor.avail_in = writer->encoded.count;
	writer->encoded.count = 0;
	do {
		writer->compressor.avail_out = 1 << 16;
		writer->compressor.next_out = vector_extend(out, writer->compressor.avail_out);
		deflate(&writer->compressor, mode);
		out->count -= writer->compressor.avail_out;
		output_flush_if_full(writer->output);
	} while (!writer->compressor.avail_out);
}

static void emit(struct writer *writer, Pprof__Profile part)
{
	part.base.descriptor = &pprof__profile__descriptor;
	pprof__profile__pack(&part, vector_extend(&writer->encoded, pprof__profile__get_packed_size(&part)));
	if (writer->encoded.count >= 1 << 16)
		compress_encoded(writer, Z_NO_FLUSH);
}

#define MESSAGE(type, ...)                                                   \
	{                                                                    \
		.base.descriptor = &pprof__##type##__descriptor, __VA_ARGS__ \
	}
#define EMIT_ONE(writer, field, pointer) \
	emit(writer, (Pprof__Profile){.n_##field = 1, .field = &(typeof(pointer)){pointer}})

static int64_t text_index(struct writer *writer, const char *text)
{
	AUTO_FREE char *clean = text_clean(bytes_of_string(text), TEXT_PLAIN);
	uint32_t count = intern_count(&writer->strings), index = intern(&writer->strings, clean, strlen(clean));

	if (index == count)
		EMIT_ONE(writer, string_table, clean);
	return index;
}

static int64_t string_index(struct writer *writer, uint32_t id)
{
	AUTO_FREE char *text = text_clean(trace_bytes(writer->trace, id), TEXT_PLAIN);

	return text_index(writer, text);
}

/* Says whether the id is new, and so must be written. */
static bool number(struct numbering *numbering, uint32_t id, uint64_t *out)
{
	uint32_t *known = vector_slot(&numbering->ids, id);
	bool is_new = !*known;

	*out = *known = *known ?: ++numbering->count;
	return is_new;
}

static uint64_t function_id(struct writer *writer, uint32_t id)
{
	const struct function *function = frames_function(&writer->trace->frames, id);
	Pprof__Function message = MESSAGE(function, .start_line = function->start_line);

	if (number(&writer->functions, id, &message.id)) {
		message.name = string_index(writer, function->name);
		/* Where the two are equal, pprof takes brackets for C++ and removes what is in them. */
		message.system_name =
			function->linkage_name == function->name ? 0 : string_index(writer, function->linkage_name);
		message.filename = string_index(writer, function->file);
		EMIT_ONE(writer, function, &message);
	}
	return message.id;
}

static uint64_t mapping_id(struct writer *writer, uint32_t id)
{
	const struct module *module = &writer->trace->modules.items[id];
	/* These keep pprof from naming the addresses anew, by whatever file is at that path now. */
	Pprof__Mapping message = MESSAGE(mapping, .has_functions = true, .has_filenames = true,
					 .has_line_numbers = true, .has_inline_frames = true);

	if (id && number(&writer->mappings, id, &message.id)) {
		message.memory_start = message.id << MODULE_SPACE_BITS;
		message.memory_limit = message.memory_start + (1ULL << (MODULE_SPACE_BITS - 1));
		message.filename = string_index(writer, module->key.path);
		message.build_id = string_index(writer, module->build_id);
		EMIT_ONE(writer, mapping, &message);
	}
	return message.id;
}

/* pprof names a profile after its first mapping. */
static void write_main_mapping(struct writer *writer)
{
	const struct trace *trace = writer->trace;
	AUTO_FREE bool *is_executable = memory_allocate(intern_count(&trace->strings), sizeof(bool));
	uint32_t busiest = 0;

	for (uint32_t task = 0; task < intern_count(&trace->tasks); task++)
		is_executable[trace_task(trace, task)->executable] = true;
	for (uint32_t id = 1; id < trace->modules.count; id++)
		if (is_executable[trace->modules.items[id].key.path] &&
		    trace->modules.items[id].frame_count > (busiest ? trace->modules.items[busiest].frame_count : 0))
			busiest = id;
	mapping_id(writer, busiest);
}

static uint64_t location_id(struct writer *writer, uint32_t id)
{
	const struct location *location = frames_location(&writer->trace->frames, id);
	Pprof__Location message = MESSAGE(location, .n_line = location->line_count);

	if (!number(&writer->locations, id, &message.id))
		return message.id;
	AUTO_FREE Pprof__Line *lines = memory_allocate(message.n_line, sizeof(Pprof__Line));
	AUTO_FREE Pprof__Line **pointers = message.line = memory_allocate(message.n_line, sizeof(Pprof__Line *));

	for (size_t index = 0; index < message.n_line; index++) {
		lines[index] =
			(Pprof__Line)MESSAGE(line, .function_id = function_id(writer, location->lines[index].function),
					     .line = location->lines[index].number);
		pointers[index] = &lines[index];
	}
	message.mapping_id = mapping_id(writer, location->module);
	message.address =
		(message.mapping_id << MODULE_SPACE_BITS) + location->file_offset % (1ULL << (MODULE_SPACE_BITS - 1));
	EMIT_ONE(writer, location, &message);
	return message.id;
}

static void write_types(struct writer *writer)
{
	vector_for_each(type, &writer->types.list) {
		Pprof__ValueType message = MESSAGE(value_type, .type = text_index(writer, type->name));

		message.unit = text_index(writer, type->unit);
		EMIT_ONE(writer, sample_type, &message);
		if (type == writer->types.list.items + writer->types.default_index)
			emit(writer, (Pprof__Profile){.period_type = &message,
						      .period = (int64_t)writer->types.period ?: 1,
						      .default_sample_type = message.type});
	}
}

static void write_sample(struct writer *writer, const struct sum *sum, Pprof__Sample *sample)
{
	const struct group_label *group = trace_group(writer->trace, sum->key.group, &sample->n_label);
	AUTO_FREE Pprof__Label *labels = memory_allocate(sample->n_label, sizeof(Pprof__Label));
	AUTO_FREE Pprof__Label **pointers = sample->label = memory_allocate(sample->n_label, sizeof(Pprof__Label *));

	for (size_t index = 0; index < sample->n_label; index++) {
		labels[index] = (Pprof__Label)MESSAGE(label, .key = string_index(writer, group[index].name));
		labels[index].str = string_index(writer, group[index].value);
		pointers[index] = &labels[index];
	}
	EMIT_ONE(writer, sample, sample);
}

static void write_samples(struct writer *writer, const struct sums *sums)
{
	AUTO_FREE int64_t *values = memory_allocate(writer->types.list.count, sizeof(int64_t));
	AUTO_VECTOR VECTOR(uint64_t) ids = {0};
	AUTO_VECTOR id_vector locations = {0};

	vector_for_each(sum, &sums->sums) {
		locations.count = ids.count = 0;
		frames_list_locations(&writer->trace->frames, sum->key.stack, &locations);
		frames_list_locations(&writer->trace->frames, sum->key.root, &locations);
		vector_for_each(location, &locations)
			vector_push(&ids, location_id(writer, *location));
		pprof_types_fill(&writer->types, writer->trace, sum, values);
		write_sample(writer, sum,
			     &(Pprof__Sample)MESSAGE(sample, .n_location_id = ids.count, .location_id = ids.items,
						     .n_value = writer->types.list.count, .value = values));
	}
}

static void write_comments(struct writer *writer, const task_times *times)
{
	AUTO_STRINGS string_vector comments = {0};
	AUTO_VECTOR VECTOR(int64_t) indexes = {0};
	const struct trace *trace = writer->trace;

	pprof_comments_list(trace, times, &comments);
	vector_for_each(comment, &comments) {
		AUTO_FREE char *line = text_clean(bytes_of_string(*comment), TEXT_TERMINAL);

		vector_push(&indexes, text_index(writer, line));
	}
	emit(writer, (Pprof__Profile){.n_comment = indexes.count,
				      .comment = indexes.items,
				      .time_nanos = trace_unix_ns(trace, trace->view_start_ns),
				      .duration_nanos = trace->view_duration_ns});
}

static struct error *finish(struct output *output)
{
	const struct pprof *pprof = output->state;
	struct writer writer = {output, output->trace};

	if (deflateInit2(&writer.compressor, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY))
		return error_new("cannot start compressing");
	text_index(&writer, "");
	pprof_types_choose(&writer.types, output->trace, &pprof->sums);
	write_types(&writer);
	write_main_mapping(&writer);
	write_samples(&writer, &pprof->sums);
	write_comments(&writer, &pprof->times);
	compress_encoded(&writer, Z_FINISH);
	deflateEnd(&writer.compressor);
	vector_free(&writer.encoded);
	intern_table_free(&writer.strings);
	vector_free(&writer.functions.ids);
	vector_free(&writer.locations.ids);
	vector_free(&writer.mappings.ids);
	pprof_types_free(&writer.types);
	return NULL;
}

static void free_state(void *state)
{
	struct pprof *pprof = state;

	sums_free(&pprof->sums);
	vector_free(&pprof->times);
}

const struct exporter pprof_exporter = {"pprof",    sizeof(struct pprof),      true, NULL, add, finish,
					free_state, .keeps_events_apart = true};

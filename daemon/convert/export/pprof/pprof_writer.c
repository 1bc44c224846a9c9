#include "convert/export/pprof/pprof_writer.h"

#include "daemon/convert/model/pprof.pb-c.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	/* Each module gets this much of a made-up address space, where an address is its start plus a file offset. */
	MODULE_SPACE_BITS = 36,
	GZIP_WINDOW_BITS = 15 + 16,
};

struct pprof_writer {
	byte_vector *out;
	const struct stream *stream;
	const struct pprof_types *types;
	z_stream compressor;
	byte_vector encoded;
	struct intern_table strings;
	/* From the trace's ids to the file's, which count from 1 in the order of writing. */
	struct numbering {
		id_vector ids;
		uint32_t count;
	} functions, locations, mappings;
	/* Of the sample that is being written. */
	int64_t *values;
	VECTOR(uint64_t) location_ids;
	id_vector stack;
};

static void compress_encoded(struct pprof_writer *writer, int mode)
{
	writer->compressor.next_in = writer->encoded.items;
	writer->compressor.avail_in = writer->encoded.count;
	writer->encoded.count = 0;
	do {
		writer->compressor.avail_out = 1 << 16;
		writer->compressor.next_out = vector_extend(writer->out, writer->compressor.avail_out);
		deflate(&writer->compressor, mode);
		writer->out->count -= writer->compressor.avail_out;
	} while (!writer->compressor.avail_out);
}

static void emit(struct pprof_writer *writer, Pprof__Profile part)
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

static int64_t text_index(struct pprof_writer *writer, const char *text)
{
	AUTO_FREE char *clean = text_clean(bytes_of_string(text), TEXT_PLAIN);
	uint32_t count = intern_count(&writer->strings), index = intern(&writer->strings, clean, strlen(clean));

	if (index == count)
		EMIT_ONE(writer, string_table, clean);
	return index;
}

static int64_t string_index(struct pprof_writer *writer, uint32_t id)
{
	AUTO_FREE char *text = text_clean(pool_bytes(writer->stream->pool, id), TEXT_PLAIN);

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

static uint64_t function_id(struct pprof_writer *writer, uint32_t id)
{
	const struct function *function = frames_function(&writer->stream->pool->frames, id);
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

static uint64_t mapping_id(struct pprof_writer *writer, uint32_t id)
{
	const struct module *module = &writer->stream->pool->modules.items[id];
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

void pprof_writer_add_main_mapping(struct pprof_writer *writer)
{
	const struct stream *stream = writer->stream;
	AUTO_FREE bool *is_executable = memory_allocate(intern_count(&stream->pool->strings), sizeof(bool));
	uint32_t busiest = 0;

	for (uint32_t task = 0; task < intern_count(&stream->pool->tasks); task++)
		is_executable[pool_task(stream->pool, task)->executable] = true;
	for (uint32_t id = 1; id < stream->pool->modules.count; id++)
		if (is_executable[stream->pool->modules.items[id].key.path] &&
		    stream->pool->modules.items[id].frame_count >
			    (busiest ? stream->pool->modules.items[busiest].frame_count : 0))
			busiest = id;
	mapping_id(writer, busiest);
}

static uint64_t location_id(struct pprof_writer *writer, uint32_t id)
{
	const struct location *location = frames_location(&writer->stream->pool->frames, id);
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

static void write_types(struct pprof_writer *writer)
{
	const struct pprof_types *types = writer->types;
	Pprof__ValueType message = MESSAGE(value_type);

	vector_for_each(type, &types->list) {
		message.type = text_index(writer, type->name);
		message.unit = text_index(writer, type->unit);
		EMIT_ONE(writer, sample_type, &message);
		if (type == types->list.items + types->default_index)
			emit(writer, (Pprof__Profile){.default_sample_type = message.type, .period = types->period});
	}
	if (!types->period_name)
		return;
	message.type = text_index(writer, types->period_name);
	message.unit = text_index(writer, types->period_unit);
	emit(writer, (Pprof__Profile){.period_type = &message});
}

static void write_sample(struct pprof_writer *writer, const struct sum *sum, Pprof__Sample *sample)
{
	size_t group_size;
	const struct group_label *group = pool_group(writer->stream->pool, sum->key.group, &group_size);
	bool is_pooled = pprof_types_find(writer->types, sum->key.schema)->is_pooled;

	sample->n_label = group_size + is_pooled;
	AUTO_FREE Pprof__Label *labels = memory_allocate(sample->n_label, sizeof(Pprof__Label));
	AUTO_FREE Pprof__Label **pointers = sample->label = memory_allocate(sample->n_label, sizeof(Pprof__Label *));

	for (size_t index = 0; index < group_size; index++) {
		labels[index] = (Pprof__Label)MESSAGE(label, .key = string_index(writer, group[index].name));
		labels[index].str = string_index(writer, group[index].value);
	}
	if (is_pooled) {
		labels[group_size] = (Pprof__Label)MESSAGE(label, .key = text_index(writer, PPROF_POOL_LABEL));
		labels[group_size].str = text_index(writer, writer->stream->schemas.items[sum->key.schema].name);
	}
	for (size_t index = 0; index < sample->n_label; index++)
		pointers[index] = &labels[index];
	EMIT_ONE(writer, sample, sample);
}

struct pprof_writer *pprof_writer_new(const struct stream *stream, const struct pprof_types *types, byte_vector *out)
{
	struct pprof_writer *writer = NEW(struct pprof_writer);

	*writer = (struct pprof_writer){out, stream, types,
					.values = memory_allocate(types->list.count, sizeof(int64_t))};
	if (deflateInit2(&writer->compressor, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY))
		memory_exhausted();
	text_index(writer, "");
	write_types(writer);
	return writer;
}

void pprof_writer_add(struct pprof_writer *writer, const struct sum *sums, size_t count)
{
	writer->stack.count = writer->location_ids.count = 0;
	frames_list_locations(&writer->stream->pool->frames, sums->key.stack, &writer->stack);
	frames_list_locations(&writer->stream->pool->frames, sums->key.root, &writer->stack);
	vector_for_each(location, &writer->stack)
		vector_push(&writer->location_ids, location_id(writer, *location));
	memset(writer->values, 0, writer->types->list.count * sizeof(*writer->values));
	for (size_t index = 0; index < count; index++)
		pprof_types_add_values(writer->types, &sums[index], writer->values);
	write_sample(writer, sums,
		     &(Pprof__Sample)MESSAGE(sample, .n_location_id = writer->location_ids.count,
					     .location_id = writer->location_ids.items,
					     .n_value = writer->types->list.count, .value = writer->values));
}

size_t pprof_writer_size(const struct pprof_writer *writer)
{
	return writer->compressor.total_in + writer->encoded.count;
}

void pprof_writer_close(struct pprof_writer *writer, const string_vector *comments, int64_t unix_ns)
{
	AUTO_VECTOR VECTOR(int64_t) indexes = {0};

	vector_for_each(comment, comments) {
		AUTO_FREE char *line = text_clean(bytes_of_string(*comment), TEXT_TERMINAL);

		vector_push(&indexes, text_index(writer, line));
	}
	emit(writer, (Pprof__Profile){.n_comment = indexes.count,
				      .comment = indexes.items,
				      .time_nanos = unix_ns,
				      .duration_nanos = writer->stream->duration_ns});
	compress_encoded(writer, Z_FINISH);
	deflateEnd(&writer->compressor);
	vector_free(&writer->encoded);
	intern_table_free(&writer->strings);
	vector_free(&writer->functions.ids);
	vector_free(&writer->locations.ids);
	vector_free(&writer->mappings.ids);
	vector_free(&writer->location_ids);
	vector_free(&writer->stack);
	free(writer->values);
	free(writer);
}

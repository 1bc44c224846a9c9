#include "convert/export/perf/perf_header.h"

#include "convert/export/perf/perf_tracepoints.h"

#include <fnmatch.h>
#include <limits.h>
#include <time.h>

/* That of Linux 4.1, which every perf since reads. */
enum { ATTRIBUTES_SIZE = PERF_ATTR_SIZE_VER4, PAGE_SIZE_STATED = 4096 };

/* Of ftrace's own buffer. perf insists on it, for the size of a long. */
static const char page_layout[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				  "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				  "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				  "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n";

bool perf_event_is_tracepoint(const struct schema *schema)
{
	return schema->is_tracepoint || schema->kernel_format || !schema->fields.count ||
	       strcmp(schema->fields.items[0].name, "period") != 0;
}

/* Other sampled events go by their names alone. */
static void append_attributes(byte_vector *out, const struct schema *schema, uint32_t id)
{
	bool is_tracepoint = perf_event_is_tracepoint(schema),
	     is_clock = !fnmatch("@(cpu|task)-clock*", schema->name, FNM_EXTMATCH);
	struct perf_event_attr attributes = {
		.type = is_tracepoint ? PERF_TYPE_TRACEPOINT
			: is_clock    ? PERF_TYPE_SOFTWARE
				      : PERF_TYPE_RAW,
		.size = ATTRIBUTES_SIZE,
		.config = is_tracepoint			     ? id
			  : is_clock && *schema->name == 't' ? PERF_COUNT_SW_TASK_CLOCK
							     : 0,
		.sample_period = schema->period ?: 1,
		.sample_type = PERF_EXPORT_IDENTITY | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
			       (is_tracepoint ? PERF_SAMPLE_RAW : 0),
		.read_format = PERF_FORMAT_ID,
		.mmap = id == 1,
		.mmap2 = id == 1,
		.comm = id == 1,
		.comm_exec = true,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};

	byte_vector_append(out, &attributes, ATTRIBUTES_SIZE);
}

static bool has_tracepoints(const struct stream *stream, const perf_events *events)
{
	vector_for_each(schema, events)
		if (perf_event_is_tracepoint(&stream->schemas.items[*schema]))
			return true;
	return false;
}

static uint64_t list_features(const struct stream *stream, const perf_events *events)
{
	return (uint64_t)has_tracepoints(stream, events) << PERF_FEATURE_TRACING_DATA | 1 << PERF_FEATURE_BUILD_IDS |
	       1 << PERF_FEATURE_HOST_NAME | 1 << PERF_FEATURE_RELEASE | 1 << PERF_FEATURE_PROCESSOR |
	       1 << PERF_FEATURE_EVENTS | (uint64_t)(stream->trace->start_unix_ns != 0) << PERF_FEATURE_CLOCK;
}

void perf_header_append(byte_vector *out, const struct stream *stream, const perf_events *events, uint64_t data_size)
{
	uint64_t entry_size = ATTRIBUTES_SIZE + 2 * sizeof(uint64_t),
		 entries = PERF_FILE_HEADER_SIZE + events->count * sizeof(uint64_t);

	text_append_raw(out, PERF_MAGIC);
	APPEND(out, uint64_t, PERF_FILE_HEADER_SIZE, entry_size, entries, events->count * entry_size,
	       entries + events->count * entry_size, data_size, 0, 0, list_features(stream, events), 0, 0, 0);
	for (uint32_t index = 0; index < events->count; index++)
		APPEND(out, uint64_t, index + 1);
	for (uint32_t index = 0; index < events->count; index++) {
		append_attributes(out, &stream->schemas.items[events->items[index]], index + 1);
		APPEND(out, uint64_t, PERF_FILE_HEADER_SIZE + index * sizeof(uint64_t), sizeof(uint64_t));
	}
}

static void append_string(byte_vector *out, const char *text)
{
	APPEND(out, uint32_t, ALIGN_8(strlen(text) + 1));
	append_padded(out, out->count, text);
}

static void append_named(byte_vector *out, const char *name, struct bytes content, bool is_counted)
{
	byte_vector_append(out, name, strlen(name) + 1);
	if (is_counted)
		APPEND(out, uint32_t, 1);
	APPEND(out, uint64_t, content.size);
	byte_vector_append(out, content.data, content.size);
}

/* A system may be listed once for each of its events. */
static void append_tracing_data(byte_vector *out, const struct stream *stream, const perf_events *events)
{
	uint32_t count = 0;

	vector_for_each(schema, events)
		count += perf_event_is_tracepoint(&stream->schemas.items[*schema]);
	text_append_raw(out, PERF_TRACING_MAGIC "0.6");
	APPEND(out, uint8_t, '\0', false, sizeof(uint64_t));
	APPEND(out, uint32_t, PAGE_SIZE_STATED);
	append_named(out, "header_page", bytes_of_string(page_layout), false);
	append_named(out, "header_event", (struct bytes){0}, false);
	APPEND(out, uint32_t, 0, count);
	for (uint32_t index = 0; index < events->count; index++) {
		const struct schema *schema = &stream->schemas.items[events->items[index]];
		AUTO_FREE char *system = perf_tracepoint_system(schema);
		AUTO_VECTOR byte_vector format = {0};

		if (!perf_event_is_tracepoint(schema))
			continue;
		perf_tracepoint_append_format(&format, schema, index + 1);
		append_named(out, system, vector_bytes(&format), true);
	}
	/* No kernel symbols, no printk formats and no saved names. */
	APPEND(out, uint32_t, 0, 0, 0, 0);
}

static void append_build_id(byte_vector *out, uint16_t mode, const char *hex, const char *path)
{
	struct {
		struct perf_event_header header;
		int32_t pid;
		uint8_t id[PERF_BUILD_ID_SIZE], size, reserved[3];
	} record = {{0, mode | PERF_MISC_HAS_BUILD_ID_SIZE, sizeof(record) + ALIGN_8(strlen(path) + 1)}, -1};

	if (!*hex)
		return;
	for (; record.size < PERF_BUILD_ID_SIZE && hex[2 * record.size] && hex[2 * record.size + 1]; record.size++)
		record.id[record.size] = cursor_hex(&(struct cursor){(const uint8_t *)hex + 2 * record.size, 2});
	byte_vector_append(out, &record, sizeof(record));
	append_padded(out, out->count, path);
}

char *perf_module_path(const struct stream *stream, uint32_t module)
{
	const struct module_key *key = &stream->pool->modules.items[module].key;
	const char *path = pool_string(stream->pool, key->path);
	byte_vector text = {0};

	for (uint32_t earlier = 1; *path == '/' && earlier < module; earlier++)
		text_append_raw(&text, stream->pool->modules.items[earlier].key.path == key->path ? "/." : "");
	text_append_raw(&text, key->kind == MODULE_GENERATED ? "//anon" : path);
	text.count = MIN(text.count, PATH_MAX - 1);
	return text_terminate(&text);
}

static void append_build_ids(byte_vector *out, const struct stream *stream)
{
	append_build_id(out, PERF_RECORD_MISC_KERNEL, pool_string(stream->pool, stream->pool->kernel.build_id),
			PERF_KERNEL_NAME);
	for (uint32_t id = 1; id < stream->pool->modules.count; id++) {
		const struct module *module = &stream->pool->modules.items[id];
		AUTO_FREE char *path =
			module->key.kind == MODULE_BINARY && module->build_id ? perf_module_path(stream, id) : NULL;

		if (path)
			append_build_id(out, PERF_RECORD_MISC_USER, pool_string(stream->pool, module->build_id), path);
	}
}

static void append_events(byte_vector *out, const struct stream *stream, const perf_events *events)
{
	APPEND(out, uint32_t, events->count, ATTRIBUTES_SIZE);
	for (uint32_t index = 0; index < events->count; index++) {
		append_attributes(out, &stream->schemas.items[events->items[index]], index + 1);
		APPEND(out, uint32_t, 1);
		append_string(out, stream->schemas.items[events->items[index]].name);
		APPEND(out, uint64_t, index + 1);
	}
}

static void append_feature(byte_vector *out, enum perf_feature feature, const struct stream *stream,
			   const perf_events *events, int64_t origin_ns)
{
	switch (feature) {
	case PERF_FEATURE_TRACING_DATA:
		append_tracing_data(out, stream, events);
		break;
	case PERF_FEATURE_BUILD_IDS:
		append_build_ids(out, stream);
		break;
	case PERF_FEATURE_HOST_NAME:
		append_string(out, pool_string(stream->pool, stream->trace->host_name));
		break;
	case PERF_FEATURE_RELEASE:
		append_string(out, stream->trace->kernel_release ?: "");
		break;
	case PERF_FEATURE_PROCESSOR:
		append_string(out, stream->trace->processor->elf_machine == processor_arm64.elf_machine ? "aarch64"
													: "x86_64");
		break;
	case PERF_FEATURE_EVENTS:
		append_events(out, stream, events);
		break;
	default:
		APPEND(out, uint32_t, 1, CLOCK_MONOTONIC);
		APPEND(out, uint64_t, stream->trace->start_unix_ns, origin_ns);
	}
}

void perf_features_append(byte_vector *out, const struct stream *stream, const perf_events *events, uint64_t offset,
			  int64_t origin_ns)
{
	uint64_t features = list_features(stream, events);
	AUTO_VECTOR byte_vector sections = {0};

	offset += __builtin_popcountll(features) * 2 * sizeof(uint64_t);
	for (; features; features &= features - 1) {
		size_t start = sections.count;

		append_feature(&sections, __builtin_ctzll(features), stream, events, origin_ns);
		APPEND(out, uint64_t, offset + start, sections.count - start);
	}
	byte_vector_append(out, sections.items, sections.count);
}

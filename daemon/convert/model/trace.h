/* All that is known of a source apart from its events, which only pass through. Every stage adds to it. */
#pragma once

#include "base/json.h"
#include "base/processor/processor.h"
#include "convert/model/frames.h"
#include "convert/model/schema.h"

enum module_kind { MODULE_BINARY, MODULE_GENERATED, MODULE_KERNEL };

/* The first members are ids of strings, and together tell one module from another. */
struct module_key {
	enum module_kind kind;
	uint32_t path;
	uint32_t attachment; /* the name under which the source has its content */
	uint32_t problem;    /* why it has none */
};

struct module {
	struct module_key key;
	uint32_t build_id;
	uint64_t frame_count, named_frame_count; /* over all selected records */
};

enum symbol_file_kind { SYMBOLS_KERNEL, SYMBOLS_KERNEL_NOTES, SYMBOLS_PERF_MAP, SYMBOLS_JITDUMP };

/* An attachment that names code which has no file of its own. */
struct symbol_file {
	enum symbol_file_kind kind;
	uint32_t attachment;
	int32_t pid;
	int64_t since_ns;
};

/* A thread with the names that it and its process had for a while. Names are ids of strings. */
struct task {
	uint32_t process_serial, thread_serial; /* unlike ids, these are never used twice */
	int32_t pid, tid;
	uint32_t process_name, thread_name, executable, command_line;
};

/* A file from outside the source that naming used, and that a bundle therefore carries. */
struct found_file {
	char *attachment;
	struct bytes content;
};

struct trace {
	json_t *description; /* what `tracectl info --json` prints */
	const struct processor *processor;
	int64_t start_unix_ns, clock_origin_ns, duration_ns;
	int64_t view_start_ns, view_end_ns; /* the part that was selected */

	struct intern_table strings; /* any bytes; 0 is the empty one */
	struct intern_table tasks, module_keys;
	VECTOR(struct schema) schemas;
	VECTOR(struct module) modules; /* 0 stands for none */
	VECTOR(struct symbol_file) symbol_files;
	VECTOR(struct found_file) found_files;
	struct frames frames;

	/* Files that come with the source. Their bytes outlast all stages. */
	struct error *(*read_attachment)(const struct trace *trace, const char *name, struct bytes *out);
	struct archive *archive; /* when the source is a session or a bundle */

	string_vector gaps;	/* every way in which records are missing; each output says them */
	string_vector warnings; /* for the user alone */
};

void trace_init(struct trace *trace);
uint32_t trace_add_module(struct trace *trace, struct module_key key);
/* A path's last part. */
const char *trace_module_name(const struct trace *trace, uint32_t module);
void trace_warn(struct trace *trace, const char *format, ...) __attribute__((format(printf, 2, 3)));
void trace_free(struct trace *trace);

static inline uint32_t trace_add_bytes(struct trace *trace, struct bytes text)
{
	return intern(&trace->strings, text.data, text.size);
}

static inline uint32_t trace_add_string(struct trace *trace, const char *text)
{
	return text ? intern(&trace->strings, text, strlen(text)) : 0;
}

static inline struct bytes trace_bytes(const struct trace *trace, uint32_t id)
{
	return trace->strings.keys.items[id];
}

static inline const char *trace_string(const struct trace *trace, uint32_t id)
{
	return intern_key(&trace->strings, id);
}

static inline const struct task *trace_task(const struct trace *trace, uint32_t id)
{
	return intern_key(&trace->tasks, id);
}

static inline struct bytes trace_function_name(const struct trace *trace, uint32_t function)
{
	return trace_bytes(trace, frames_function(&trace->frames, function)->name);
}

static inline uint32_t trace_add_label(struct trace *trace, const char *name)
{
	return frames_add_label(&trace->frames, trace_add_string(trace, name));
}

#include "convert/model/trace.h"

#include <fnmatch.h>

static struct error *read_no_attachment(const struct trace *trace, const char *name, struct bytes *out)
{
	return error_new("the source has no files");
}

void trace_init(struct trace *trace)
{
	*trace = (struct trace){.processor = &PROCESSOR_NATIVE, .read_attachment = read_no_attachment};
	trace_add_string(trace, "");
	trace_add_module(trace, (struct module_key){0});
	intern(&trace->groups, "", 0);
	frames_init(&trace->frames);
}

uint32_t trace_add_module(struct trace *trace, struct module_key key)
{
	uint32_t id = intern(&trace->module_keys, &key, sizeof(key));

	vector_slot(&trace->modules, id)->key = key;
	return id;
}

struct error *trace_read_symbol_file(const struct trace *trace, const struct symbol_file *file, struct bytes *out)
{
	const char *name = trace_string(trace, file->attachment);

	if (!file->is_outside)
		return trace->read_attachment(trace, name, out);
	*out = trace->outside->open(
		trace->outside->context,
		(struct file_query){file->kind == SYMBOLS_JITDUMP ? FILE_JITDUMP : FILE_PERF_MAP, name});
	return NULL;
}

const char *trace_module_name(const struct trace *trace, uint32_t module)
{
	return basename(trace_string(trace, trace->modules.items[module].key.path));
}

bool trace_is_in_c_library(const struct trace *trace, uint32_t location)
{
	const char *name = trace_module_name(trace, frames_location(&trace->frames, location)->module);

	return !fnmatch("libc[.-]*", name, 0) || !fnmatch("libpthread[.-]*", name, 0) ||
	       string_starts_with(name, "ld-musl");
}

static bool is_no_runtime_function(const char *name)
{
	static const char *const starts[] = {"std::",	 "core::",   "alloc::", "void std::", "bool std::",
					     "gthread_", "pthread_", "lll_",	"futex_",     "runtime."};

	name += strspn(name, "<_");
	for (size_t index = 0; index < ARRAY_LENGTH(starts); index++)
		if (string_starts_with(name, starts[index]))
			return false;
	return true;
}

static bool is_no_locking_function(const char *name)
{
	return fnmatch("*@(lock|futex|wait|wake|sleep|sema|park)*", name, FNM_EXTMATCH | FNM_CASEFOLD) != 0;
}

static struct frame_place find_frame(const struct trace *trace, uint32_t stack, bool (*is_wanted)(const char *name))
{
	for (size_t depth = 0; stack; stack = frames_stack(&trace->frames, stack)->parent) {
		uint32_t id = frames_stack(&trace->frames, stack)->location;
		const struct location *location = frames_location(&trace->frames, id);

		for (size_t line = 0; line < location->line_count; line++, depth++) {
			const char *name =
				(const char *)trace_function_name(trace, location->lines[line].function).data;

			if (location->module && !trace_is_in_c_library(trace, id) && strcmp(name, "_start") != 0 &&
			    is_wanted(name))
				return (struct frame_place){location, &location->lines[line], depth};
		}
	}
	return (struct frame_place){0};
}

/* Without debug information, the program's own code may have been inlined into its runtime's. */
struct frame_place trace_own_frame(const struct trace *trace, uint32_t stack)
{
	struct frame_place place = find_frame(trace, stack, is_no_runtime_function);
	const struct location *leaf = frames_location(&trace->frames, frames_stack(&trace->frames, stack)->location);

	if (!place.location)
		place = find_frame(trace, stack, is_no_locking_function);
	return place.location ? place : (struct frame_place){leaf, leaf->lines, 0};
}

uint32_t trace_add_group_text(struct trace *trace, uint32_t group)
{
	AUTO_VECTOR byte_vector text = {0};
	size_t count;
	const struct group_label *labels = trace_group(trace, group, &count);

	for (size_t index = 0; index < count; index++)
		text_append_format(&text, "%s%s=%s", index ? " " : "", trace_string(trace, labels[index].name),
				   trace_string(trace, labels[index].value));
	return trace_add_string(trace, text_terminate(&text));
}

void trace_warn(struct trace *trace, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGUMENTS(format);

	vector_for_each(earlier, &trace->warnings)
		if (!strcmp(*earlier, message))
			return;
	vector_push(&trace->warnings, TAKE(message));
}

void trace_free(struct trace *trace)
{
	vector_for_each(schema, &trace->schemas) {
		free(schema->name);
		free(schema->kernel_format);
		vector_for_each(field, &schema->fields)
			free(field->name);
		vector_free(&schema->fields);
		if (schema->free_decoder)
			schema->free_decoder(schema->decoder);
	}
	vector_for_each(file, &trace->found_files)
		free(file->attachment);
	json_decref(trace->description);
	intern_table_free(&trace->strings);
	intern_table_free(&trace->tasks);
	intern_table_free(&trace->groups);
	vector_free(&trace->marks);
	vector_free(&trace->sample_types.list);
	vector_free(&trace->recording.timeline.clocks);
	intern_table_free(&trace->module_keys);
	vector_free(&trace->schemas);
	vector_free(&trace->modules);
	vector_free(&trace->symbol_files);
	vector_free(&trace->found_files);
	frames_free(&trace->frames);
	string_vector_free(&trace->gaps);
	string_vector_free(&trace->warnings);
}

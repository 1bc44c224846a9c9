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

bool trace_is_runtime_function(const struct trace *trace, uint32_t function)
{
	return !fnmatch(
		"@(?(<|void |bool )@(std|core)::|__gthread_|*(_)pthread_|*(_)lll_|__futex_|futex_wait|runtime.)*",
		(const char *)trace_function_name(trace, function).data, FNM_EXTMATCH);
}

uint32_t trace_skip_runtime(const struct trace *trace, uint32_t stack)
{
	for (; stack; stack = frames_stack(&trace->frames, stack)->parent) {
		uint32_t id = frames_stack(&trace->frames, stack)->location;
		const struct location *location = frames_location(&trace->frames, id);

		if (!trace_is_in_c_library(trace, id) &&
		    !trace_is_runtime_function(trace, location->lines[location->line_count - 1].function))
			return location->module ? stack : 0;
	}
	return 0;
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
	intern_table_free(&trace->module_keys);
	vector_free(&trace->schemas);
	vector_free(&trace->modules);
	vector_free(&trace->symbol_files);
	vector_free(&trace->found_files);
	frames_free(&trace->frames);
	string_vector_free(&trace->gaps);
	string_vector_free(&trace->warnings);
}

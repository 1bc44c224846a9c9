#include "convert/model/trace.h"

#include <stdarg.h>
#include <stdio.h>

void trace_init(struct trace *trace)
{
	*trace = (struct trace){.processor = &PROCESSOR_NATIVE};
	trace_add_string(trace, "");
	trace_add_module(trace, (struct module_key){0});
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
		string_vector_free(&schema->field_names);
		if (schema->decoder)
			schema->free_decoder(schema->decoder);
	}
	vector_for_each(file, &trace->found_files)
		free(file->attachment);
	json_decref(trace->description);
	intern_table_free(&trace->strings);
	intern_table_free(&trace->tasks);
	intern_table_free(&trace->module_keys);
	vector_free(&trace->schemas);
	vector_free(&trace->modules);
	vector_free(&trace->symbol_files);
	vector_free(&trace->found_files);
	frames_free(&trace->frames);
	string_vector_free(&trace->gaps);
	string_vector_free(&trace->warnings);
}

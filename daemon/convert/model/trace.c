#include "convert/model/trace.h"

static struct error *read_no_attachment(void *context, const char *name, struct bytes *out)
{
	return error_new("the source has no files");
}

void trace_init(struct trace *trace)
{
	*trace = (struct trace){.processor = &PROCESSOR_NATIVE, .attachments = {read_no_attachment}};
}

bool trace_has_role(const struct trace *trace, enum event_role role)
{
	vector_for_each(schema, &trace->schemas)
		if (schema->role == role)
			return true;
	return false;
}

bool trace_has_wakers(const struct trace *trace)
{
	vector_for_each(schema, &trace->schemas)
		if (schema->has_wakers)
			return true;
	return false;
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
	vector_free(&trace->schemas);
	vector_free(&trace->marks);
	vector_free(&trace->sample_types.list);
	vector_free(&trace->symbol_files);
}

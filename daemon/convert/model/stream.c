#include "convert/model/stream.h"

void stream_init(struct stream *stream, const struct trace *trace, struct pool *pool)
{
	*stream = (struct stream){.trace = trace, .pool = pool};
	vector_for_each(schema, &trace->schemas) {
		struct schema copy = *schema;

		copy.fields.items = memory_copy(schema->fields.items, schema->fields.count * sizeof(struct field));
		copy.fields.capacity = copy.fields.count;
		vector_push(&stream->schemas, copy);
	}
}

void stream_free(struct stream *stream)
{
	vector_for_each(schema, &stream->schemas)
		vector_free(&schema->fields);
	vector_free(&stream->schemas);
}

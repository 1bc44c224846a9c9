/* Describes the events that flow through a chain of stages: their source's facts, their schemas, the time that they
 * cover, and the pool that their ids refer to. The stages that select fill it in while the chain is built and started,
 * and nothing changes it once events flow. */
#pragma once

#include "convert/model/trace.h"

struct stream {
	const struct trace *trace;
	struct pool *pool;
	/* Copies of the source's, with the same ids, which say what the view selects and hides. A table may add one. */
	schema_vector schemas;
	int64_t start_ns, duration_ns; /* of the selected time */
	const windows *windows;	       /* that time itself; NULL where nothing selects */
	bool is_growing;	       /* more events may come in a later reading, as with --follow */
	bool is_continued;	       /* an earlier reading has written its events already */
	/* What --weight adds up. Without that option, the name is NULL. */
	struct {
		const char *name;
		enum weight_kind kind;
		uint8_t decimals;
	} field_weight;
};

void stream_init(struct stream *stream, const struct trace *trace, struct pool *pool);
void stream_free(struct stream *stream);

static inline const struct schema *stream_schema(const struct stream *stream, const struct event *event)
{
	return &stream->schemas.items[event->schema];
}

/* Whether the view selects among a table's rows, and not among the events that they are made from. */
static inline bool stream_is_of_rows(const struct stream *stream)
{
	return stream->schemas.count && stream->schemas.items[stream->schemas.count - 1].role == ROLE_ROW;
}

/* Whether an output must be ready for the schema's records. */
static inline bool stream_expects(const struct stream *stream, const struct schema *schema)
{
	return schema->is_selected && (schema->record_count || stream->is_growing);
}

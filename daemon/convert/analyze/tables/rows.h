/* What the tables with a deriver share: how a row becomes an event, and the collectors of such events. Of a table's
 * columns, `start_ns` or `time_ns`, `duration_ns`, `clipped`, `cpu`, `pid`, `tid`, `comm` and `process` come from the
 * row itself, and each other is one of its values. */
#pragma once

#include "convert/analyze/tables/table_kind.h"

struct row {
	struct span span;
	int32_t cpu;
	uint32_t task;
	uint64_t order; /* among those of one start */
};

/* These collectors list the rows in order of time, or add them up by the view's groups. */
extern const struct table_kind row_list, row_sums;

/* Adds the rows' schema to the stream, and a stage that passes only the events that the table reads. */
void rows_append_gate(struct stage **chain, const struct table_stage *common, struct stream *stream);
/* Passes a row on. The values are those of the columns that are not the row's own, in their order. */
void rows_add(struct table_stage *rows, struct row row, const struct value *given, size_t count);
#define ROWS_ADD(rows, row, ...) \
	rows_add(rows, row, (const struct value[]){__VA_ARGS__}, ARRAY_LENGTH(((const struct value[]){__VA_ARGS__})))
/* For a row that is of no thread whose events have been seen. */
uint32_t rows_add_task(const struct table_stage *rows, int32_t pid, int32_t tid, uint32_t name);

/* Gives null where the event lacks that field. */
static inline struct value rows_read(const struct table_stage *rows, const struct event *event, const char *name)
{
	return schema_read_named(stream_schema(rows->stream, event), event, name);
}

static inline struct span span_between(int64_t start_ns, int64_t end_ns, enum span_state state)
{
	return (struct span){state, false, start_ns, end_ns > start_ns ? (uint64_t)end_ns - start_ns : 0};
}

static inline struct value value_of_text(const char *text)
{
	return text && *text ? (struct value){VALUE_TEXT, .bytes = bytes_of_string(text)} : (struct value){VALUE_NULL};
}

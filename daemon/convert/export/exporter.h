/* An exporter writes one output format. Each output of a job is a stage at the end of the chain, with the methods of
 * its format's exporter. They append to `pending`, and leave errors of writing to the caller. */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/stage.h"
#include "convert/model/stream.h"
#include "convert/model/table.h"
#include "options/formats.h"

/* An exporter's own structure starts with this. */
struct output {
	struct stage stage;
	const struct trace *trace;
	const struct view *view;
	const struct stream *stream;
	struct pool *pool;
	struct diagnostics *diagnostics;
	const struct table *table; /* or NULL */
	const char *name;
	FILE *file;
	byte_vector pending; /* on its way to the file */
	uint64_t size;	     /* of what has left `pending` */
	int error_code;
};

struct exporter {
	size_t size; /* of its own structure */
	struct stage_methods methods;
	struct stage_methods table_methods; /* for a format that can hold a table, which then replaces the events */
	bool is_profile;		    /* it needs stacks and roots */
	bool keeps_events_apart;	    /* so another event takes nothing from the others */
};

#define EXPORTER_DECLARATION(symbol, ...) extern const struct exporter symbol;
OUTPUT_FORMATS(EXPORTER_DECLARATION)
extern const struct exporter pyroscope_exporter, otlp_parts_exporter;

/* Whether it is an end of a call or a slice whose span is among the events: a call's enter has that. */
static inline bool output_has_span_of(const struct output *output, const struct event *event)
{
	const struct schema *schemas = output->stream->schemas.items, *schema = &schemas[event->schema];

	return (event->is_paired_exit || event->is_slice_mark) && schemas[schema->partner].is_selected;
}

static inline const char *output_mark_name(const struct output *output, const struct mark *mark)
{
	if (mark->kind == MARK_NAMED)
		return pool_string(output->pool, mark->name);
	return mark->kind == MARK_PAUSE ? "paused" : "resumed";
}

/* Writes what is pending. */
void output_flush(struct output *output);

/* To be called wherever a piece of the output is complete. */
static inline void output_flush_if_full(struct output *output)
{
	if (output->pending.count >= 1 << 16)
		output_flush(output);
}

/* An output format. */
#pragma once

#include "convert/model/table.h"

#include <stdio.h>

struct output {
	struct trace *trace;
	const json_t *view; /* the job's */
	const char *name;
	FILE *file;
	byte_vector pending; /* on its way to the file */
	uint64_t size;	     /* of what has left `pending` */
	int error_code;
	void *state; /* the exporter's: zeroes, of the size that it states */
};

struct exporter {
	const char *name;
	size_t state_size;
	bool is_profile;		      /* it needs stacks and roots */
	void (*start)(struct output *output); /* may be NULL */
	void (*add)(struct output *output, const struct event *event);
	struct error *(*finish)(struct output *output); /* may be NULL */
	void (*free)(void *state);			/* may be NULL */
	/* For the formats that can hold a table, which then takes the place of the events. */
	void (*write_table)(struct output *output, const struct table *table);
	bool keeps_events_apart; /* so another event takes nothing from the others */
};

extern const struct exporter pprof_exporter, speedscope_exporter, folded_exporter, bundle_exporter;
extern const struct exporter text_exporter, csv_exporter, jsonl_exporter, html_exporter, trace_event_exporter;
extern const struct exporter perf_exporter, pyroscope_exporter;

/* Whether it continues what an earlier reading of a growing source wrote. */
static inline bool output_is_continued(const struct output *output)
{
	return output->trace->bookmark && output->trace->bookmark->is_set;
}

/* Whether it is an end of a call or a slice whose span is among the events: a call's enter has that. */
static inline bool output_has_span_of(const struct output *output, const struct event *event)
{
	const struct schema *schemas = output->trace->schemas.items, *schema = &schemas[event->schema];

	return (event->is_paired_exit || event->is_slice_mark) && schemas[schema->partner].is_selected;
}

static inline const char *output_mark_name(const struct output *output, const struct mark *mark)
{
	if (mark->kind == MARK_NAMED)
		return trace_string(output->trace, mark->name);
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

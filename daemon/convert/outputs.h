/* The end of every chain: a stage that gives each event to all the job's outputs. An output whose reader has gone away
 * ends by itself, and the chain stops when none is left. */
#pragma once

#include "convert/analyze/select/selection.h"
#include "convert/job.h"
#include "convert/model/table.h"

/* Takes the place of a job's outputs, for a job that runs pipelines to get their results for itself. Its own structure
 * starts with this. Its methods are called as a stage's are, and any may be NULL. */
struct receiver {
	struct error *(*start)(void *self);
	struct error *(*add)(void *self, const struct event *event);
	struct error *(*finish)(void *self);
	/* These are set before it starts, and last until it has finished. */
	const struct stream *stream;
	struct diagnostics *diagnostics;
	const struct table *table;	   /* or NULL */
	const struct timelines *timelines; /* or NULL */
	struct stack_filter *filter;
};

struct purpose outputs_purpose(const struct job *job);
/* With a table, which the stages before must have filled by the end, the formats that can hold one write that in place
 * of the events. */
struct error *outputs_append(struct stage **chain, const struct job *job, const struct stream *stream,
			     struct diagnostics *diagnostics, const struct table *table);
/* Appends to one of the job's outputs outside any chain. */
struct error *outputs_write_directly(const struct job *job, const json_t *output, struct bytes content);

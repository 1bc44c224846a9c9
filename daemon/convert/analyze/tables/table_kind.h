/*
 * A table is made by one or two stages. Every table has a collector, which stands after the selection and fills the
 * result from the events that reach it. A table whose rows follow from several events, as a run on a CPU does from two
 * switches, also has a deriver before the selection. That sees all the events that it reads, and passes on each row as
 * an event of a schema of its own, so that the view selects and groups rows as it does any events.
 */
#pragma once

#include "convert/analyze/select/stack_filter.h"
#include "convert/analyze/why/timelines.h"
#include "convert/model/diagnostics.h"
#include "convert/model/host.h"
#include "convert/model/stage.h"
#include "convert/model/stream.h"
#include "convert/model/table.h"
#include "options/tables.h"

/* A collector's or a deriver's own structure starts with this. */
struct table_stage {
	struct stage stage;
	const struct table_kind *kind;
	const struct trace *trace;
	const struct view *view;
	const struct stream *stream;
	struct pool *pool;
	struct diagnostics *diagnostics;
	struct stack_filter *filter;
	const struct host *host;
	struct table *table;	     /* NULL in a deriver */
	struct timelines *timelines; /* for a kind that follows waits, in a source with wakers; else NULL */
	bool is_text;		     /* every output is for a terminal */
};

struct table_kind {
	const char *row;     /* says what a row is, in the list of a source's tables */
	const char *absence; /* tells a source without the table what it lacks */
	/* Whether a source with this schema has the table. NULL: any source has. */
	bool (*follows_from)(const struct trace *trace, const struct schema *schema);
	size_t size; /* of the stage's own structure */
	struct stage_methods methods;
	bool needs_stacks, is_weighed; /* see struct purpose for the second */
	bool needs_wake_kinds, follows_waits;
	bool filters_stacks;	/* by itself, since it needs all records and all their frames first */
	bool sums_field_weight; /* though it is not weighed, it has a column for --weight */

	/* With these, the methods are a deriver's, and rows.h has the rest. The last column has no name. */
	const struct column *columns;
	bool (*reads)(const struct trace *trace, const struct schema *schema); /* NULL: those that it follows from */
	enum { TIMED_BY_START, TIMED_BY_OVERLAP, TIMED_AND_CUT } timing;       /* how a row is in the selected time */
};

extern const struct table_kind tree_table, annotation_table;

#define TABLE_DECLARATION(kind, name, by) extern const struct table_kind kind;
TABLES(TABLE_DECLARATION)
extern const struct table_kind top_table, why_table, hist_table;

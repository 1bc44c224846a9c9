/* What a report holds. Each record is either a row, with its time and arguments, or part of the grids' sums; so rows
 * and a grid together cover all records. The rows are the longest calls and waits, and a sample of the rest in which
 * every event has the same room. */
#pragma once

#include "convert/export/report/grid.h"
#include "convert/model/aggregator.h"

struct report_row {
	double rank;	  /* in its heap: the lowest gives way first */
	uint64_t ordinal; /* among all records */
	int64_t start_ns;
	uint64_t duration_ns, count, weight;
	enum span_state span_state;
	uint32_t thread, schema, node;
	int32_t cpu;
	char *values; /* of the fields that are not hidden: JSON strings, each after a comma */
};

typedef VECTOR(struct report_row) report_rows;

/* A frame of the flame graph. Node 0 is the root, and a parent comes before its children. */
struct report_node {
	uint32_t parent, name; /* the name is in `names` */
	uint32_t is_label;     /* a process, a thread or a group */
};

struct report_content {
	const struct stream *stream;
	uint64_t added_count;
	report_rows longest, sampled; /* heaps, until report_content_finish() moves all rows to `sampled` */
	struct grid by_thread;	      /* without stacks, which leaves room for narrower buckets */
	struct grid by_stack;

	MAP(uint32_t) thread_tasks; /* the latest of each */
	struct intern_table nodes;
	struct intern_table names; /* each a pair: a string and a module */
	stack_sums stacks;
	id_vector stack_nodes; /* for each of the stacks */
};

void report_content_init(struct report_content *content, const struct stream *stream);
void report_content_add(struct report_content *content, const struct event *event);
/* Gives the rows in order of time. */
const report_rows *report_content_finish(struct report_content *content);
void report_content_free(struct report_content *content);

/* Traced bytes as a JSON string that shows control characters and cannot end a script element. */
void report_append_string(byte_vector *out, struct bytes text);

/* The rows of a report, which rows.js reads. Each event is one, and is written as it comes, until the page holds as
 * much as a browser can work with. After that only the longest calls and waits get a row. The other events are added
 * up in a grid, whose cells become rows without fields. */
#pragma once

#include "convert/export/exporter.h"
#include "convert/export/report/field_values.h"
#include "convert/export/report/grid.h"

struct report_row {
	int64_t start_ns;
	int64_t selection_time_ns; /* a range takes the row if it holds this moment */
	uint64_t duration_ns, count, weight;
	uint64_t slice_id, parent_slice_id;
	uint32_t flags, schema, task, node;
	int32_t cpu;
	id_vector values; /* of the fields that are not hidden */
};

struct report_rows {
	struct output *output;
	struct block_series series;
	struct field_values values;
	uint64_t count, value_count;
	struct intern_table tasks;
	json_t *task_list;
	/* Times and values are written as their differences from the row before, or that of the same event. */
	int64_t last_start_ns;
	VECTOR(id_vector) last_values;
	id_vector scratch_values;

	VECTOR(struct report_row) longest; /* a heap, with the shortest first */
	struct grid sums;
};

void report_rows_init(struct report_rows *rows, struct output *output);
void report_rows_add(struct report_rows *rows, const struct event *event, uint32_t node);
/* Writes the last blocks, and adds to the description what it takes to read them. */
void report_rows_finish(struct report_rows *rows, json_t *description);
void report_rows_free(struct report_rows *rows);

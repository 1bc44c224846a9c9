/* The system tables, whose rows are spans and states that follow from several events. Each sees all the events that it
 * reads, and the view's options then select among its rows, which are events of a schema of their own. */
#pragma once

#include "convert/analyze/report.h"
#include "convert/analyze/selection.h"

struct rows {
	struct trace *trace;
	const struct system_table *kind;
	struct selection *selection;
	struct table *table;
	uint32_t schema;
	VECTOR(struct operand) operands; /* for each column */
	VECTOR(struct row_place) places;
	void *state; /* the kind's: zeroes, of the size that it states */
};

struct system_table {
	const char *name, *row; /* the second says what a row is */
	const char *advice;	/* for a source without it */
	/* The last has no name. `start_ns` and `time_ns`, `duration_ns`, `clipped`, `cpu`, `pid`, `tid`, `comm` and
	 * `process` are the row's own, and each other is one of its values. */
	const struct column *columns;
	enum { TIMED_BY_START, TIMED_BY_OVERLAP, TIMED_AND_CUT } timing; /* how a row is in the selected time */
	size_t state_size;
	bool (*reads)(const struct trace *trace, const struct schema *schema);
	bool (*needs)(const struct trace *trace, const struct schema *schema); /* NULL: any that it reads */
	void (*take)(struct rows *rows, const struct event *event);
	void (*change)(struct rows *rows, const struct process_change *change); /* may be NULL */
	void (*finish)(struct rows *rows);					/* may be NULL */
	void (*free)(void *state);						/* may be NULL */
};

extern const struct system_table sched_table, cpu_frequency_table, cpu_usage_table, slices_table, counters_table,
	log_table, processes_table;

struct row {
	struct span span;
	int32_t cpu;
	uint32_t task;
	uint64_t order; /* among those of one start */
};

bool system_table_is_in(const struct system_table *kind, const struct trace *trace);
/* Adds the rows' schema, which must be there when the selection is opened. */
struct error *rows_open(struct rows *rows, const struct system_table *kind, struct trace *trace, struct table *table);
/* Selects the events that the table reads, unless the view names some. */
void rows_select(struct rows *rows, struct selection *selection, const json_t *view);
/* The values are those of the columns that are not the row's own, in their order. */
void rows_add(struct rows *rows, struct row row, const struct value *given, size_t count);
#define ROWS_ADD(rows, row, ...) \
	rows_add(rows, row, (const struct value[]){__VA_ARGS__}, ARRAY_LENGTH(((const struct value[]){__VA_ARGS__})))
void rows_finish(struct rows *rows);
void rows_free(struct rows *rows);

/* For a row that is of no thread whose events have been seen. */
uint32_t rows_add_task(const struct rows *rows, int32_t pid, int32_t tid, uint32_t name);
/* With or without its system, as in "sched_switch". */
bool schema_is_called(const struct schema *schema, const char *name);
/* Null where the event lacks that field. */
struct value rows_read(const struct rows *rows, const struct event *event, const char *name);

static inline struct span span_between(int64_t start_ns, int64_t end_ns, enum span_state state)
{
	return (struct span){state, false, start_ns, end_ns > start_ns ? (uint64_t)end_ns - start_ns : 0};
}

static inline struct value value_if(bool is_known, enum value_kind kind, uint64_t number)
{
	return (struct value){is_known ? kind : VALUE_NULL, number};
}

static inline struct value value_of_text(const char *text)
{
	return text && *text ? (struct value){VALUE_TEXT, .bytes = bytes_of_string(text)} : (struct value){VALUE_NULL};
}

/* The result of `top`, `table` or `diff`: columns, and cells row by row. It is made whole before an output writes it.
 * A table that lists runs, slices or the like has a row for every few events, and so keeps its rows outside `cells`.
 * All zeroes is an empty one. */
#pragma once

#include "convert/model/aggregator.h"
#include "convert/model/pool.h"
#include "options/view.h"

enum column_kind {
	COLUMN_TEXT,
	COLUMN_JSON,
	COLUMN_STACK,
	COLUMN_ID,
	COLUMN_EXACT, /* a number that a terminal shows whole too */
	COLUMN_TIME,  /* from the source's start */
	COLUMN_COUNT,
	COLUMN_NS,
	COLUMN_BYTES,
	COLUMN_PERCENT,
};

/* How many rows a terminal shows, unless the view has a limit. */
enum { TABLE_TEXT_ROWS = 30 };

struct column {
	const char *name; /* borrowed */
	enum column_kind kind;
	bool is_signed; /* it is a change */
	bool is_detail; /* a terminal does without it */
};

struct cell {
	union {
		double number;
		uint64_t bits;
		const uint8_t *text;
	};
	uint32_t id; /* of a string or a stack; or the size of a borrowed text */
	bool is_null, has_borrowed_text;
	uint8_t kind; /* of the value that it holds in `bits` or as a string, if it was added as one */
};

/* Gets a row's cells, which last for the call. */
typedef struct error *table_row_receiver(void *context, const struct cell *cells);

/* Rows that are kept elsewhere, such as in a temporary file. */
struct stored_rows {
	struct error *(*for_each)(void *owner, table_row_receiver *receive, void *context);
	void *owner; /* NULL in a table that has its rows in `cells` */
	size_t count;
};

struct table {
	VECTOR(struct column) columns;
	VECTOR(struct cell) cells; /* row by row */
	struct stored_rows stored;
	byte_vector text;	    /* if there is any, a terminal shows this in place of the rows */
	struct table *for_terminal; /* if there is one, a terminal shows this table instead. It is owned */
	char *note;		    /* for a terminal, below the rows, unless the view has a limit; or NULL */
	bool is_pruned;		    /* its maker has applied the view's limit */
};

static inline void table_add_number(struct table *table, double number)
{
	vector_push(&table->cells, {{number}});
}

static inline void table_add_number_if(struct table *table, bool is_known, uint64_t number)
{
	vector_push(&table->cells, {{(double)number}, .is_null = !is_known});
}

/* A string or a stack; 0 is null. */
static inline void table_add_id(struct table *table, uint32_t id)
{
	vector_push(&table->cells, {.id = id, .is_null = !id});
}

/* A pid or a tid. */
static inline void table_add_task_id(struct table *table, int32_t id)
{
	vector_push(&table->cells, {{id}, .is_null = id < 0});
}

/* A sum of weights, which stays exact where a double would not hold it. */
void table_add_sum(struct table *table, uint64_t sum, uint8_t decimals);
/* A cell that a terminal leaves empty. */
static inline void table_add_blank(struct table *table)
{
	vector_push(&table->cells, {.kind = VALUE_TEXT});
}

void table_add_value(struct table *table, struct pool *pool, struct value value);

/* Null unless it was added as a value. */
static inline struct value cell_value(const struct pool *pool, struct cell cell)
{
	if (cell.has_borrowed_text)
		return (struct value){cell.kind, .bytes = {cell.text, cell.id}};
	return (struct value){cell.kind, cell.bits, pool_bytes(pool, cell.kind ? cell.id : 0)};
}

void table_add_columns(struct table *table, const struct column *columns, size_t count);
#define TABLE_ADD_COLUMNS(table, ...)                                  \
	table_add_columns(table, (const struct column[]){__VA_ARGS__}, \
			  ARRAY_LENGTH(((const struct column[]){__VA_ARGS__})))

/* These add a column for each field of --group-by, and a row's cells in those columns. */
void table_add_group_columns(struct table *table, const struct view *view);
void table_add_group(struct table *table, struct pool *pool, const struct view *view, uint32_t group);
/* Adds the median, the 99th percentile and the maximum, by nearest rank; or nulls. Sorts the durations. */
void table_add_percentiles(struct table *table, duration_vector *durations);
enum column_kind column_kind_of(enum weight_kind weight);

size_t table_row_count(const struct table *table);
/* The view's limit, where 0 is none. Without one, text has the first few rows. */
size_t table_row_limit(const struct view *view, bool is_text);
size_t table_shown_rows(const struct table *table, const struct view *view, bool is_text);
/* Gives the first `count` rows, which must be no more than a view shows. It may be called again. */
struct error *table_for_each_row(const struct table *table, size_t count, table_row_receiver *receive, void *context);
void cell_append_number(byte_vector *out, struct cell cell);
void table_free(struct table *table);

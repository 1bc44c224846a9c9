/* Adds rows to one table. It gives SQLite many with each statement, which takes half the time. */
#pragma once

#include "convert/model/schema.h"
#include "convert/sql/catalog.h"

struct pending_value {
	int type; /* SQLITE_INTEGER, and so on */
	union {
		int64_t integer;
		double real;
		size_t text_end; /* it starts where the text before it ends */
	};
};

/* All zeroes is a closed one. */
struct inserter {
	struct database *database;
	const struct sql_table *table;
	size_t column_count;
	VECTOR(struct pending_value) pending;
	byte_vector texts;	 /* of the pending values */
	sqlite3_stmt *statement; /* for a full batch, once there has been one */
};

/* A row has a value for each of the table's columns that is read, and there must be such a column. */
void inserter_open(struct inserter *inserter, struct database *database, const struct sql_table *table);
/* These add the next value of the row. */
void inserter_add(struct inserter *inserter, struct value value);
void inserter_add_real(struct inserter *inserter, double real);
struct error *inserter_end_row(struct inserter *inserter);
/* Writes the rows that are still pending. */
struct error *inserter_flush(struct inserter *inserter);
void inserter_close(struct inserter *inserter);

struct error *inserter_add_row(struct inserter *inserter, const struct value *values);
#define INSERTER_ADD_ROW(inserter, ...) inserter_add_row(inserter, (const struct value[]){__VA_ARGS__})

/* Null for an empty text. */
static inline struct value value_of_string(const char *text)
{
	return text && *text ? (struct value){VALUE_TEXT, .bytes = bytes_of_string(text)} : (struct value){VALUE_NULL};
}

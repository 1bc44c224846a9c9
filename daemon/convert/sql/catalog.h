/* The tables that SQL has for a source, with their names and columns. docs/reference/sql.md gives the rules for the
 * names. */
#pragma once

#include "base/intern.h"
#include "convert/sql/database.h"

/* The type that a column of pointers is declared with. To SQLite, the second word means that it converts no value. */
#define HEX_COLUMN_TYPE "HEX BLOB"

enum sql_type {
	SQL_ANY,
	SQL_INTEGER,
	SQL_TEXT,
	SQL_UNSIGNED, /* it may hold big integers */
	SQL_HEX,      /* the same, and is shown as a pointer is */
};

/* What a column of an event's table holds. */
enum event_part {
	PART_TIME,
	PART_CPU,
	PART_PID,
	PART_TID,
	PART_COMM,
	PART_PROCESS,
	PART_DURATION,
	PART_CLIPPED,
	PART_WEIGHT,
	PART_STACK,
	PART_WAKER_STACK,
	PART_FIELD,
	PART_MEANING,
};

struct sql_column {
	char *name;
	enum sql_type type;
	bool is_read; /* the others are left null */
	/* In an event's table. */
	enum event_part part;
	char *field;	    /* for the last two parts */
	uint32_t namesakes; /* the number of earlier fields of the event that have that name too */
};

enum sql_table_kind { SQL_EVENTS, SQL_ROWS, SQL_STACKS, SQL_FRAMES, SQL_SOURCE_INFO, SQL_TABLES };

struct sql_table {
	enum sql_table_kind kind;
	char *name;
	char *alias;  /* a second name that needs no quotes; or NULL */
	char *origin; /* the event's full name, or the name that `tracectl table` takes; or NULL */
	/* A table of rows gets its columns only when it is filled. */
	VECTOR(struct sql_column) columns;
	struct intern_table column_names; /* in lower case */
	uint64_t record_count;		  /* of its event, before the view selects */
	bool is_derived;		  /* its event must be asked for */
	bool is_present;		  /* the source has it, and the view does not leave it out */
	bool is_wanted, is_created;
};

/* All zeroes is an empty one. */
struct catalog {
	VECTOR(struct sql_table) tables;
	struct intern_table names; /* in lower case */
};

/* SQLite ignores the case of names. Gives a new string: the name, or if that is taken, the name with _2, _3 or so on.
 */
char *names_claim(struct intern_table *taken, const char *name);
bool names_include(const struct intern_table *taken, const char *name);

/* Adds the tables whose names are the same for every source. Those of rows are not yet present. */
void catalog_init(struct catalog *catalog);
/* Gives an alias to each table whose name has signs in it, if that is free. */
void catalog_add_aliases(struct catalog *catalog);
/* The first of a kind, or with an origin the one that has it; or NULL. */
struct sql_table *catalog_find(const struct catalog *catalog, enum sql_table_kind kind, const char *origin);
/* For messages: the names of the tables that have rows. */
char *catalog_list(const struct catalog *catalog);
void catalog_free(struct catalog *catalog);

void sql_table_add_column(struct sql_table *table, const char *name, enum sql_type type);
/* Marks it and all its columns. */
void sql_table_want_whole(struct sql_table *table);
/* The statement CREATE TABLE. */
char *sql_table_declare(const struct sql_table *table, bool is_exported);
/* Creates it, and its alias as a view, unless that has been done. */
struct error *sql_table_create(struct sql_table *table, const struct database *database);
char *sql_table_list_columns(const struct sql_table *table);

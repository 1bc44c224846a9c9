/* A connection to SQLite that needs no file by name, and so works in the sandbox. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sqlite3.h>

struct database {
	sqlite3 *connection;
	/* Other programs will read it. It then uses nothing that only our connections have. */
	bool is_exported;
	bool has_refused; /* something that a query asked for; see statement.h */
};

/* Must come before any other use of SQLite, and may be repeated. */
void database_start_library(void);
/* With a file system from database_file.h it is that file, and with NULL it is in memory. Even after a failure, the
 * database is to be closed. */
struct error *database_open(struct database *database, const char *file_system);
void database_close(struct database *database);
/* Turns a result of SQLite's into NULL or an error with its message. */
struct error *database_check(const struct database *database, int result);
struct error *database_execute(const struct database *database, const char *statements);

static inline void statement_free(sqlite3_stmt **statement)
{
	sqlite3_finalize(TAKE(*statement));
}

#define AUTO_STATEMENT CLEANUP(statement_free)

/* Appends a table's or a column's name in quotes, so that it can be any text. */
void sql_append_name(byte_vector *out, const char *name);

#include "convert/sql/database.h"

#include "convert/sql/big_integers.h"

struct error *database_check(const struct database *database, int result)
{
	if (result == SQLITE_NOMEM)
		memory_exhausted();
	if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
		return NULL;
	return error_new("%s", sqlite3_errmsg(database->connection));
}

struct error *database_execute(const struct database *database, const char *statements)
{
	return database_check(database, sqlite3_exec(database->connection, statements, NULL, NULL, NULL));
}

void database_start_library(void)
{
	/* Locks and statistics would slow every allocation. Once SQLite is in use, these calls do nothing. */
	sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
}

struct error *database_open(struct database *database, const char *file_system)
{
	database_start_library();
	database->is_exported = file_system;
	TRY(database_check(database, sqlite3_open_v2(file_system ?: ":memory:", &database->connection,
						     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, file_system)));
	TRY(database_check(database, big_integers_register(database->connection)));
	/* The sandbox allows no journal or temporary file, and a database that is not finished is thrown away. */
	return database_execute(database, "PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY; "
					  "PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF");
}

void database_close(struct database *database)
{
	sqlite3_close(TAKE(database->connection));
}

void sql_append_name(byte_vector *out, const char *name)
{
	vector_push(out, '"');
	for (; *name; name++)
		byte_vector_append(out, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
	vector_push(out, '"');
}

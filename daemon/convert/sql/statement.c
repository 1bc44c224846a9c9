#include "convert/sql/statement.h"

#define READING_ONLY "a query can only read the source's tables; 'tracectl convert -o FILE.sqlite' writes a database"

static int authorize(void *context, int action, const char *first, const char *second, const char *schema,
		     const char *view)
{
	AUTO_FREE char *name = string_lower(string_copy((action == SQLITE_FUNCTION ? second : first) ?: ""));
	bool *has_refused = context, is_allowed = true;

	/* SQLite counts all of these as statements that only read. */
	if (action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
	    action == SQLITE_SAVEPOINT)
		is_allowed = false;
	else if (action == SQLITE_PRAGMA)
		is_allowed = STRING_IS_ONE_OF(name, "table_info", "table_xinfo", "table_list", "function_list");
	else if (action == SQLITE_FUNCTION)
		is_allowed = !STRING_IS_ONE_OF(name, "load_extension", "fts3_tokenizer");
	*has_refused |= !is_allowed;
	return is_allowed ? SQLITE_OK : SQLITE_DENY;
}

struct error *statement_prepare(struct database *database, const char *query, sqlite3_stmt **out)
{
	sqlite3 *connection = database->connection;
	AUTO_STATEMENT sqlite3_stmt *second = NULL;
	const char *rest = NULL;

	sqlite3_set_authorizer(connection, authorize, &database->has_refused);
	struct error *error = database_check(database, sqlite3_prepare_v2(connection, query, -1, out, &rest));

	if (error) {
		error->kind = ERROR_USAGE;
		return database->has_refused || strstr(error->message, "may not be modified")
			       ? error_advise(error, READING_ONLY)
			       : error;
	}
	if (!*out)
		return error_usage("the query is empty; try 'SELECT * FROM tables'");
	if (!sqlite3_stmt_readonly(*out) || !sqlite3_column_count(*out))
		return error_usage(READING_ONLY);
	if (sqlite3_prepare_v2(connection, rest, -1, &second, NULL) != SQLITE_OK || second)
		return error_usage("a query is one statement; WITH gives names to its steps");
	if (sqlite3_bind_parameter_count(*out))
		return error_usage("the query has a parameter, %s, which nothing sets; a name with a colon in it needs "
				   "double quotes",
				   sqlite3_bind_parameter_name(*out, 1) ?: "?");
	return NULL;
}

#include "convert/sql/planner.h"

#include "base/spelling.h"
#include "convert/sql/statement.h"

/* SQLite has one bit for each of the first columns, and the last bit for all others. */
enum { LAST_COLUMN_BIT = 63 };

struct planner {
	struct loader *loader;
	struct error *error; /* from loading a table */
};

struct stand_in {
	struct planner *planner;
	struct sql_table *table;
};

struct virtual_table {
	sqlite3_vtab base;
	struct sql_table *table;
};

static int connect_table(sqlite3 *connection, void *context, int count, const char *const *arguments,
			 sqlite3_vtab **out, char **message)
{
	const struct stand_in *stand_in = context;
	struct planner *planner = stand_in->planner;
	struct sql_table *table = stand_in->table;

	if (table->kind == SQL_ROWS && !planner->error)
		planner->error = loader_load_rows(planner->loader, table);
	if (planner->error)
		return SQLITE_ERROR;
	AUTO_FREE char *declaration = sql_table_declare(table, false);
	int result = sqlite3_declare_vtab(connection, declaration);

	if (result != SQLITE_OK)
		return result;
	struct virtual_table *virtual = NEW(struct virtual_table);

	virtual->table = table;
	table->is_wanted = true;
	*out = &virtual->base;
	return SQLITE_OK;
}

static int note_columns(sqlite3_vtab *base, sqlite3_index_info *request)
{
	struct sql_table *table = ((struct virtual_table *)base)->table;

	for (size_t index = 0; index < table->columns.count; index++)
		table->columns.items[index].is_read |= request->colUsed >> MIN(index, LAST_COLUMN_BIT) & 1;
	return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base)
{
	free(base);
	return SQLITE_OK;
}

/* Without xCreate, a module is a table of its own name. Nothing is run, so it needs no cursors. */
static const sqlite3_module module = {
	.xConnect = connect_table, .xBestIndex = note_columns, .xDisconnect = disconnect_table};

static struct error *add_stand_in(struct database *database, const char *name, struct stand_in *stand_in)
{
	return name ? database_check(database, sqlite3_create_module(database->connection, name, &module, stand_in))
		    : NULL;
}

static struct error *suggest_table(const struct catalog *catalog, struct error *error)
{
	static const char complaint[] = "no such table: ";

	if (!string_starts_with(error->message, complaint))
		return error;
	struct spelling spelling = {.typed = error->message + strlen(complaint)};

	vector_for_each(table, &catalog->tables)
		if (table->is_present)
			spelling_consider(&spelling, table->alias ?: table->name);
	return spelling.best ? error_advise(error, "did you mean '%s'?", spelling.best) : error;
}

static struct error *advise(const struct catalog *catalog, struct error *error)
{
	AUTO_FREE char *tables = catalog_list(catalog);
	bool lacks_column = strstr(error->message, "column");

	error = suggest_table(catalog, error);
	vector_for_each(table, &catalog->tables) {
		if (!lacks_column || !table->is_wanted)
			continue;
		AUTO_FREE char *columns = sql_table_list_columns(table);

		error = error_advise(error, "%s has %s", table->alias ?: table->name, columns);
	}
	return error_advise(error, "the tables are %s", tables);
}

struct error *planner_mark(struct loader *loader, const char *query)
{
	const struct catalog *catalog = &loader->catalog;
	AUTO_FREE struct stand_in *stand_ins = memory_allocate(catalog->tables.count, sizeof(*stand_ins));
	CLEANUP(database_close) struct database database = {0};
	AUTO_STATEMENT sqlite3_stmt *statement = NULL;
	struct planner planner = {.loader = loader};

	TRY(database_open(&database, NULL));
	vector_for_each(table, &catalog->tables) {
		struct stand_in *stand_in = &stand_ins[table - catalog->tables.items];

		/* A table of rows that the source lacks says by itself what it needs. */
		if (!table->is_present && table->kind != SQL_ROWS)
			continue;
		*stand_in = (struct stand_in){.planner = &planner, .table = table};
		TRY(add_stand_in(&database, table->name, stand_in));
		TRY(add_stand_in(&database, table->alias, stand_in));
	}
	struct error *error = statement_prepare(&database, query, &statement);

	error = error_first(planner.error, error);
	return error ? advise(catalog, error) : NULL;
}

#include "convert/sql/catalog.h"

#include "convert/sql/big_integers.h"
#include "options/tables.h"

#include <ctype.h>

enum { LISTED_TABLES_MAX = 100, FIXED_COLUMNS_MAX = 9 };

#define TABLE_NAME(kind, name, ...) name,

static const char *const row_tables[] = {TABLES(TABLE_NAME)};

static const struct fixed_table {
	const char *name;
	enum sql_table_kind kind;
	struct fixed_column {
		const char *name;
		enum sql_type type;
	} columns[FIXED_COLUMNS_MAX + 1];
} fixed_tables[] = {
	{"stacks",
	 SQL_STACKS,
	 {{"stack", SQL_INTEGER}, {"frames", SQL_INTEGER}, {"leaf", SQL_TEXT}, {"folded", SQL_TEXT}}},
	{"frames",
	 SQL_FRAMES,
	 {{"stack", SQL_INTEGER},
	  {"depth", SQL_INTEGER},
	  {"function", SQL_TEXT},
	  {"module", SQL_TEXT},
	  {"file_offset", SQL_HEX},
	  {"source_file", SQL_TEXT},
	  {"line", SQL_INTEGER},
	  {"inlined", SQL_INTEGER},
	  {"kernel", SQL_INTEGER}}},
	{"source_info", SQL_SOURCE_INFO, {{"key", SQL_TEXT}, {"value", SQL_ANY}}},
	{"tables", SQL_TABLES, {{"name", SQL_TEXT}, {"event", SQL_TEXT}, {"columns", SQL_TEXT}}},
};

bool names_include(const struct intern_table *taken, const char *name)
{
	AUTO_FREE char *lower = string_lower(string_copy(name));

	return intern_find(taken, lower, strlen(lower)) != INTERN_MISSING;
}

char *names_claim(struct intern_table *taken, const char *name)
{
	char *claimed = string_copy(name);

	for (unsigned number = 2; names_include(taken, claimed); number++) {
		free(claimed);
		claimed = string_format("%s_%u", name, number);
	}
	AUTO_FREE char *lower = string_lower(string_copy(claimed));

	intern(taken, lower, strlen(lower));
	return claimed;
}

void catalog_add_aliases(struct catalog *catalog)
{
	vector_for_each(table, &catalog->tables) {
		AUTO_FREE char *alias = string_copy(table->name);

		for (char *letter = alias; *letter; letter++)
			if (isascii(*letter) && !isalnum((unsigned char)*letter))
				*letter = '_';
		/* SQLite keeps the names that start so for itself. */
		if (!table->alias && !names_include(&catalog->names, alias) && strncasecmp(alias, "sqlite_", 7) != 0)
			table->alias = names_claim(&catalog->names, alias);
	}
}

void catalog_init(struct catalog *catalog)
{
	for (size_t index = 0; index < ARRAY_LENGTH(row_tables); index++)
		vector_push(&catalog->tables, {.kind = SQL_ROWS,
					       .name = names_claim(&catalog->names, row_tables[index]),
					       .origin = string_copy(row_tables[index])});
	for (const struct fixed_table *fixed = fixed_tables; fixed < fixed_tables + ARRAY_LENGTH(fixed_tables);
	     fixed++) {
		struct sql_table table = {
			.kind = fixed->kind, .name = names_claim(&catalog->names, fixed->name), .is_present = true};

		for (const struct fixed_column *column = fixed->columns; column->name; column++)
			sql_table_add_column(&table, column->name, column->type);
		vector_push(&catalog->tables, table);
	}
	catalog_add_aliases(catalog);
}

struct sql_table *catalog_find(const struct catalog *catalog, enum sql_table_kind kind, const char *origin)
{
	vector_for_each(table, &catalog->tables)
		if (table->kind == kind && (!origin || !strcmp(table->origin, origin)))
			return table;
	return NULL;
}

char *catalog_list(const struct catalog *catalog)
{
	byte_vector list = {0};
	size_t event_count = 0, left_out = 0;

	vector_for_each(table, &catalog->tables) {
		if (table->kind != SQL_EVENTS || !table->is_present)
			continue;
		if (table->record_count && event_count++ < LISTED_TABLES_MAX)
			text_append_format(&list, "%s, ", table->alias ?: table->name);
		else
			left_out++;
	}
	vector_for_each(table, &catalog->tables)
		if (table->kind != SQL_EVENTS && table->is_present)
			text_append_format(&list, "%s, ", table->alias ?: table->name);
	list.count -= strlen(", ");
	if (left_out)
		text_append_format(&list, ", and %zu more that 'SELECT * FROM tables' lists", left_out);
	return text_terminate(&list);
}

void catalog_free(struct catalog *catalog)
{
	vector_for_each(table, &catalog->tables) {
		vector_for_each(column, &table->columns) {
			free(column->name);
			free(column->field);
		}
		vector_free(&table->columns);
		intern_table_free(&table->column_names);
		free(table->name);
		free(table->alias);
		free(table->origin);
	}
	vector_free(&catalog->tables);
	intern_table_free(&catalog->names);
}

void sql_table_add_column(struct sql_table *table, const char *name, enum sql_type type)
{
	vector_push(&table->columns, {.name = names_claim(&table->column_names, name), .type = type});
}

void sql_table_want_whole(struct sql_table *table)
{
	table->is_wanted = true;
	vector_for_each(column, &table->columns)
		column->is_read = true;
}

/* A column that may hold big integers has no type of SQLite's, since INTEGER would round them. */
static const char *declare_type(enum sql_type type, bool is_exported)
{
	switch (type) {
	case SQL_INTEGER:
		return " INTEGER";
	case SQL_TEXT:
		return " TEXT";
	case SQL_UNSIGNED:
		return is_exported ? "" : " COLLATE " BIG_INTEGER_COLLATION;
	case SQL_HEX:
		return is_exported ? "" : " " HEX_COLUMN_TYPE " COLLATE " BIG_INTEGER_COLLATION;
	default:
		return "";
	}
}

char *sql_table_declare(const struct sql_table *table, bool is_exported)
{
	byte_vector text = {0};

	text_append_raw(&text, "CREATE TABLE ");
	sql_append_name(&text, table->name);
	vector_for_each(column, &table->columns) {
		text_append_raw(&text, column == table->columns.items ? " (" : ", ");
		sql_append_name(&text, column->name);
		text_append_raw(&text, declare_type(column->type, is_exported));
	}
	vector_push(&text, ')');
	return text_terminate(&text);
}

struct error *sql_table_create(struct sql_table *table, const struct database *database)
{
	AUTO_VECTOR byte_vector view = {0};

	if (table->is_created)
		return NULL;
	table->is_created = true;
	AUTO_FREE char *declaration = sql_table_declare(table, database->is_exported);

	TRY(database_execute(database, declaration));
	if (!table->alias)
		return NULL;
	text_append_raw(&view, "CREATE VIEW ");
	sql_append_name(&view, table->alias);
	text_append_raw(&view, " AS SELECT * FROM ");
	sql_append_name(&view, table->name);
	return database_execute(database, text_terminate(&view));
}

char *sql_table_list_columns(const struct sql_table *table)
{
	byte_vector list = {0};

	vector_for_each(column, &table->columns)
		text_append_format(&list, "%s%s", list.count ? ", " : "", column->name);
	return text_terminate(&list);
}

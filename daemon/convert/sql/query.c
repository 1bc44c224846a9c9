#include "convert/sql/query.h"

#include "convert/model/number.h"
#include "convert/sql/big_integers.h"
#include "convert/sql/planner.h"
#include "convert/sql/statement.h"

/* The rows, and what the outputs need around them. */
struct result {
	struct trace trace;
	struct pool pool;
	struct diagnostics diagnostics;
	struct stream stream;
	struct table table;
	struct stage *outputs;
	byte_vector digits;
};

/* JSON cannot have two members of one name, as "SELECT a.pid, b.pid" would give. */
static void add_columns(struct result *result, sqlite3_stmt *statement)
{
	CLEANUP(intern_table_free) struct intern_table taken = {0};

	for (int index = 0; index < sqlite3_column_count(statement); index++) {
		AUTO_FREE char *name = names_claim(&taken, sqlite3_column_name(statement, index) ?: "");

		TABLE_ADD_COLUMNS(&result->table,
				  {pool_string(&result->pool, pool_add_string(&result->pool, name)), COLUMN_EXACT});
	}
}

/* Text that only looks like a number, such as "007", stays text. */
static bool is_big_integer(struct bytes text, struct number *out)
{
	if (text.size < strlen("9223372036854775808") || text.data[text.data[0] == '-'] == '0')
		return false;
	*out = number_parse(text);
	return out->kind == NUMBER_INTEGER && (out->integer < INT64_MIN || out->integer > INT64_MAX);
}

static struct value read_value(struct result *result, sqlite3_stmt *statement, int index)
{
	int type = sqlite3_column_type(statement, index);
	struct number number = {NUMBER_NONE};

	if (type == SQLITE_INTEGER) {
		number = (struct number){NUMBER_INTEGER, sqlite3_column_int64(statement, index)};
	} else if (type == SQLITE_FLOAT) {
		number = (struct number){NUMBER_REAL, .real = sqlite3_column_double(statement, index)};
	} else if (type != SQLITE_NULL) {
		const uint8_t *data = sqlite3_column_blob(statement, index);
		struct bytes text = {data ?: (const uint8_t *)"", sqlite3_column_bytes(statement, index)};

		if (type == SQLITE_BLOB || !is_big_integer(text, &number)) {
			result->table.columns.items[index].kind = COLUMN_TEXT;
			return (struct value){VALUE_TEXT, .bytes = text};
		}
	}
	struct value value = number_to_value(number, &result->digits);

	if (value.kind == VALUE_UNSIGNED && !strcmp(sqlite3_column_decltype(statement, index) ?: "", HEX_COLUMN_TYPE))
		value.kind = VALUE_HEX;
	return value;
}

static struct error *collect_rows(struct result *result, struct database *database, const struct view *view)
{
	AUTO_STATEMENT sqlite3_stmt *statement = NULL;

	TRY(statement_prepare(database, view->query, &statement));
	add_columns(result, statement);
	for (int64_t count = 0; view->limit <= 0 || count < view->limit; count++) {
		int outcome = sqlite3_step(statement);

		if (outcome != SQLITE_ROW)
			return database_check(database, outcome);
		for (size_t index = 0; index < result->table.columns.count; index++)
			table_add_value(&result->table, &result->pool, read_value(result, statement, (int)index));
	}
	return NULL;
}

/* SQLite's own tables and pragmas tell of the others only when they run, so the planner cannot know of which. */
static bool may_describe_tables(const struct loader *loader, const char *query)
{
	return strcasestr(query, "sqlite_") || strcasestr(query, "pragma_") || strcasestr(query, "table_list") ||
	       catalog_find(&loader->catalog, SQL_TABLES, NULL)->is_wanted;
}

static struct error *load(struct loader *loader, const char *query)
{
	TRY(loader_open(loader, NULL));
	TRY(planner_mark(loader, query));
	return loader_finish(loader, may_describe_tables(loader, query));
}

static bool names_rows(const struct catalog *catalog)
{
	vector_for_each(table, &catalog->tables)
		if (table->kind == SQL_ROWS && table->is_wanted)
			return true;
	return false;
}

static struct error *answer(struct result *result, const struct job *job, json_t **out)
{
	CLEANUP(loader_close) struct loader loader = {.job = job};
	struct job printing = *job;

	TRY(load(&loader, job->view.query));
	big_integers_check_literals(job->view.query, &result->diagnostics);
	if (job->view.group_by.count && !names_rows(&loader.catalog))
		diagnostics_warn(&result->diagnostics, "--group-by changes only the tables that 'tracectl table' has; "
						       "for events, write GROUP BY in the query");
	requester_warn(job->requester, &result->diagnostics);
	TRY(collect_rows(result, &loader.database, &job->view));
	*out = json_incref(loader.description);
	json_set_integer(*out, "selected", (int64_t)table_row_count(&result->table));
	/* A query has its own LIMIT, so a terminal too gets all rows. */
	printing.view.limit = 0;
	TRY(outputs_append(&result->outputs, &printing, &result->stream, &result->diagnostics, &result->table));
	TRY(stages_start(result->outputs));
	return stages_finish(result->outputs);
}

struct error *sql_query_run(const struct job *job, json_t **out)
{
	struct result result = {0};

	trace_init(&result.trace);
	pool_init(&result.pool);
	stream_init(&result.stream, &result.trace, &result.pool);
	struct error *error = answer(&result, job, out);

	stages_free(&result.outputs);
	table_free(&result.table);
	stream_free(&result.stream);
	diagnostics_free(&result.diagnostics);
	pool_free(&result.pool);
	trace_free(&result.trace);
	vector_free(&result.digits);
	return error == &error_stop ? NULL : error;
}

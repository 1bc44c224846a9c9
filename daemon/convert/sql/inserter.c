#include "convert/sql/inserter.h"

#include "convert/model/number.h"
#include "convert/model/values.h"

#include <unistr.h>

enum { BATCH_VALUES = 256 };

void inserter_open(struct inserter *inserter, struct database *database, const struct sql_table *table)
{
	*inserter = (struct inserter){.database = database, .table = table};
	vector_for_each(column, &table->columns)
		inserter->column_count += column->is_read;
}

/* Other programs refuse text that is not UTF-8, or end it at a NUL byte. Our own connection takes it, and as text it
 * also matches LIKE. */
static void add_text(struct inserter *inserter, struct bytes text)
{
	bool is_blob = inserter->database->is_exported && text.size &&
		       (u8_check(text.data, text.size) || memchr(text.data, '\0', text.size));

	byte_vector_append(&inserter->texts, text.data, text.size);
	vector_push(&inserter->pending, {is_blob ? SQLITE_BLOB : SQLITE_TEXT, .text_end = inserter->texts.count});
}

void inserter_add_real(struct inserter *inserter, double real)
{
	vector_push(&inserter->pending, {SQLITE_FLOAT, .real = real});
}

void inserter_add(struct inserter *inserter, struct value value)
{
	struct number number = number_of_value(value);

	if (number.kind == NUMBER_INTEGER && number.integer >= INT64_MIN && number.integer <= INT64_MAX) {
		vector_push(&inserter->pending, {SQLITE_INTEGER, .integer = (int64_t)number.integer});
	} else if (number.kind == NUMBER_REAL) {
		inserter_add_real(inserter, number.real);
	} else if (value.kind == VALUE_NULL) {
		vector_push(&inserter->pending, {SQLITE_NULL});
	} else if (value.kind == VALUE_TEXT) {
		add_text(inserter, value.bytes);
	} else {
		if (number.kind == NUMBER_INTEGER)
			text_append_integer(&inserter->texts, number.integer);
		else
			value_append(&inserter->texts, value, TEXT_JSON);
		vector_push(&inserter->pending, {SQLITE_TEXT, .text_end = inserter->texts.count});
	}
}

/* For as many rows as are pending. */
static struct error *prepare(const struct inserter *inserter, sqlite3_stmt **out)
{
	AUTO_VECTOR byte_vector text = {0};
	const char *separator = " (";

	text_append_raw(&text, "INSERT INTO ");
	sql_append_name(&text, inserter->table->name);
	vector_for_each(column, &inserter->table->columns) {
		if (!column->is_read)
			continue;
		text_append_raw(&text, separator);
		sql_append_name(&text, column->name);
		separator = ",";
	}
	text_append_raw(&text, ") VALUES (?");
	for (size_t index = 1; index < inserter->pending.count; index++)
		text_append_raw(&text, index % inserter->column_count ? ",?" : "),(?");
	vector_push(&text, ')');
	return database_check(inserter->database,
			      sqlite3_prepare_v2(inserter->database->connection, text_terminate(&text), -1, out, NULL));
}

static struct error *write_pending(struct inserter *inserter, sqlite3_stmt *statement)
{
	const char *texts = text_terminate(&inserter->texts);
	size_t start = 0;
	int parameter = 0, result = SQLITE_OK;

	vector_for_each(value, &inserter->pending) {
		parameter++;
		if (value->type == SQLITE_INTEGER) {
			sqlite3_bind_int64(statement, parameter, value->integer);
		} else if (value->type == SQLITE_NULL) {
			sqlite3_bind_null(statement, parameter);
		} else if (value->type == SQLITE_FLOAT) {
			sqlite3_bind_double(statement, parameter, value->real);
		} else {
			size_t size = value->text_end - start;

			result = value->type == SQLITE_BLOB
					 ? sqlite3_bind_blob64(statement, parameter, texts + start, size, SQLITE_STATIC)
					 : sqlite3_bind_text64(statement, parameter, texts + start, size, SQLITE_STATIC,
							       SQLITE_UTF8);
			TRY(database_check(inserter->database, result));
			start = value->text_end;
		}
	}
	inserter->pending.count = inserter->texts.count = 0;
	TRY(database_check(inserter->database, sqlite3_step(statement)));
	return database_check(inserter->database, sqlite3_reset(statement));
}

struct error *inserter_end_row(struct inserter *inserter)
{
	if (inserter->pending.count < BATCH_VALUES)
		return NULL;
	if (!inserter->statement)
		TRY(prepare(inserter, &inserter->statement));
	return write_pending(inserter, inserter->statement);
}

struct error *inserter_add_row(struct inserter *inserter, const struct value *values)
{
	vector_for_each(column, &inserter->table->columns)
		if (column->is_read)
			inserter_add(inserter, values[column - inserter->table->columns.items]);
	return inserter_end_row(inserter);
}

struct error *inserter_flush(struct inserter *inserter)
{
	AUTO_STATEMENT sqlite3_stmt *statement = NULL;

	if (!inserter->pending.count)
		return NULL;
	TRY(prepare(inserter, &statement));
	return write_pending(inserter, statement);
}

void inserter_close(struct inserter *inserter)
{
	statement_free(&inserter->statement);
	vector_free(&inserter->pending);
	vector_free(&inserter->texts);
}

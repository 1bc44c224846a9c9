#include "convert/sql/row_tables.h"

#include "convert/model/values.h"
#include "convert/sql/inserter.h"

static enum sql_type type_of_column(const struct column *column)
{
	switch (column->kind) {
	case COLUMN_TEXT:
	case COLUMN_STACK:
		return SQL_TEXT;
	case COLUMN_JSON:
	case COLUMN_PERCENT:
		return SQL_ANY;
	case COLUMN_TIME:
		return SQL_INTEGER;
	default:
		return STRING_IS_ONE_OF(column->name, "pid", "tid", "cpu") ? SQL_INTEGER : SQL_UNSIGNED;
	}
}

/* A stack is text, as in CSV, and has a second column with its id. */
static void add_columns(struct sql_table *table, const struct table *rows)
{
	vector_for_each(column, &rows->columns) {
		AUTO_FREE char *name = text_clean(bytes_of_string(column->name), TEXT_TERMINAL);
		AUTO_FREE char *id_name = string_format("%s_id", name);

		sql_table_add_column(table, name, type_of_column(column));
		if (column->kind == COLUMN_STACK)
			sql_table_add_column(table, id_name, SQL_INTEGER);
	}
	sql_table_want_whole(table);
}

static void add_stack(struct row_receiver *receiver, struct inserter *inserter, uint32_t stack)
{
	const struct stream *stream = receiver->receiver.stream;
	AUTO_VECTOR byte_vector text = {0};

	value_append_stack(&text, stream, stack, ";", TEXT_PLAIN);
	inserter_add(inserter, value_of_string(text_terminate(&text)));
	inserter_add(inserter, stack_store_add(receiver->stacks, stream->pool, stack));
}

static void add_cell(struct row_receiver *receiver, struct inserter *inserter, enum column_kind kind, struct cell cell)
{
	const struct pool *pool = receiver->receiver.stream->pool;

	if (kind == COLUMN_STACK)
		add_stack(receiver, inserter, cell.id);
	else if (cell.is_null || cell.kind)
		inserter_add(inserter, cell.is_null ? (struct value){VALUE_NULL} : cell_value(pool, cell));
	else if (kind == COLUMN_TEXT)
		inserter_add(inserter, (struct value){VALUE_TEXT, .bytes = pool_bytes(pool, cell.id)});
	else if (kind != COLUMN_PERCENT && __builtin_fabs(cell.number) < 0x1p63 &&
		 cell.number == (double)(int64_t)cell.number)
		inserter_add(inserter, (struct value){VALUE_SIGNED, (int64_t)cell.number});
	else
		inserter_add_real(inserter, cell.number);
}

/* Such a warning says nothing to someone who does not know which table it is about. Gaps are still told. */
static void take_notes(struct row_receiver *receiver)
{
	struct diagnostics *diagnostics = receiver->receiver.diagnostics;

	vector_for_each(gap, &diagnostics->gaps) {
		if (intern_find(receiver->told, *gap, strlen(*gap)) != INTERN_MISSING)
			continue;
		AUTO_FREE char *bare = *gap;

		*gap = string_format("table %s: %s", receiver->table->name, bare);
		vector_push(receiver->notes, string_copy(*gap));
	}
	vector_for_each(warning, &diagnostics->warnings)
		if (intern_find(receiver->told, *warning, strlen(*warning)) == INTERN_MISSING)
			vector_push(receiver->notes, string_format("table %s: %s", receiver->table->name, *warning));
	string_vector_free(&diagnostics->warnings);
}

struct insertion {
	struct row_receiver *receiver;
	struct inserter *inserter;
};

static struct error *insert_row(void *context, const struct cell *cells)
{
	const struct insertion *insertion = context;

	vector_for_each(column, &insertion->receiver->receiver.table->columns)
		add_cell(insertion->receiver, insertion->inserter, column->kind, *cells++);
	return inserter_end_row(insertion->inserter);
}

static struct error *finish(void *self)
{
	struct row_receiver *receiver = self;
	const struct table *rows = receiver->receiver.table;
	CLEANUP(inserter_close) struct inserter inserter = {0};

	if (receiver->notes)
		take_notes(receiver);
	add_columns(receiver->table, rows);
	TRY(sql_table_create(receiver->table, receiver->database));
	inserter_open(&inserter, receiver->database, receiver->table);
	stack_store_begin_reading(receiver->stacks);
	TRY(table_for_each_row(rows, table_row_count(rows), insert_row, &(struct insertion){receiver, &inserter}));
	return inserter_flush(&inserter);
}

void row_receiver_init(struct row_receiver *receiver, struct database *database, struct sql_table *table,
		       struct stack_store *stacks)
{
	*receiver = (struct row_receiver){
		.receiver = {.finish = finish}, .database = database, .table = table, .stacks = stacks};
}

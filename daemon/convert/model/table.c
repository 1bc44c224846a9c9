#include "convert/model/table.h"

#include <float.h>

void table_add_columns(struct table *table, const struct column *columns, size_t count)
{
	memcpy(vector_extend(&table->columns, count), columns, count * sizeof(*columns));
}

void table_add_value(struct table *table, struct pool *pool, struct value value)
{
	bool has_text = value.kind == VALUE_TEXT || value.kind == VALUE_JSON;

	vector_push(&table->cells, {.bits = value.number,
				    .id = has_text ? pool_add_bytes(pool, value.bytes) : 0,
				    .is_null = !value.kind || value.kind == VALUE_ARRAY,
				    .kind = value.kind == VALUE_ARRAY ? VALUE_NULL : value.kind});
}

void table_add_sum(struct table *table, uint64_t sum, uint8_t decimals)
{
	if (decimals || sum <= 1ULL << DBL_MANT_DIG)
		table_add_number(table, (double)sum / (double)decimals_divisor(decimals));
	else
		vector_push(&table->cells, {.bits = sum, .kind = VALUE_UNSIGNED});
}

void table_add_group_columns(struct table *table, const struct view *view)
{
	vector_for_each(name, &view->group_by)
		TABLE_ADD_COLUMNS(table, {*name, COLUMN_TEXT});
}

void table_add_group(struct table *table, struct pool *pool, const struct view *view, uint32_t group)
{
	size_t count, next = 0;
	const struct group_label *labels = pool_group(pool, group, &count);

	/* A group has those of the fields that its event has, in their order. */
	vector_for_each(name, &view->group_by) {
		bool has_field = next < count && labels[next].name == pool_add_string(pool, *name);

		vector_push(&table->cells, {.id = has_field ? labels[next++].value : 0, .is_null = !has_field});
	}
}

static int compare_durations(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void table_add_percentiles(struct table *table, duration_vector *durations)
{
	static const size_t percents[] = {50, 99, 100};

	vector_sort(durations, compare_durations);
	for (size_t index = 0; index < ARRAY_LENGTH(percents); index++) {
		if (durations->count)
			table_add_number(
				table, (double)durations->items[howmany(durations->count * percents[index], 100) - 1]);
		else
			table_add_id(table, 0);
	}
}

enum column_kind column_kind_of(enum weight_kind weight)
{
	return weight_is_time(weight) ? COLUMN_NS : weight == WEIGHT_BYTES ? COLUMN_BYTES : COLUMN_COUNT;
}

size_t table_row_count(const struct table *table)
{
	if (table->stored.owner)
		return table->stored.count;
	return table->columns.count ? table->cells.count / table->columns.count : 0;
}

size_t table_row_limit(const struct view *view, bool is_text)
{
	if (view->limit != VIEW_UNSET)
		return view->limit;
	return is_text ? TABLE_TEXT_ROWS : 0;
}

size_t table_shown_rows(const struct table *table, const struct view *view, bool is_text)
{
	if (table->is_pruned)
		return table_row_count(table);
	return MIN(table_row_count(table), table_row_limit(view, is_text) ?: SIZE_MAX);
}

struct countdown {
	size_t left;
	table_row_receiver *receive;
	void *context;
};

static struct error *count_down(void *context, const struct cell *cells)
{
	struct countdown *rows = context;

	TRY(rows->receive(rows->context, cells));
	return --rows->left ? NULL : &error_stop;
}

struct error *table_for_each_row(const struct table *table, size_t count, table_row_receiver *receive, void *context)
{
	struct countdown rows = {.left = count, .receive = receive, .context = context};
	struct error *error = NULL;

	if (count && table->stored.owner)
		error = table->stored.for_each(table->stored.owner, count_down, &rows);
	for (size_t row = 0; row < count && !table->stored.owner && !error; row++)
		error = receive(context, table->cells.items + row * table->columns.count);
	return error == &error_stop ? NULL : error;
}

void cell_append_number(byte_vector *out, struct cell cell)
{
	bool is_whole = __builtin_fabs(cell.number) >= 1e15 || cell.number == (double)(int64_t)cell.number;

	/* Adding 0 turns -0 into 0. */
	text_append_format(out, is_whole ? "%.0f" : "%.6f", cell.number + 0);
}

void table_free(struct table *table)
{
	vector_free(&table->columns);
	vector_free(&table->cells);
	vector_free(&table->text);
	if (table->for_terminal)
		table_free(table->for_terminal);
	free(TAKE(table->for_terminal));
	free(TAKE(table->note));
}

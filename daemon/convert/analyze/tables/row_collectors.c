/* The collectors of the tables with a deriver. One lists the rows, and the other adds them up for --group-by. */
#include "base/varint.h"
#include "convert/analyze/select/operands.h"
#include "convert/analyze/sort/merge_sort.h"
#include "convert/analyze/tables/rows.h"

#include <endian.h>

/* Rows come when they end, and are listed by their starts. One may last as long as the source does, so they are sorted
 * through a temporary file where there are many. */
struct row_list {
	struct table_stage common;
	VECTOR(struct operand) operands; /* for each column */
	struct merge_sort sort;
	byte_vector record; /* for each column, a value's kind and then its number, or its text's size and text */
	struct error *error;
};

struct row_reading {
	table_row_receiver *receive;
	void *context;
	VECTOR(struct cell) cells;
};

static bool has_text(enum value_kind kind)
{
	return kind == VALUE_TEXT || kind == VALUE_JSON;
}

static struct error *read_row(void *context, struct bytes record)
{
	struct row_reading *reading = context;

	reading->cells.count = 0;
	for (struct cursor in = cursor_over(record); in.left;) {
		struct cell cell = {.kind = cursor_u8(&in)};

		cell.is_null = !cell.kind;
		cell.bits = cursor_varint(&in);
		cell.has_borrowed_text = has_text(cell.kind);
		if (cell.has_borrowed_text) {
			cell.id = cell.bits;
			cell.text = cursor_take(&in, cell.id + 1).data;
		}
		vector_push(&reading->cells, cell);
	}
	return reading->receive(reading->context, reading->cells.items);
}

static struct error *for_each_row(void *self, table_row_receiver *receive, void *context)
{
	struct row_reading reading = {.receive = receive, .context = context};
	struct error *error = merge_sort_finish(&((struct row_list *)self)->sort, read_row, &reading);

	vector_free(&reading.cells);
	return error;
}

static struct error *start_list(void *self)
{
	struct row_list *list = self;
	size_t limit = table_row_limit(list->common.view, list->common.is_text);

	for (const struct column *column = list->common.kind->columns; column->name; column++) {
		table_add_columns(list->common.table, column, 1);
		vector_push(&list->operands, operand_bind(list->common.stream, column->name));
	}
	list->sort =
		(struct merge_sort){.host = list->common.host, .limit = limit, .subject = "sorting the table's rows"};
	list->common.table->stored = (struct stored_rows){.for_each = for_each_row, .owner = list};
	return NULL;
}

static struct error *add_to_list(void *self, struct event *event)
{
	struct row_list *list = self;
	/* As bytes, these sort by the start and then by the order among those of one start. */
	const uint64_t place[] = {htobe64((uint64_t)event->span.start_ns ^ 1ULL << 63), htobe64(event->position)};
	const struct sort_key key = {KEY_TEXT, .text = bytes_of_object(&place)};

	list->common.table->stored.count++;
	if (!merge_sort_wants(&list->sort, &key))
		return NULL;
	list->record.count = 0;
	vector_for_each(operand, &list->operands) {
		struct value value = operand_read(operand, list->common.stream, event);

		if (value.kind == VALUE_ARRAY || (operand->builtin == BUILTIN_COMM && !value.bytes.size))
			value.kind = VALUE_NULL;
		vector_push(&list->record, value.kind);
		varint_append(&list->record, has_text(value.kind) ? value.bytes.size : value.number);
		if (!has_text(value.kind))
			continue;
		byte_vector_append(&list->record, value.bytes.data, value.bytes.size);
		vector_push(&list->record, '\0');
	}
	/* A deriver cannot pass an error on, so the first waits for the end. */
	list->error = list->error ?: merge_sort_add(&list->sort, &key, vector_bytes(&list->record));
	return NULL;
}

static struct error *finish_list(void *self)
{
	return TAKE(((struct row_list *)self)->error);
}

static void free_list(void *self)
{
	struct row_list *list = self;

	vector_for_each(operand, &list->operands)
		operand_free(operand);
	vector_free(&list->operands);
	vector_free(&list->record);
	merge_sort_free(&list->sort);
	error_free(list->error);
}

const struct table_kind row_list = {
	.size = sizeof(struct row_list),
	.methods = {.start = start_list, .add = add_to_list, .finish = finish_list, .free = free_list},
};

struct group_sum {
	SUM_BY(uint32_t);
	uint64_t field_weight;
};

struct row_sums {
	struct table_stage common;
	AGGREGATOR(struct group_sum) groups;
};

static struct error *add_to_sums(void *self, struct event *event)
{
	struct row_sums *sums = self;
	struct group_sum *sum = aggregator_add(&sums->groups, 1, event->span.duration_ns, event->group);

	sum->field_weight += event->field_weight;
	if (event->span.state == SPAN_WHOLE)
		vector_push(aggregator_durations(&sums->groups, sum), event->span.duration_ns);
	return NULL;
}

static int compare_by_count(const void *left, const void *right)
{
	const struct group_sum *a = left, *b = right;

	return COMPARE(b->field_weight, a->field_weight) ?: COMPARE(b->count, a->count) ?: COMPARE(a->id, b->id);
}

static int compare_by_time(const void *left, const void *right)
{
	const struct group_sum *a = left, *b = right;

	return COMPARE(b->field_weight, a->field_weight) ?: COMPARE(b->weight, a->weight) ?: compare_by_count(left, right);
}

static struct error *finish_sums(void *self)
{
	struct row_sums *sums = self;
	struct table *table = sums->common.table;
	const struct stream *stream = sums->common.stream;
	bool has_durations = !strcmp(sums->common.kind->columns[1].name, "duration_ns");

	table_add_group_columns(table, sums->common.view);
	if (stream->field_weight.name)
		TABLE_ADD_COLUMNS(table, {"weight", column_kind_of(stream->field_weight.kind)});
	TABLE_ADD_COLUMNS(table, {"rows", COLUMN_COUNT});
	if (has_durations)
		TABLE_ADD_COLUMNS(table, {"total_ns", COLUMN_NS}, {"p50_ns", COLUMN_NS}, {"p99_ns", COLUMN_NS},
				  {"max_ns", COLUMN_NS});
	vector_sort(&sums->groups, has_durations ? compare_by_time : compare_by_count);
	vector_for_each(sum, &sums->groups) {
		table_add_group(table, sums->common.pool, sums->common.view, sum->key);
		if (stream->field_weight.name)
			table_add_sum(table, sum->field_weight, stream->field_weight.decimals);
		table_add_number(table, (double)sum->count);
		if (!has_durations)
			continue;
		table_add_number(table, (double)sum->weight);
		table_add_percentiles(table, aggregator_durations(&sums->groups, sum));
	}
	return NULL;
}

static void free_sums(void *self)
{
	aggregator_free(&((struct row_sums *)self)->groups);
}

const struct table_kind row_sums = {
	.size = sizeof(struct row_sums),
	.methods = {.add = add_to_sums, .finish = finish_sums, .free = free_sums},
};

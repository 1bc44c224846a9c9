/* The collectors of the tables with a deriver. One lists the rows, and the other adds them up for --group-by. */
#include "convert/analyze/select/operands.h"
#include "convert/analyze/tables/rows.h"

struct row_place {
	int64_t start_ns;
	uint64_t order;
	size_t first_cell;
};

struct row_list {
	struct table_stage common;
	VECTOR(struct operand) operands; /* for each column */
	VECTOR(struct row_place) places;
};

static struct error *start_list(void *self)
{
	struct row_list *list = self;

	for (const struct column *column = list->common.kind->columns; column->name; column++) {
		table_add_columns(list->common.table, column, 1);
		vector_push(&list->operands, operand_bind(list->common.stream, column->name));
	}
	return NULL;
}

static struct error *add_to_list(void *self, struct event *event)
{
	struct row_list *list = self;

	vector_push(&list->places, {event->span.start_ns, event->position, list->common.table->cells.count});
	vector_for_each(operand, &list->operands) {
		struct value value = operand_read(operand, list->common.stream, event);

		if (operand->builtin == BUILTIN_COMM && !value.bytes.size)
			value.kind = VALUE_NULL;
		table_add_value(list->common.table, list->common.pool, value);
	}
	return NULL;
}

static int compare_places(const void *left, const void *right)
{
	const struct row_place *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->order, b->order) ?: COMPARE(a->first_cell, b->first_cell);
}

static struct error *finish_list(void *self)
{
	struct row_list *list = self;
	struct table *table = list->common.table;
	AUTO_FREE struct cell *unsorted = TAKE(table->cells.items);

	vector_free(&table->cells);
	vector_reserve(&table->cells, list->places.count * table->columns.count);
	vector_sort(&list->places, compare_places);
	vector_for_each(place, &list->places)
		memcpy(vector_extend(&table->cells, table->columns.count), unsorted + place->first_cell,
		       table->columns.count * sizeof(*unsorted));
	return NULL;
}

static void free_list(void *self)
{
	struct row_list *list = self;

	vector_for_each(operand, &list->operands)
		operand_free(operand);
	vector_free(&list->operands);
	vector_free(&list->places);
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

#include "convert/analyze/system/rows.h"

#include "convert/model/recording.h"

#include <sys/param.h>

struct row_place {
	int64_t start_ns;
	uint64_t order;
	size_t first_cell;
};

/* Columns that --where knows as fields, though each row has them. They come before the row's values. */
enum { OWN_START, OWN_CLIPPED, OWN_PROCESS, OWN_COUNT };
enum { VALUES_MAX = 16 };

bool schema_is_called(const struct schema *schema, const char *name)
{
	const char *colon = strchr(schema->name, ':');

	return !strcmp(colon ? colon + 1 : schema->name, name);
}

struct value rows_read(const struct rows *rows, const struct event *event, const char *name)
{
	return schema_read_named(&rows->trace->schemas.items[event->schema], event, name);
}

bool system_table_is_in(const struct system_table *kind, const struct trace *trace)
{
	/* A session's busy thread may never be switched. */
	vector_for_each(schema, &trace->schemas)
		if ((schema->record_count || (kind->needs && !trace->recording.is_one)) && !trace->has_no_times &&
		    (kind->needs ?: kind->reads)(trace, schema))
			return true;
	return false;
}

static bool is_own(const char *name)
{
	return STRING_IS_ONE_OF(name, "start_ns", "time_ns", "clipped", "process") ||
	       (name_builtin(name) != BUILTIN_NONE && name_builtin(name) != BUILTIN_EVENT);
}

struct error *rows_open(struct rows *rows, const struct system_table *kind, struct trace *trace, struct table *table)
{
	if (!system_table_is_in(kind, trace))
		return error_new("it has nothing for the table %s, %s; 'tracectl table --list' shows those that it has",
				 kind->name, kind->advice);
	*rows = (struct rows){trace, kind, .table = table,
			      .schema = recording_add_schema(trace, bytes_of_string(kind->name)),
			      .state = memory_allocate(1, kind->state_size ?: 1)};
	struct schema *schema = &trace->schemas.items[rows->schema];

	schema->role = ROLE_ROW;
	schema->is_extra = schema->is_derived = true;
	schema->weight = kind->timing == TIMED_BY_START ? WEIGHT_NONE : WEIGHT_DELAY_NS;
	schema_add_field(schema, bytes_of_string(!strcmp(kind->columns->name, "time_ns") ? "time_ns" : "start_ns"),
			 VALUE_SIGNED);
	schema_add_field(schema, bytes_of_string("clipped"), VALUE_BOOLEAN);
	schema_add_field(schema, bytes_of_string("process"), VALUE_TEXT);
	for (const struct column *column = kind->columns; column->name; column++) {
		table_add_columns(table, column, 1);
		if (!is_own(column->name))
			schema_add_field(schema, bytes_of_string(column->name),
					 column->kind == COLUMN_TEXT   ? VALUE_TEXT
					 : column->kind == COLUMN_JSON ? VALUE_JSON
								       : VALUE_SIGNED);
	}
	for (const struct column *column = kind->columns; column->name; column++)
		vector_push(&rows->operands, operand_bind(trace, column->name));
	return NULL;
}

void rows_select(struct rows *rows, struct selection *selection, const json_t *view)
{
	rows->selection = selection;
	vector_for_each(schema, &rows->trace->schemas)
		schema->is_selected =
			schema->role == ROLE_ROW || ((schema->is_selected || !json_object_get(view, "events")) &&
						     rows->kind->reads(rows->trace, schema));
}

uint32_t rows_add_task(const struct rows *rows, int32_t pid, int32_t tid, uint32_t name)
{
	struct task task = {.pid = pid, .tid = tid, .process_name = pid == ID_UNKNOWN ? 0 : name, .thread_name = name};

	return intern(&rows->trace->tasks, &task, sizeof(task));
}

/* To the selected time. */
static void cut(const struct rows *rows, struct event *event)
{
	const windows *list = &rows->selection->windows;
	size_t first = vector_count_up_to(list, end_ns, event->span.start_ns);

	if (event->weight == event->span.duration_ns)
		return;
	event->span.state = SPAN_CLIPPED;
	event->span.duration_ns = event->weight;
	if (first < list->count)
		event->span.start_ns = MAX(event->span.start_ns, list->items[first].start_ns);
}

void rows_add(struct rows *rows, struct row row, const struct value *given, size_t count)
{
	const struct task *task = trace_task(rows->trace, row.task);
	struct value values[OWN_COUNT + VALUES_MAX] = {
		[OWN_START] = value_if(row.span.start_ns != TIME_BEFORE_ALL, VALUE_SIGNED, row.span.start_ns),
		[OWN_CLIPPED] = {VALUE_BOOLEAN, row.span.state == SPAN_CLIPPED},
		[OWN_PROCESS] = trace_string_value(rows->trace, task->pid == ID_UNKNOWN ? 0 : task->process_name),
	};
	struct event event = {row.span.start_ns, rows->schema,
			      row.cpu,		 task->pid,
			      task->tid,	 1,
			      .span = row.span,	 .payload = {(const uint8_t *)values, sizeof(values)},
			      .task = row.task};

	memcpy(values + OWN_COUNT, given, count * sizeof(*given));
	if (!selection_takes(rows->selection, &event))
		return;
	if (rows->kind->timing == TIMED_AND_CUT) {
		cut(rows, &event);
		values[OWN_START].number = event.span.start_ns;
		values[OWN_CLIPPED].number = event.span.state == SPAN_CLIPPED;
	}
	vector_push(&rows->places, {event.span.start_ns, row.order, rows->table->cells.count});
	vector_for_each(operand, &rows->operands) {
		struct value value = operand_read(operand, rows->trace, &event);

		table_add_value(rows->table, rows->trace,
				operand->builtin == BUILTIN_COMM && !value.bytes.size ? (struct value){VALUE_NULL}
										      : value);
	}
}

static int compare_places(const void *left, const void *right)
{
	const struct row_place *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->order, b->order) ?: COMPARE(a->first_cell, b->first_cell);
}

void rows_finish(struct rows *rows)
{
	struct table *table = rows->table;

	if (rows->kind->finish)
		rows->kind->finish(rows);
	AUTO_FREE struct cell *unsorted = TAKE(table->cells.items);

	vector_free(&table->cells);
	vector_reserve(&table->cells, rows->places.count * table->columns.count);
	vector_sort(&rows->places, compare_places);
	vector_for_each(place, &rows->places)
		memcpy(vector_extend(&table->cells, table->columns.count), unsorted + place->first_cell,
		       table->columns.count * sizeof(*unsorted));
}

void rows_free(struct rows *rows)
{
	if (rows->kind && rows->kind->free)
		rows->kind->free(rows->state);
	free(rows->state);
	vector_for_each(operand, &rows->operands)
		operand_free(operand);
	vector_free(&rows->operands);
	vector_free(&rows->places);
}

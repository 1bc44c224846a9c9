#include "convert/export/report/rows.h"

#include "convert/model/slice.h"

enum { ROWS_MAX = 2000000, UNPACKED_SIZE_MAX = 192 << 20, LONGEST_MAX = 20000 };

enum row_flag {
	ROW_HAS_SPAN = 1,
	ROW_IS_CLIPPED = 2,
	ROW_WEIGHS_SPAN = 4,
	ROW_IS_SLICE = 8,
	ROW_IS_SUM = 16,
};

void report_rows_init(struct report_rows *rows, struct output *output)
{
	*rows = (struct report_rows){.output = output,
				     .series = {"rows"},
				     .values = {.lines = {"values"}},
				     .task_list = json_array(),
				     .sums = grid_new(output->stream->duration_ns)};
}

static uint32_t add_task(struct report_rows *rows, const struct event *event)
{
	const struct pool *pool = rows->output->pool;
	const struct task *task = pool_task(pool, event->task);
	uint32_t key[] = {event->pid, event->tid, task->process_name, task->thread_name};
	uint32_t id = intern(&rows->tasks, key, sizeof(key));

	if (id == json_array_size(rows->task_list))
		json_array_append_new(rows->task_list,
				      json_pack("[i, i, o, I]", event->pid, event->tid,
						blocks_text(pool_bytes(pool, task->process_name)),
						(json_int_t)field_values_add_text(
							&rows->values, pool_bytes(pool, task->thread_name))));
	return id;
}

/* All but its values. */
static struct report_row read_row(struct report_rows *rows, const struct event *event, uint32_t node)
{
	const struct schema *schema = stream_schema(rows->output->stream, event);
	struct report_row row = {
		.start_ns = event->time_ns,
		.selection_time_ns = event_selection_time(schema, event),
		.count = schema->is_uncounted ? 1 : event->count,
		.weight = schema->weight ? event->weight : 0,
		.schema = event->schema,
		.task = add_task(rows, event),
		.node = node,
		.cpu = event->cpu,
	};

	if (event->span.state) {
		row.start_ns = event->span.start_ns;
		row.duration_ns = event->span.duration_ns;
		row.flags = ROW_HAS_SPAN | (event->span.state == SPAN_CLIPPED ? ROW_IS_CLIPPED : 0);
	}
	if (schema->role == ROLE_SLICE) {
		struct value parent = schema_read(schema, event, SLICE_PARENT_ID);

		row.flags |= ROW_IS_SLICE;
		row.slice_id = schema_read(schema, event, SLICE_ID).number;
		row.parent_slice_id = parent.kind == VALUE_NULL ? 0 : parent.number;
	}
	/* A field's value cannot be cut to a range. */
	if (rows->output->stream->field_weight.name)
		row.selection_time_ns = event->time_ns;
	else if (event_weighs_its_span(schema, event) || (schema->role == ROLE_SLICE && schema->weight))
		row.flags |= ROW_WEIGHS_SPAN;
	return row;
}

static void read_values(struct report_rows *rows, const struct event *event, id_vector *out)
{
	const struct stream *stream = rows->output->stream;
	const struct schema *schema = stream_schema(stream, event);

	out->count = 0;
	for (uint32_t field = 0; field < schema->fields.count; field++)
		if (!schema->fields.items[field].is_hidden)
			vector_push(out, field_values_add(&rows->values, stream, event, field));
	blocks_flush_if_full(&rows->values.lines, &rows->output->pending);
}

static void write_row(struct report_rows *rows, const struct report_row *row)
{
	struct block_series *out = &rows->series;
	id_vector *last_values = vector_slot(&rows->last_values, row->schema);

	blocks_add_number(out, row->flags);
	blocks_add_number(out, row->schema);
	blocks_add_number(out, row->task);
	blocks_add_number(out, row->node);
	blocks_add_number(out, (uint32_t)row->cpu + 1);
	blocks_add_number(out, row->count);
	blocks_add_signed(out, saturated_difference(row->start_ns, rows->last_start_ns));
	if (row->flags & ROW_HAS_SPAN) {
		blocks_add_number(out, row->duration_ns);
		blocks_add_signed(out, saturated_difference(row->selection_time_ns, row->start_ns));
	}
	/* Most calls and waits weigh their duration, and 0 stands for that. */
	blocks_add_number(out, row->weight == row->duration_ns ? 0 : MIN(row->weight, UINT64_MAX - 1) + 1);
	if (row->flags & ROW_IS_SLICE) {
		blocks_add_number(out, row->slice_id);
		blocks_add_number(out, row->parent_slice_id);
	}
	for (size_t index = 0; index < row->values.count; index++) {
		uint32_t *last = vector_slot(last_values, index);

		blocks_add_signed(out, (int64_t)row->values.items[index] - *last);
		*last = row->values.items[index];
	}
	rows->last_start_ns = row->start_ns;
	rows->count++;
	rows->value_count += row->values.count;
	blocks_flush_if_full(out, &rows->output->pending);
	output_flush_if_full(rows->output);
}

static void add_to_sums(struct report_rows *rows, const struct report_row *row)
{
	grid_add(&rows->sums, (struct grid_key){row->selection_time_ns, row->task, row->schema, row->node},
		 (struct grid_sum){row->count, row->weight});
}

static void push_longest(struct report_rows *rows, struct report_row row)
{
	size_t index = rows->longest.count;

	vector_push(&rows->longest, row);
	struct report_row *heap = rows->longest.items;

	for (; index && heap[(index - 1) / 2].duration_ns > row.duration_ns; index = (index - 1) / 2)
		heap[index] = heap[(index - 1) / 2];
	heap[index] = row;
}

static void drop_shortest(struct report_rows *rows)
{
	struct report_row *heap = rows->longest.items, last = heap[--rows->longest.count];
	size_t index = 0, count = rows->longest.count;

	add_to_sums(rows, heap);
	vector_free(&heap->values);
	for (size_t child = 1; child < count; index = child, child = 2 * child + 1) {
		child += child + 1 < count && heap[child + 1].duration_ns < heap[child].duration_ns;
		if (heap[child].duration_ns >= last.duration_ns)
			break;
		heap[index] = heap[child];
	}
	heap[index] = last;
}

static bool is_full(const struct report_rows *rows)
{
	return rows->count >= ROWS_MAX ||
	       rows->series.flushed_size + rows->values.lines.flushed_size >= UNPACKED_SIZE_MAX;
}

void report_rows_add(struct report_rows *rows, const struct event *event, uint32_t node)
{
	struct report_row row = read_row(rows, event, node);

	if (!is_full(rows)) {
		read_values(rows, event, &rows->scratch_values);
		row.values = rows->scratch_values;
		write_row(rows, &row);
		return;
	}
	bool has_room = rows->longest.count < LONGEST_MAX;

	if (row.duration_ns <= (has_room ? 0 : rows->longest.items->duration_ns)) {
		add_to_sums(rows, &row);
		return;
	}
	if (!has_room)
		drop_shortest(rows);
	read_values(rows, event, &row.values);
	push_longest(rows, row);
}

void report_rows_finish(struct report_rows *rows, json_t *description)
{
	const struct grid *grid = &rows->sums;
	int64_t step_ns = (int64_t)1 << grid->shift;

	vector_for_each(row, &rows->longest)
		write_row(rows, row);
	for (uint32_t id = 0; id < grid->sums.count; id++) {
		const struct grid_key *key = intern_key(&grid->sums.keys, id);

		write_row(rows, &(struct report_row){.start_ns = key->bucket * step_ns,
						     .count = grid->sums.items[id].count,
						     .weight = grid->sums.items[id].weight,
						     .flags = ROW_IS_SUM,
						     .schema = key->schema,
						     .task = key->task,
						     .node = key->node,
						     .cpu = ID_UNKNOWN});
	}
	blocks_flush(&rows->series, &rows->output->pending);
	blocks_flush(&rows->values.lines, &rows->output->pending);
	json_set_integer(description, "rowCount", (int64_t)rows->count);
	json_set_integer(description, "rowValueCount", (int64_t)rows->value_count);
	json_set_integer(description, "sumStep", grid->sums.count ? step_ns : 0);
	json_object_set(description, "tasks", rows->task_list);
}

void report_rows_free(struct report_rows *rows)
{
	vector_free(&rows->series.pending);
	field_values_free(&rows->values);
	intern_table_free(&rows->tasks);
	json_decref(rows->task_list);
	vector_for_each(values, &rows->last_values)
		vector_free(values);
	vector_free(&rows->last_values);
	vector_free(&rows->scratch_values);
	vector_for_each(row, &rows->longest)
		vector_free(&row->values);
	vector_free(&rows->longest);
	grid_free(&rows->sums);
}

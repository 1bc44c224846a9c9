#include "convert/export/report/content.h"

#include "convert/model/values.h"

enum { LONGEST_MAX = 20000, SAMPLED_MAX = 100000, VALUE_SIZE_MAX = 1024 };

void report_append_string(byte_vector *out, struct bytes text)
{
	AUTO_VECTOR byte_vector clean = {0};

	text_append(&clean, text, TEXT_TERMINAL);
	vector_push(out, '"');
	vector_for_each(byte, &clean) {
		if (*byte == '<') {
			text_append_raw(out, "\\u003c");
			continue;
		}
		byte_vector_append(out, "\\", *byte == '"' || *byte == '\\');
		vector_push(out, *byte);
	}
	vector_push(out, '"');
}

void report_content_init(struct report_content *content, const struct stream *stream)
{
	*content = (struct report_content){stream, .by_thread = grid_new(stream->duration_ns),
					   .by_stack = grid_new(stream->duration_ns)};
	/* A name that no function has keeps the root apart from its children. */
	intern(&content->names, (uint32_t[]){0, UINT32_MAX}, 2 * sizeof(uint32_t));
	intern(&content->nodes, &(struct report_node){0}, sizeof(struct report_node));
}

static uint32_t thread_of(struct report_content *content, const struct event *event)
{
	uint32_t serial = pool_task(content->stream->pool, event->task)->thread_serial;
	uint32_t thread = intern(&content->thread_tasks.keys, &serial, sizeof(serial));

	*vector_slot(&content->thread_tasks, thread) = event->task;
	return thread;
}

static uint32_t push_nodes(struct report_content *content, uint32_t node, uint32_t stack, bool is_label)
{
	const struct frames *frames = &content->stream->pool->frames;
	AUTO_VECTOR id_vector functions = {0};

	for (frames_list_functions(frames, stack, &functions); functions.count;) {
		const struct function *function = frames_function(frames, functions.items[--functions.count]);
		uint32_t name[] = {function->name, function->module};
		struct report_node child = {node, intern(&content->names, name, sizeof(name)), is_label};

		node = intern(&content->nodes, &child, sizeof(child));
	}
	return node;
}

static uint32_t node_of(struct report_content *content, const struct event *event)
{
	uint32_t stack = sums_add(&content->stacks, event);

	if (stack == content->stack_nodes.count)
		vector_push(&content->stack_nodes,
			    push_nodes(content, push_nodes(content, 0, event->root, true), event->stack, false));
	return content->stack_nodes.items[stack];
}

static char *render_values(const struct stream *stream, const struct event *event)
{
	const struct schema *schema = stream_schema(stream, event);
	AUTO_VECTOR byte_vector out = {0}, text = {0}, meaning = {0};

	vector_for_each(field, &schema->fields) {
		if (field->is_hidden)
			continue;
		struct value value = schema_read(schema, event, field - schema->fields.items);

		text.count = meaning.count = 0;
		value_append(&text, value, TEXT_PLAIN);
		if (value_append_meaning(&meaning, stream, event, field, value))
			text_append_format(&text, " (%s)", text_terminate(&meaning));
		if (text.count > VALUE_SIZE_MAX) {
			text.count = VALUE_SIZE_MAX;
			text_append_raw(&text, "… (cut)");
		}
		vector_push(&out, ',');
		report_append_string(&out, vector_bytes(&text));
	}
	return string_copy(text_terminate(&out));
}

static void heap_push(report_rows *heap, struct report_row row)
{
	size_t index = heap->count;

	vector_push(heap, row);
	for (; index && heap->items[(index - 1) / 2].rank > row.rank; index = (index - 1) / 2)
		heap->items[index] = heap->items[(index - 1) / 2];
	heap->items[index] = row;
}

static struct report_row heap_replace_lowest(report_rows *heap, struct report_row row)
{
	struct report_row lowest = heap->items[0];
	size_t index = 0;

	for (size_t child = 1; child < heap->count; index = child, child = 2 * child + 1) {
		child += child + 1 < heap->count && heap->items[child + 1].rank < heap->items[child].rank;
		if (heap->items[child].rank >= row.rank)
			break;
		heap->items[index] = heap->items[child];
	}
	heap->items[index] = row;
	return lowest;
}

/* Says whether there was room. If not, `row` becomes the one that gave way, which may be itself. A row without values
 * is that of the event, and gets them only once it is taken. */
static bool offer(report_rows *heap, size_t limit, struct report_row *row, const struct stream *stream,
		  const struct event *event)
{
	bool has_room = heap->count < limit;

	if (!has_room && row->rank <= heap->items[0].rank)
		return false;
	row->values = row->values ?: render_values(stream, event);
	if (has_room)
		heap_push(heap, *row);
	else
		*row = heap_replace_lowest(heap, *row);
	return has_room;
}

/* From 0 to 1, and the same in every run. Keeping each nth record would fall in step with a program's loops. */
static double scatter(uint64_t ordinal)
{
	uint64_t bits = (ordinal + 1) * 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return (double)(bits >> 11) * 0x1p-53;
}

static bool keep(struct report_content *content, struct report_row *row, const struct event *event)
{
	const struct stream *stream = content->stream;

	row->rank = (double)row->duration_ns;
	if (row->span_state && offer(&content->longest, LONGEST_MAX, row, stream, event))
		return true;
	row->rank = -scatter(row->ordinal) * (double)MAX(stream->schemas.items[row->schema].record_count, 1);
	return offer(&content->sampled, SAMPLED_MAX, row, stream, event);
}

void report_content_add(struct report_content *content, const struct event *event)
{
	struct report_row row = {
		.ordinal = content->added_count++,
		.start_ns = event->span.state ? event->span.start_ns : event->time_ns,
		.duration_ns = event->span.state ? event->span.duration_ns : 0,
		.count = event->count,
		.weight = stream_schema(content->stream, event)->weight ? event->weight : 0,
		.span_state = event->span.state,
		.thread = thread_of(content, event),
		.schema = event->schema,
		.node = node_of(content, event),
		.cpu = event->cpu,
	};

	if (!content->stream->trace->has_no_times && keep(content, &row, event))
		return;
	struct grid_sum sum = {row.count, row.weight};

	grid_add(&content->by_thread, (struct grid_key){row.start_ns, row.thread, row.schema}, sum);
	grid_add(&content->by_stack, (struct grid_key){row.start_ns, row.thread, row.schema, row.node}, sum);
	free(row.values);
}

static int compare_rows(const void *left, const void *right)
{
	const struct report_row *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->ordinal, b->ordinal);
}

const report_rows *report_content_finish(struct report_content *content)
{
	vector_for_each(row, &content->longest)
		vector_push(&content->sampled, *row);
	vector_free(&content->longest);
	vector_sort(&content->sampled, compare_rows);
	return &content->sampled;
}

static void free_rows(report_rows *rows)
{
	vector_for_each(row, rows)
		free(row->values);
	vector_free(rows);
}

void report_content_free(struct report_content *content)
{
	free_rows(&content->longest);
	free_rows(&content->sampled);
	grid_free(&content->by_thread);
	grid_free(&content->by_stack);
	map_free(&content->thread_tasks);
	intern_table_free(&content->nodes);
	intern_table_free(&content->names);
	aggregator_free(&content->stacks);
	vector_free(&content->stack_nodes);
}

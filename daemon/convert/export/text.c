/* Events as a table for a terminal. Rows go out as they come, so the columns' widths are fixed beforehand. */
#include "base/clock.h"
#include "convert/export/text_table.h"
#include "convert/model/values.h"

enum { CPU_WIDTH = 3, ID_WIDTH = 7, COMM_WIDTH = 15, FRACTION_DIGITS = 9, RECENT_ORIGINS = 256 };

struct text_table {
	struct output output;
	int time_width, event_width;
	/* The columns from CPU to EVENT, which most rows share with an earlier one. */
	struct recent_origin {
		uint32_t key[5];
		byte_vector text;
	} recent[RECENT_ORIGINS];
	byte_vector scratch;
};

static struct error *start(void *self)
{
	struct output *output = self;
	struct text_table *table = self;

	table->time_width =
		snprintf(NULL, 0, "%lld.", (long long)(output->trace->duration_ns / NS_PER_SECOND)) + FRACTION_DIGITS;
	table->event_width = (int)strlen("EVENT");
	vector_for_each(schema, &output->stream->schemas)
		if (stream_expects(output->stream, schema))
			table->event_width = MAX(table->event_width, (int)strlen(schema->name));
	/* Room for a day. */
	if (output->stream->is_growing)
		table->time_width = (int)strlen("86400.") + FRACTION_DIGITS;
	if (!output->stream->is_continued)
		text_append_format(&output->pending, "%*s  %*s  %*s  %*s  %-*s  %-*s  FIELDS\n", table->time_width,
				   "TIME", CPU_WIDTH, "CPU", ID_WIDTH, "PID", ID_WIDTH, "TID", COMM_WIDTH, "COMM",
				   table->event_width, "EVENT");
	return NULL;
}

static void append_blanks(byte_vector *out, size_t count)
{
	memset(vector_extend(out, count), ' ', count);
}

/* Moves what was appended since `start` to the right of its column, and ends the column. */
static void align_right(byte_vector *out, size_t start, size_t width)
{
	size_t length = out->count - start, padding = MAX(width, length) - length;

	append_blanks(out, padding + 2);
	memmove(out->items + start + padding, out->items + start, length);
	memset(out->items + start, ' ', padding);
}

static void append_time(byte_vector *out, int64_t time_ns, size_t width)
{
	uint64_t magnitude = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;
	size_t start = out->count;

	byte_vector_append(out, "-", time_ns < 0);
	text_append_decimal(out, magnitude / NS_PER_SECOND);
	/* The leading 1 keeps the zeroes, and its place becomes the point. */
	text_append_decimal(out, NS_PER_SECOND + magnitude % NS_PER_SECOND);
	out->items[out->count - FRACTION_DIGITS - 1] = '.';
	align_right(out, start, width);
}

static void append_id(byte_vector *out, int32_t id, size_t width)
{
	size_t start = out->count;

	if (id < 0)
		vector_push(out, '-');
	else
		text_append_decimal(out, id);
	align_right(out, start, width);
}

static void append_name(byte_vector *out, struct bytes name, size_t width)
{
	size_t start = out->count;

	text_append(out, name.size ? name : bytes_of_string("-"), TEXT_TERMINAL);
	size_t used = text_width((struct bytes){out->items + start, out->count - start});

	append_blanks(out, MAX(width, used) - used + 1);
}

static const byte_vector *describe_origin(struct text_table *table, const struct stream *stream,
					  const struct event *event)
{
	uint32_t name = pool_task(stream->pool, event->task)->thread_name,
		 key[] = {event->cpu, event->pid, event->tid, name, event->schema};
	struct recent_origin *recent = &table->recent[intern_hash(key, sizeof(key)) % RECENT_ORIGINS];
	byte_vector *out = &recent->text;

	if (out->count && intern_are_equal(recent->key, key, sizeof(key)))
		return out;
	memcpy(recent->key, key, sizeof(key));
	out->count = 0;
	append_id(out, event->cpu, CPU_WIDTH);
	append_id(out, event->pid, ID_WIDTH);
	append_id(out, event->tid, ID_WIDTH);
	append_name(out, pool_bytes(stream->pool, name), COMM_WIDTH);
	vector_push(out, ' ');
	append_name(out, bytes_of_string(stream_schema(stream, event)->name), table->event_width);
	return out;
}

static struct error *add(void *self, struct event *event)
{
	struct output *output = self;
	struct text_table *table = self;
	const struct stream *stream = output->stream;
	const byte_vector *origin = describe_origin(table, stream, event);
	byte_vector *out = &output->pending;

	append_time(out, event->time_ns, table->time_width);
	byte_vector_append(out, origin->items, origin->count);
	event_append_fields(out, stream, event, &table->scratch);
	while (out->items[out->count - 1] == ' ')
		out->count--;
	if (output->view->show_stacks && event->stack) {
		text_append_raw(out, "\n\t");
		value_append_stack(out, stream, event->stack, "\n\t", TEXT_TERMINAL);
	}
	if (output->view->show_stacks && event->wait && event->wait->waker_stack) {
		text_append_raw(out, "\n\twoken from:\n\t\t");
		value_append_stack(out, stream, event->wait->waker_stack, "\n\t\t", TEXT_TERMINAL);
	}
	vector_push(out, '\n');
	output_flush_if_full(output);
	return NULL;
}

static void free_table(void *self)
{
	struct text_table *table = self;

	for (size_t index = 0; index < RECENT_ORIGINS; index++)
		vector_free(&table->recent[index].text);
	vector_free(&table->scratch);
}

const struct exporter text_exporter = {
	.size = sizeof(struct text_table),
	.methods = {.start = start, .add = add, .free = free_table},
	.table_methods = {.finish = text_table_write, .free = free_table},
};

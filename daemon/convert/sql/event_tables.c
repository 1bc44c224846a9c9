#include "convert/sql/event_tables.h"

#include "convert/model/values.h"
#include "convert/sql/event_layout.h"

/* A running session may have more schemas than when the catalog was made, so they are matched by name. */
static struct error *start(void *self)
{
	struct event_receiver *receiver = self;

	stack_store_begin_reading(receiver->stacks);
	vector_for_each(schema, &receiver->receiver.stream->schemas) {
		const struct sql_table *table = catalog_find(receiver->catalog, SQL_EVENTS, schema->name);
		struct event_route *route = vector_slot(&receiver->routes, receiver->routes.count);

		if (!table || !table->is_wanted)
			continue;
		route->inserter = &receiver->inserters[table - receiver->catalog->tables.items];
		inserter_open(route->inserter, receiver->database, table);
		vector_for_each(column, &table->columns)
			if (column->is_read)
				vector_push(&route->sources, {column->part, event_layout_find_field(column, schema)});
	}
	return NULL;
}

static struct value read_meaning(struct event_receiver *receiver, const struct event *event, uint32_t field)
{
	const struct stream *stream = receiver->receiver.stream;
	const struct schema *schema = stream_schema(stream, event);

	receiver->meaning.count = 0;
	if (!value_append_meaning(&receiver->meaning, stream, event, &schema->fields.items[field],
				  schema_read(schema, event, field)))
		return (struct value){VALUE_NULL};
	return (struct value){VALUE_TEXT, .bytes = vector_bytes(&receiver->meaning)};
}

static struct value read_cell(struct event_receiver *receiver, const struct event *event, struct cell_source source)
{
	const struct stream *stream = receiver->receiver.stream;
	const struct pool *pool = stream->pool;

	switch (source.part) {
	case PART_TIME:
		return value_if(!stream->trace->has_no_times, VALUE_SIGNED, event->time_ns);
	case PART_CPU:
		return value_of_id(event->cpu);
	case PART_PID:
		return value_of_id(event->pid);
	case PART_TID:
		return value_of_id(event->tid);
	case PART_COMM:
		return pool_string_value(pool, pool_task(pool, event->task)->thread_name);
	case PART_PROCESS:
		return pool_string_value(pool, pool_task(pool, event->task)->process_name);
	case PART_DURATION:
		return value_if(event->span.state, VALUE_UNSIGNED, event->span.duration_ns);
	case PART_CLIPPED:
		return value_if(event->span.state, VALUE_BOOLEAN, event->span.state == SPAN_CLIPPED);
	case PART_WEIGHT:
		return (struct value){VALUE_UNSIGNED, event->weight};
	case PART_STACK:
		return stack_store_add(receiver->stacks, pool, event->stack);
	case PART_WAKER_STACK:
		return stack_store_add(receiver->stacks, pool, event->wait ? event->wait->waker_stack : 0);
	default:
		if (!source.field)
			return (struct value){VALUE_NULL};
		return source.part == PART_MEANING ? read_meaning(receiver, event, source.field - 1)
						   : schema_read(stream_schema(stream, event), event, source.field - 1);
	}
}

static struct error *add(void *self, const struct event *event)
{
	struct event_receiver *receiver = self;
	const struct event_route *route = &receiver->routes.items[event->schema];
	const struct stream *stream = receiver->receiver.stream;

	/* So the tables of stacks have the same rows whichever events a query names beside them. */
	if (event->stack)
		stack_store_add(receiver->stacks, stream->pool, event->stack);
	if (event->wait)
		stack_store_add(receiver->stacks, stream->pool, event->wait->waker_stack);
	if (!route->inserter)
		return NULL;
	vector_for_each(source, &route->sources)
		inserter_add(route->inserter, read_cell(receiver, event, *source));
	return inserter_end_row(route->inserter);
}

static struct error *finish(void *self)
{
	struct event_receiver *receiver = self;

	vector_for_each(gap, &receiver->receiver.diagnostics->gaps)
		vector_push(receiver->gaps, string_copy(*gap));
	for (size_t index = 0; index < receiver->catalog->tables.count; index++)
		TRY(inserter_flush(&receiver->inserters[index]));
	return NULL;
}

void event_receiver_init(struct event_receiver *receiver, struct database *database, const struct catalog *catalog,
			 struct stack_store *stacks, string_vector *gaps)
{
	*receiver =
		(struct event_receiver){.receiver = {.start = start, .add = add, .finish = finish},
					.database = database,
					.catalog = catalog,
					.stacks = stacks,
					.gaps = gaps,
					.inserters = memory_allocate(catalog->tables.count, sizeof(struct inserter))};
}

void event_receiver_free(struct event_receiver *receiver)
{
	for (size_t index = 0; index < receiver->catalog->tables.count; index++)
		inserter_close(&receiver->inserters[index]);
	free(receiver->inserters);
	vector_for_each(route, &receiver->routes)
		vector_free(&route->sources);
	vector_free(&receiver->routes);
	vector_free(&receiver->meaning);
}

#include "convert/analyze/tables/rows.h"

#include "convert/analyze/select/operands.h"

/* These columns are fields of the rows' schema, though each row has them. They come before the row's values. */
enum { OWN_START, OWN_CLIPPED, OWN_PROCESS, OWN_COUNT };
enum { VALUES_MAX = 16 };

struct gate {
	struct table_stage common;
	struct stream *stream;
};

/* The selection may have cut the span since the row was made. */
static struct value read_field(const struct schema *schema, const struct event *event, uint32_t field)
{
	if (field == OWN_START)
		return value_if(event->span.start_ns != TIME_BEFORE_ALL, VALUE_SIGNED, event->span.start_ns);
	if (field == OWN_CLIPPED)
		return (struct value){VALUE_BOOLEAN, event->span.state == SPAN_CLIPPED};
	return ((const struct value *)event->payload.data)[field];
}

static void add_schema(struct stream *stream, const struct table_kind *kind, char *name)
{
	struct schema schema = {name, .role = ROLE_ROW, .is_extra = true, .is_derived = true, .read_field = read_field};

	schema.weight = kind->timing == TIMED_BY_START ? WEIGHT_NONE : WEIGHT_DELAY_NS;
	schema.is_cut_to_view = kind->timing == TIMED_AND_CUT;
	vector_push(&schema.fields, {!strcmp(kind->columns->name, "time_ns") ? "time_ns" : "start_ns", VALUE_SIGNED});
	vector_push(&schema.fields, {"clipped", VALUE_BOOLEAN});
	vector_push(&schema.fields, {"process", VALUE_TEXT});
	for (const struct column *column = kind->columns; column->name; column++) {
		enum value_kind other_kind = column->kind == COLUMN_JSON ? VALUE_JSON : VALUE_SIGNED;

		if (!STRING_IS_ONE_OF(column->name, "start_ns", "time_ns", "clipped", "process") &&
		    name_builtin(column->name) == BUILTIN_NONE)
			vector_push(&schema.fields,
				    {(char *)column->name, column->kind == COLUMN_TEXT ? VALUE_TEXT : other_kind});
	}
	vector_push(&stream->schemas, schema);
}

/* --event has chosen among the events that the rows are made from. */
static struct error *select_events(void *self)
{
	const struct gate *gate = self;
	const struct table_kind *kind = gate->common.kind;
	const struct trace *trace = gate->common.trace;

	vector_for_each(schema, &gate->stream->schemas)
		schema->is_selected = schema->role == ROLE_ROW ||
				      ((schema->is_selected || !gate->common.view->events.count) &&
				       (kind->reads ?: kind->follows_from)(
					       trace, &trace->schemas.items[schema - gate->stream->schemas.items]));
	return NULL;
}

static struct error *admit(void *self, struct event *event)
{
	return stream_schema(((struct gate *)self)->stream, event)->is_selected ? stage_pass(self, event) : NULL;
}

void rows_append_gate(struct stage **chain, const struct table_stage *common, struct stream *stream)
{
	static const struct stage_methods methods = {.start = select_events, .add = admit};
	struct gate *gate = stages_append(chain, &methods, sizeof(*gate));

	*gate = (struct gate){*common, stream};
	gate->common.stage.methods = &methods;
	add_schema(stream, common->kind, common->view->table);
}

uint32_t rows_add_task(const struct table_stage *rows, int32_t pid, int32_t tid, uint32_t name)
{
	return pool_add_task(rows->pool, (struct task){.pid = pid,
						       .tid = tid,
						       .process_name = pid == ID_UNKNOWN ? 0 : name,
						       .thread_name = name});
}

void rows_add(struct table_stage *rows, struct row row, const struct value *given, size_t count)
{
	const struct task *task = pool_task(rows->pool, row.task);
	struct value values[OWN_COUNT + VALUES_MAX] = {
		[OWN_PROCESS] = pool_string_value(rows->pool, task->pid == ID_UNKNOWN ? 0 : task->process_name)};
	struct event event = {row.span.start_ns,
			      rows->stream->schemas.count - 1,
			      row.cpu,
			      task->pid,
			      task->tid,
			      .count = 1,
			      .span = row.span,
			      .position = row.order,
			      .payload = {(const uint8_t *)values, sizeof(values)},
			      .is_resolved = true,
			      .task = row.task};

	memcpy(values + OWN_COUNT, given, count * sizeof(*given));
	/* A collector of rows is the end of their way, and tells of a failure only when it is finished. */
	error_free(stage_pass(rows, &event));
}

/* Calls, errors and times by system call. Time on a CPU orders the rows, so that an idle wait does not come first. */
#include "convert/analyze/tables/table_kind.h"
#include "convert/analyze/waits/calls.h"

struct call_key {
	uint32_t schema, thread_serial, group;
};

struct call_sum {
	SUM_BY(struct call_key);
	uint32_t task;
	uint64_t errors, incomplete, blocked_ns, field_weight;
};

struct syscalls {
	struct table_stage common;
	bool by_thread;
	AGGREGATOR(struct call_sum) rows;
};

static bool follows_from(const struct trace *trace, const struct schema *schema)
{
	return schema->role == ROLE_CALL_ENTER;
}

static struct error *start(void *self)
{
	struct syscalls *syscalls = self;

	syscalls->by_thread = !strcasecmp(syscalls->common.view->by ?: "", "thread");
	return NULL;
}

static struct error *add(void *self, struct event *event)
{
	struct syscalls *syscalls = self;
	const struct schema *schema = stream_schema(syscalls->common.stream, event);
	bool is_enter = schema->role == ROLE_CALL_ENTER;

	if (!is_enter && (schema->role != ROLE_CALL_EXIT || event->is_paired_exit))
		return stage_pass(self, event);
	uint32_t thread_serial = syscalls->by_thread ? pool_task(syscalls->common.pool, event->task)->thread_serial : 0;
	/* An enter's weight is the part within the selected time. */
	struct call_sum *row = aggregator_add(&syscalls->rows, is_enter, is_enter ? event->weight : 0,
					      is_enter ? event->schema : schema->partner, thread_serial, event->group);

	row->task = event->task;
	row->incomplete += !is_enter || (event->span.state != SPAN_WHOLE && !call_never_returns(schema));
	if (is_enter) {
		row->field_weight += event->field_weight;
		row->errors +=
			event->span.has_result && event->span.result < 0 && event->span.result >= -ERROR_NUMBER_MAX;
		row->blocked_ns += MIN(event->span.blocked_ns, event->weight);
	}
	if (is_enter && event->span.state == SPAN_WHOLE)
		vector_push(aggregator_durations(&syscalls->rows, row), event->span.duration_ns);
	return stage_pass(self, event);
}

static int compare_rows(const void *left, const void *right)
{
	const struct call_sum *a = left, *b = right;

	return COMPARE(b->field_weight, a->field_weight) ?: COMPARE(b->weight - b->blocked_ns, a->weight - a->blocked_ns) ?: COMPARE(b->weight, a->weight) ?: COMPARE(a->key.schema, b->key.schema);
}

/* "name=value name=value", as a string. */
static uint32_t describe_group(struct pool *pool, uint32_t group)
{
	AUTO_VECTOR byte_vector text = {0};
	size_t count;
	const struct group_label *labels = pool_group(pool, group, &count);

	for (size_t index = 0; index < count; index++)
		text_append_format(&text, "%s%s=%s", index ? " " : "", pool_string(pool, labels[index].name),
				   pool_string(pool, labels[index].value));
	return pool_add_string(pool, text_terminate(&text));
}

static struct error *finish(void *self)
{
	struct syscalls *syscalls = self;
	struct table *table = syscalls->common.table;
	struct pool *pool = syscalls->common.pool;
	const struct stream *stream = syscalls->common.stream;
	bool has_groups = syscalls->common.view->group_by.count, is_split = syscalls->common.trace->has_blocked_time;

	TABLE_ADD_COLUMNS(table, {"syscall", COLUMN_TEXT});
	if (syscalls->by_thread)
		TABLE_ADD_COLUMNS(table, {"pid", COLUMN_ID}, {"tid", COLUMN_ID}, {"comm", COLUMN_TEXT});
	if (stream->field_weight.name)
		TABLE_ADD_COLUMNS(table, {"weight", column_kind_of(stream->field_weight.kind)});
	TABLE_ADD_COLUMNS(table, {"calls", COLUMN_COUNT}, {"errors", COLUMN_COUNT}, {"total_ns", COLUMN_NS},
			  {"on_cpu_ns", COLUMN_NS}, {"blocked_ns", COLUMN_NS}, {"p50_ns", COLUMN_NS},
			  {"p99_ns", COLUMN_NS}, {"max_ns", COLUMN_NS}, {"incomplete", COLUMN_COUNT});
	if (has_groups)
		TABLE_ADD_COLUMNS(table, {"group", COLUMN_TEXT});
	vector_sort(&syscalls->rows, compare_rows);
	vector_for_each(row, &syscalls->rows) {
		const struct task *task = pool_task(pool, row->task);
		const struct schema *enter = &syscalls->common.stream->schemas.items[row->key.schema];
		bool has_times = aggregator_durations(&syscalls->rows, row)->count || !call_never_returns(enter);

		table_add_id(table, pool_add_string(pool, enter->call));
		if (syscalls->by_thread) {
			table_add_task_id(table, task->pid);
			table_add_task_id(table, task->tid);
			table_add_id(table, task->thread_name);
		}
		if (enter->has_field_weight)
			table_add_sum(table, row->field_weight, stream->field_weight.decimals);
		else if (stream->field_weight.name)
			table_add_id(table, 0);
		table_add_number(table, (double)row->count);
		table_add_number(table, (double)row->errors);
		table_add_number_if(table, has_times, row->weight);
		table_add_number_if(table, has_times && is_split, row->weight - row->blocked_ns);
		table_add_number_if(table, has_times && is_split, row->blocked_ns);
		table_add_percentiles(table, aggregator_durations(&syscalls->rows, row));
		table_add_number(table, (double)row->incomplete);
		if (has_groups)
			table_add_id(table, describe_group(pool, row->key.group));
	}
	return NULL;
}

static void free_state(void *self)
{
	aggregator_free(&((struct syscalls *)self)->rows);
}

const struct table_kind syscalls_table = {
	.row = "a system call, with its times",
	.absence = "it has no system call with both its enter and its exit; capture with --events syscalls, or perf's "
		   "-e 'syscalls:*'",
	.follows_from = follows_from,
	.size = sizeof(struct syscalls),
	.methods = {.start = start, .add = add, .finish = finish, .free = free_state},
	.sums_field_weight = true,
};

/* Calls, errors and times by system call. Time on a CPU orders the rows, so that an idle wait does not come first. */
#include "convert/analyze/calls.h"
#include "convert/analyze/report.h"

#include <sys/param.h>

/* Calls and errors, which come before the times. */
enum { COUNT_COLUMNS = 2 };

struct row {
	uint32_t schema, task, group;
	uint64_t calls, errors, incomplete;
	uint64_t total_ns, blocked_ns;
	duration_vector durations;
};

struct syscalls {
	bool by_thread;
	struct intern_table keys;
	VECTOR(struct row) rows;
};

static bool is_in(const struct trace *trace)
{
	vector_for_each(schema, &trace->schemas)
		if (schema->role == ROLE_CALL_ENTER)
			return true;
	return false;
}

static struct error *start(struct report *report)
{
	if (*report->by && !STRING_IS_ONE_OF(report->by, "call", "thread"))
		return error_usage("--by: a row of this table is a call or a thread, not '%s'", report->by);
	((struct syscalls *)report->state)->by_thread = !strcmp(report->by, "thread");
	if (is_in(report->trace))
		return NULL;
	return error_new("it has no system call with both its enter and its exit; capture with --events syscalls, or "
			 "perf's -e 'syscalls:*'");
}

static void add(struct report *report, const struct event *event)
{
	struct syscalls *syscalls = report->state;
	const struct schema *schema = &report->trace->schemas.items[event->schema];
	bool is_enter = schema->role == ROLE_CALL_ENTER;

	if (!is_enter && (schema->role != ROLE_CALL_EXIT || event->is_paired_exit))
		return;
	uint32_t key[] = {is_enter ? event->schema : schema->partner,
			  syscalls->by_thread ? trace_task(report->trace, event->task)->thread_serial : 0,
			  event->group};
	struct row *row = vector_slot(&syscalls->rows, intern(&syscalls->keys, key, sizeof(key)));

	row->schema = key[0];
	row->task = event->task;
	row->group = event->group;
	row->calls += is_enter;
	row->incomplete += !is_enter || (event->span.state != SPAN_WHOLE && !call_never_returns(schema));
	if (!is_enter)
		return;
	row->errors += event->span.has_result && event->span.result < 0 && event->span.result >= -ERROR_NUMBER_MAX;
	/* The weight is the part within the selected time. */
	row->total_ns += event->weight;
	row->blocked_ns += MIN(event->span.blocked_ns, event->weight);
	if (event->span.state == SPAN_WHOLE)
		vector_push(&row->durations, event->span.duration_ns);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(b->total_ns - b->blocked_ns, a->total_ns - a->blocked_ns) ?: COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a->schema, b->schema);
}

static void finish(struct report *report)
{
	struct syscalls *syscalls = report->state;
	struct table *table = &report->table;
	struct trace *trace = report->trace;
	bool has_groups = json_object_get(report->view, "group_by");

	TABLE_ADD_COLUMNS(table, {"syscall", COLUMN_TEXT});
	if (syscalls->by_thread)
		TABLE_ADD_COLUMNS(table, {"pid", COLUMN_ID}, {"tid", COLUMN_ID}, {"comm", COLUMN_TEXT});
	TABLE_ADD_COLUMNS(table, {"calls", COLUMN_COUNT}, {"errors", COLUMN_COUNT}, {"total_ns", COLUMN_NS},
			  {"on_cpu_ns", COLUMN_NS}, {"blocked_ns", COLUMN_NS}, {"p50_ns", COLUMN_NS},
			  {"p99_ns", COLUMN_NS}, {"max_ns", COLUMN_NS}, {"incomplete", COLUMN_COUNT});
	if (has_groups)
		TABLE_ADD_COLUMNS(table, {"group", COLUMN_TEXT});
	vector_sort(&syscalls->rows, compare_rows);
	vector_for_each(row, &syscalls->rows) {
		const struct task *task = trace_task(trace, row->task);
		bool has_times = row->durations.count || !call_never_returns(&trace->schemas.items[row->schema]);
		uint64_t sums[] = {row->calls, row->errors, row->total_ns, row->total_ns - row->blocked_ns,
				   row->blocked_ns};

		table_add_id(table, trace_add_string(trace, trace->schemas.items[row->schema].call));
		if (syscalls->by_thread) {
			table_add_task_id(table, task->pid);
			table_add_task_id(table, task->tid);
			table_add_id(table, task->thread_name);
		}
		/* Only a capture of our own knows how long a call was blocked. */
		for (size_t index = 0; index < ARRAY_LENGTH(sums); index++) {
			if ((!has_times && index >= COUNT_COLUMNS) ||
			    (trace->recording.is_one && index >= ARRAY_LENGTH(sums) - 2))
				vector_push(&table->cells, {.is_null = true});
			else
				table_add_number(table, (double)sums[index]);
		}
		table_add_percentiles(table, &row->durations);
		table_add_number(table, (double)row->incomplete);
		if (has_groups)
			table_add_id(table, trace_add_group_text(trace, row->group));
	}
}

static void free_state(void *state)
{
	struct syscalls *syscalls = state;

	vector_for_each(row, &syscalls->rows)
		vector_free(&row->durations);
	vector_free(&syscalls->rows);
	intern_table_free(&syscalls->keys);
}

const struct report_kind syscalls_report = {
	"syscalls", sizeof(struct syscalls),	    false, start, add, finish, free_state,
	is_in,	    "a system call, with its times"};

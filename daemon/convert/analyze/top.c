/* Self and total weight by function, module, thread, process or group. */
#include "convert/analyze/report.h"
#include "convert/analyze/roots.h"
#include "convert/model/measure.h"
#include "convert/model/sums.h"

enum row_kind { BY_FUNCTION, BY_MODULE, BY_THREAD, BY_PROCESS, BY_GROUP };

struct row_key {
	uint32_t group, name, module;
	int32_t id;
};

struct row {
	struct row_key key;
	uint64_t self, total;
	size_t last_sum; /* that was added to the total, plus one: a recursive function counts once */
};

struct top {
	enum row_kind by;
	struct roots roots; /* says which namesakes stay apart */
	struct measure measure;
	struct sums sums; /* a task stands in the place of the root */
	struct intern_table keys;
	VECTOR(struct row) rows;
};

static const char *const row_names[] = {"function", "module", "thread", "process", "group"};

static struct error *start(struct report *report)
{
	struct top *top = report->state;

	top->measure = measure_choose(report->trace);
	top->roots = roots_new(report->trace, report->view);
	/* Unlike a profile, the table has a column for the id, and so keeps them apart unless --ids says otherwise. */
	if (!json_object_get(report->view, "ids"))
		top->roots.shows_pid = top->roots.shows_tid = true;
	top->by = !*report->by && json_object_get(report->view, "group_by") ? BY_GROUP : BY_FUNCTION;
	while (*report->by && top->by < BY_GROUP && strcasecmp(report->by, row_names[top->by]) != 0)
		top->by++;
	return NULL;
}

static void add(struct report *report, const struct event *event)
{
	struct top *top = report->state;
	bool by_stack = top->by <= BY_MODULE;

	if (measure_includes(&top->measure, report->trace, event->schema))
		sums_add(&top->sums, &(struct event){.group = event->group,
						     .root = by_stack ? 0 : event->task,
						     .stack = by_stack ? event->stack : 0,
						     .count = event->count,
						     .weight = event->weight});
}

static void credit(struct top *top, struct row_key key, const struct sum *sum, bool is_self)
{
	struct row *row = vector_slot(&top->rows, intern(&top->keys, &key, sizeof(key)));
	uint64_t value = top->measure.weight ? sum->weight : sum->count;
	size_t number = sum - top->sums.sums.items + 1;

	row->key = key;
	row->self += is_self ? value : 0;
	row->total += row->last_sum == number ? 0 : value;
	row->last_sum = number;
}

static void credit_stack(struct top *top, struct trace *trace, const struct sum *sum)
{
	AUTO_VECTOR id_vector functions = {0};

	frames_list_functions(&trace->frames, sum->key.stack, &functions);
	if (!functions.count)
		credit(top, (struct row_key){sum->key.group, trace_add_string(trace, "[no stack]")}, sum, true);
	vector_for_each(id, &functions) {
		const struct function *function = frames_function(&trace->frames, *id);
		uint32_t module = trace_add_string(trace, trace_module_name(trace, function->module));

		if (top->by == BY_FUNCTION)
			credit(top, (struct row_key){sum->key.group, function->name, module}, sum,
			       id == functions.items);
		else if (module || id == functions.items)
			credit(top, (struct row_key){sum->key.group, module}, sum, id == functions.items);
	}
}

static void credit_task(struct top *top, const struct trace *trace, const struct sum *sum)
{
	const struct task *task = trace_task(trace, sum->key.root);
	struct row_key key = {sum->key.group};

	if (top->by != BY_GROUP) {
		key.name = top->by == BY_THREAD ? task->thread_name : roots_process_name(&top->roots, task);
		key.id = top->roots.shows_pid ? task->pid : ID_UNKNOWN;
		if (top->by == BY_THREAD && top->roots.shows_tid)
			key.id = task->tid;
	}
	credit(top, key, sum, true);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total) ?: COMPARE(b->key.name, a->key.name) ?: COMPARE(a->key.group, b->key.group);
}

static void add_group(struct report *report, uint32_t group)
{
	const json_t *names = json_object_get(report->view, "group_by");
	size_t count;
	const struct group_label *labels = trace_group(report->trace, group, &count);

	/* A group has those of the fields that its event has, in their order. */
	for (size_t index = 0, next = 0; index < json_array_size(names); index++) {
		bool has_field = next < count &&
				 labels[next].name == trace_add_string(report->trace,
								       json_string_value(json_array_get(names, index)));

		vector_push(&report->table.cells, {.id = has_field ? labels[next++].value : 0, .is_null = !has_field});
	}
}

static void add_columns(struct report *report, const struct top *top)
{
	const json_t *names = json_object_get(report->view, "group_by");
	enum column_kind kind = column_kind_of(top->measure.weight);
	struct table *table = &report->table;

	TABLE_ADD_COLUMNS(table, {"self", kind}, {"self_percent", COLUMN_PERCENT},
			  {"total", kind, .is_detail = top->by > BY_MODULE},
			  {"total_percent", COLUMN_PERCENT, .is_detail = top->by > BY_MODULE},
			  {"unit", COLUMN_TEXT, .is_detail = true});
	for (size_t index = 0; index < json_array_size(names); index++)
		TABLE_ADD_COLUMNS(table, {json_string_value(json_array_get(names, index)) ?: "", COLUMN_TEXT});
	if (top->by == BY_FUNCTION)
		TABLE_ADD_COLUMNS(table, {"module", COLUMN_TEXT});
	else if (top->by == BY_THREAD || top->by == BY_PROCESS)
		TABLE_ADD_COLUMNS(table, {top->by == BY_THREAD && top->roots.shows_tid ? "tid" : "pid", COLUMN_ID});
	if (top->by != BY_GROUP)
		TABLE_ADD_COLUMNS(table, {row_names[top->by], COLUMN_TEXT});
}

static void finish(struct report *report)
{
	struct top *top = report->state;
	struct table *table = &report->table;
	double whole = 0, divisor = (double)decimals_divisor(top->measure.decimals);

	vector_for_each(sum, &top->sums.sums) {
		if (top->by <= BY_MODULE)
			credit_stack(top, report->trace, sum);
		else
			credit_task(top, report->trace, sum);
		whole += (double)(top->measure.weight ? sum->weight : sum->count);
	}
	vector_sort(&top->rows, compare_rows);
	add_columns(report, top);
	vector_for_each(row, &top->rows) {
		table_add_number(table, (double)row->self / divisor);
		table_add_number(table, 100 * (double)row->self / (whole ?: 1));
		table_add_number(table, (double)row->total / divisor);
		table_add_number(table, 100 * (double)row->total / (whole ?: 1));
		table_add_id(table, trace_add_string(report->trace,
						     measure_unit(&(struct measure){.weight = top->measure.weight})));
		add_group(report, row->key.group);
		if (top->by == BY_FUNCTION)
			table_add_id(table, row->key.module);
		else if (top->by == BY_THREAD || top->by == BY_PROCESS)
			table_add_task_id(table, row->key.id);
		if (top->by != BY_GROUP)
			table_add_id(table, row->key.name);
	}
}

static void free_state(void *state)
{
	struct top *top = state;

	sums_free(&top->sums);
	intern_table_free(&top->keys);
	vector_free(&top->rows);
}

const struct report_kind top_report = {"top", sizeof(struct top), true, start, add, finish, free_state};

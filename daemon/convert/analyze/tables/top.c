/* Self and total weight by function, module, thread, process or group. */
#include "convert/analyze/select/roots.h"
#include "convert/analyze/tables/table_kind.h"
#include "convert/model/measure.h"

enum row_kind { BY_FUNCTION, BY_MODULE, BY_THREAD, BY_PROCESS, BY_GROUP };

struct row_key {
	uint32_t group, name, module;
	int32_t id;
};

struct row {
	SUM_BY(struct row_key); /* its own weight */
	uint64_t total;
	const struct sum *last_sum; /* that was added to the total: a recursive function counts once */
};

struct top {
	struct table_stage common;
	enum row_kind by;
	bool shows_pid, shows_tid;
	struct measure measure;
	stack_sums sums; /* a task stands in the place of the root */
	AGGREGATOR(struct row) rows;
};

static const char *const row_names[] = {"function", "module", "thread", "process", "group"};

static struct error *start(void *self)
{
	struct top *top = self;
	const struct view *view = top->common.view;
	/* Unlike a profile, the table has a column for the id, and so keeps namesakes apart unless --ids says
	 * otherwise. */
	const char *ids = view->ids ?: "thread", *by = view->by ?: "";

	top->measure = measure_choose(top->common.stream, top->common.diagnostics);
	top->shows_pid = strcmp(ids, "none") != 0;
	top->shows_tid = !strcmp(ids, "thread");
	top->by = !*by && view->group_by.count ? BY_GROUP : BY_FUNCTION;
	while (*by && top->by < BY_GROUP && strcasecmp(by, row_names[top->by]) != 0)
		top->by++;
	return NULL;
}

static struct error *add(void *self, struct event *event)
{
	struct top *top = self;
	bool by_stack = top->by <= BY_MODULE;

	if (measure_includes(&top->measure, top->common.stream, event->schema))
		aggregator_add(&top->sums, event->count, event->weight, .group = event->group,
			       .root = by_stack ? 0 : event->task, .stack = by_stack ? event->stack : 0);
	return stage_pass(self, event);
}

static void credit(struct top *top, const struct sum *sum, uint32_t name, uint32_t module, int32_t id, bool is_self)
{
	uint64_t value = top->measure.weight ? sum->weight : sum->count;
	struct row *row = aggregator_add(&top->rows, 0, is_self ? value : 0, sum->key.group, name, module, id);

	row->total += row->last_sum == sum ? 0 : value;
	row->last_sum = sum;
}

static void credit_stack(struct top *top, const struct sum *sum)
{
	struct pool *pool = top->common.pool;
	AUTO_VECTOR id_vector functions = {0};

	frames_list_functions(&pool->frames, sum->key.stack, &functions);
	if (!functions.count)
		credit(top, sum, pool_add_string(pool, "[no stack]"), 0, 0, true);
	vector_for_each(id, &functions) {
		const struct function *function = frames_function(&pool->frames, *id);
		uint32_t module = pool_add_string(pool, pool_module_name(pool, function->module));

		if (top->by == BY_FUNCTION)
			credit(top, sum, function->name, module, 0, id == functions.items);
		else if (module || id == functions.items)
			credit(top, sum, module, 0, 0, id == functions.items);
	}
}

static void credit_task(struct top *top, const struct sum *sum)
{
	const struct task *task = pool_task(top->common.pool, sum->key.root);
	int32_t pid = top->shows_pid ? task->pid : ID_UNKNOWN;

	if (top->by == BY_THREAD)
		credit(top, sum, task->thread_name, 0, top->shows_tid ? task->tid : pid, true);
	else if (top->by == BY_PROCESS)
		credit(top, sum, roots_process_name(top->common.view, top->common.pool, task), 0, pid, true);
	else
		credit(top, sum, 0, 0, 0, true);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(b->total, a->total) ?: COMPARE(b->key.name, a->key.name) ?: COMPARE(a->key.group, b->key.group);
}

static void add_columns(const struct top *top, struct table *table)
{
	enum column_kind kind = column_kind_of(top->measure.weight);

	TABLE_ADD_COLUMNS(table, {"self", kind}, {"self_percent", COLUMN_PERCENT},
			  {"total", kind, .is_detail = top->by > BY_MODULE},
			  {"total_percent", COLUMN_PERCENT, .is_detail = top->by > BY_MODULE},
			  {"unit", COLUMN_TEXT, .is_detail = true});
	table_add_group_columns(table, top->common.view);
	if (top->by == BY_FUNCTION)
		TABLE_ADD_COLUMNS(table, {"module", COLUMN_TEXT});
	else if (top->by == BY_THREAD || top->by == BY_PROCESS)
		TABLE_ADD_COLUMNS(table, {top->by == BY_THREAD && top->shows_tid ? "tid" : "pid", COLUMN_ID});
	if (top->by != BY_GROUP)
		TABLE_ADD_COLUMNS(table, {row_names[top->by], COLUMN_TEXT});
}

static struct error *finish(void *self)
{
	struct top *top = self;
	struct table *table = top->common.table;
	double whole = 0, divisor = (double)decimals_divisor(top->measure.decimals);

	vector_for_each(sum, &top->sums) {
		if (top->by <= BY_MODULE)
			credit_stack(top, sum);
		else
			credit_task(top, sum);
		whole += (double)(top->measure.weight ? sum->weight : sum->count);
	}
	vector_sort(&top->rows, compare_rows);
	add_columns(top, table);
	vector_for_each(row, &top->rows) {
		table_add_number(table, (double)row->weight / divisor);
		table_add_number(table, 100 * (double)row->weight / (whole ?: 1));
		table_add_number(table, (double)row->total / divisor);
		table_add_number(table, 100 * (double)row->total / (whole ?: 1));
		table_add_id(table, pool_add_string(top->common.pool,
						    measure_unit(&(struct measure){.weight = top->measure.weight})));
		table_add_group(table, top->common.pool, top->common.view, row->key.group);
		if (top->by == BY_FUNCTION)
			table_add_id(table, row->key.module);
		else if (top->by == BY_THREAD || top->by == BY_PROCESS)
			table_add_task_id(table, row->key.id);
		if (top->by != BY_GROUP)
			table_add_id(table, row->key.name);
	}
	return NULL;
}

static void free_state(void *self)
{
	struct top *top = self;

	aggregator_free(&top->sums);
	aggregator_free(&top->rows);
}

const struct table_kind top_table = {
	.size = sizeof(struct top),
	.methods = {.start = start, .add = add, .finish = finish, .free = free_state},
	.needs_stacks = true,
	.is_weighed = true,
};

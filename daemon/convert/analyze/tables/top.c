/* Self and total weight by function, line, stack, module, thread, process or group. */
#include "convert/analyze/tables/top.h"

#include "convert/analyze/select/roots.h"
#include "convert/analyze/tables/stack_table.h"
#include "convert/model/values.h"

/* Those up to BY_STACK come from stacks, and those up to BY_LINE have a total besides their own weight. */
enum row_kind { BY_FUNCTION, BY_MODULE, BY_LINE, BY_STACK, BY_THREAD, BY_PROCESS, BY_GROUP };

struct row_key {
	uint32_t group;
	uint32_t name; /* a string, or for BY_STACK a stack */
	uint32_t module, file;
	int32_t id; /* of a task, or a line's number */
};

struct row {
	SUM_BY(struct row_key); /* its own weight */
	uint64_t total;
	const struct stack_total *last_sum; /* that was added to the total: a recursive function counts once */
};

struct top {
	struct stack_table stacks;
	enum row_kind by;
	bool shows_pid, shows_tid;
	AGGREGATOR(struct row) rows;
	id_vector module_names; /* for each module: a string, once it is known */
};

static const char *const row_names[] = {"function", "module", "line", "stack", "thread", "process", "group"};

struct view top_settle_rows(const struct view *view, const struct trace *trace)
{
	struct view settled = *view;

	if (!view->by || view->by_fields.count != 1 || !view->group_by.count)
		return settled;
	vector_for_each(schema, &trace->schemas) {
		vector_for_each(field, &schema->fields)
			if (!strcasecmp(field->name, view->by))
				settled.by = NULL;
	}
	if (settled.by) {
		settled.group_by.count--;
		settled.by_fields.count = 0;
	}
	return settled;
}

static struct error *start(void *self)
{
	struct top *top = self;
	const struct view *view = top->stacks.common.view;
	/* Unlike a profile, the table has a column for the id, and so keeps namesakes apart unless --ids says
	 * otherwise. */
	const char *ids = view->ids ?: "thread", *by = view->by ?: "";

	top->shows_pid = strcmp(ids, "none") != 0;
	top->shows_tid = !strcmp(ids, "thread");
	top->by = !*by && view->group_by.count ? BY_GROUP : BY_FUNCTION;
	while (*by && top->by < BY_GROUP && strcasecmp(by, row_names[top->by]) != 0)
		top->by++;
	top->stacks.is_by_task = top->by > BY_STACK;
	return stack_table_start(self);
}

static void credit(struct top *top, const struct stack_total *sum, struct row_key key, bool is_self)
{
	struct row *row = aggregator_add(&top->rows, 0, is_self ? sum->weight : 0, sum->key.group, key.name, key.module,
					 key.file, key.id);

	row->total += row->last_sum == sum ? 0 : sum->weight;
	row->last_sum = sum;
}

static void credit_line(struct top *top, const struct stack_total *sum, struct line line, bool is_leaf)
{
	struct pool *pool = top->stacks.common.pool;
	const struct function *function = frames_function(&pool->frames, line.function);
	uint32_t *module = vector_slot(&top->module_names, function->module);

	*module = *module ?: pool_add_string(pool, pool_module_name(pool, function->module));
	struct row_key key = {.name = function->name, .module = *module};

	if (top->by == BY_LINE && line.number) {
		key.file = function->file;
		key.id = (int32_t)line.number;
	}
	if (top->by != BY_MODULE)
		credit(top, sum, key, is_leaf);
	else if (*module || is_leaf)
		credit(top, sum, (struct row_key){.name = *module}, is_leaf);
}

/* Stacks that differ only in their addresses become one. */
static uint32_t stack_of_names(struct pool *pool, uint32_t stack)
{
	AUTO_VECTOR id_vector functions = {0};
	uint32_t names = 0;

	for (frames_list_functions(&pool->frames, stack, &functions); functions.count;) {
		uint32_t name = frames_function(&pool->frames, functions.items[--functions.count])->name;

		names = frames_push(&pool->frames, names, frames_add_label(&pool->frames, name));
	}
	return names;
}

static void credit_stack(struct top *top, const struct stack_total *sum, uint32_t stack)
{
	struct pool *pool = top->stacks.common.pool;

	if (top->by == BY_STACK) {
		stack = stack ?: frames_push(&pool->frames, 0, pool_add_label(pool, "[no stack]"));
		credit(top, sum, (struct row_key){.name = stack_of_names(pool, stack)}, true);
		return;
	}
	if (!stack)
		credit(top, sum, (struct row_key){.name = pool_add_string(pool, "[no stack]")}, true);
	for (uint32_t id = stack; id; id = frames_stack(&pool->frames, id)->parent) {
		const struct location *location =
			frames_location(&pool->frames, frames_stack(&pool->frames, id)->location);

		for (size_t index = 0; index < location->line_count; index++)
			credit_line(top, sum, location->lines[index], id == stack && !index);
	}
}

static void credit_task(struct top *top, const struct stack_total *sum)
{
	const struct table_stage *common = &top->stacks.common;
	const struct task *task = pool_task(common->pool, sum->key.task);
	int32_t pid = top->shows_pid ? task->pid : ID_UNKNOWN;
	struct row_key key = {0};

	if (top->by == BY_THREAD)
		key = (struct row_key){.name = task->thread_name, .id = top->shows_tid ? task->tid : pid};
	else if (top->by == BY_PROCESS)
		key = (struct row_key){.name = roots_process_name(common->view, common->pool, task), .id = pid};
	credit(top, sum, key, true);
}

static int compare_by_self(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(b->total, a->total) ?: COMPARE(b->key.name, a->key.name) ?: COMPARE(a->key.group, b->key.group);
}

static int compare_by_total(const void *left, const void *right)
{
	return COMPARE(((const struct row *)right)->total, ((const struct row *)left)->total)
		       ?: compare_by_self(left, right);
}

static void add_columns(const struct top *top, struct table *table, bool is_text)
{
	enum column_kind kind = column_kind_of(top->stacks.measure.weight);

	TABLE_ADD_COLUMNS(table, {"self", kind}, {"self_percent", COLUMN_PERCENT},
			  {"total", kind, .is_detail = top->by > BY_LINE},
			  {"total_percent", COLUMN_PERCENT, .is_detail = top->by > BY_LINE},
			  {"unit", COLUMN_TEXT, .is_detail = true});
	table_add_group_columns(table, top->stacks.common.view);
	if (top->by == BY_FUNCTION)
		TABLE_ADD_COLUMNS(table, {"module", COLUMN_TEXT}, {"function", COLUMN_TEXT});
	else if (top->by == BY_LINE)
		TABLE_ADD_COLUMNS(table, {"module", COLUMN_TEXT}, {"file", COLUMN_TEXT}, {"line", COLUMN_ID},
				  {"function", COLUMN_TEXT});
	else if (top->by == BY_STACK)
		TABLE_ADD_COLUMNS(table, {"stack", is_text ? COLUMN_TEXT : COLUMN_STACK});
	else if (top->by == BY_THREAD || top->by == BY_PROCESS)
		TABLE_ADD_COLUMNS(table, {top->by == BY_THREAD && top->shows_tid ? "tid" : "pid", COLUMN_ID},
				  {row_names[top->by], COLUMN_TEXT});
	else if (top->by == BY_MODULE)
		TABLE_ADD_COLUMNS(table, {"module", COLUMN_TEXT});
}

/* A terminal would show only three frames of a cell that is a stack. */
static uint32_t spell_stack(const struct stream *stream, uint32_t stack)
{
	AUTO_VECTOR byte_vector text = {0};

	value_append_stack(&text, stream, stack, " < ", TEXT_PLAIN);
	return pool_add_string(stream->pool, text_terminate(&text));
}

static void add_row(const struct top *top, struct table *table, const struct row *row, bool is_text)
{
	const struct table_stage *common = &top->stacks.common;
	struct row_key key = row->key;

	stack_table_add_weight(&top->stacks, table, row->weight);
	stack_table_add_weight(&top->stacks, table, row->total);
	stack_table_add_unit(&top->stacks, table);
	table_add_group(table, common->pool, common->view, key.group);
	if (top->by == BY_FUNCTION || top->by == BY_LINE)
		table_add_id(table, key.module);
	else if (top->by == BY_THREAD || top->by == BY_PROCESS)
		table_add_task_id(table, key.id);
	if (top->by == BY_LINE) {
		table_add_id(table,
			     is_text ? pool_add_string(common->pool, basename(pool_string(common->pool, key.file)))
				     : key.file);
		table_add_number_if(table, key.id, (uint32_t)key.id);
	}
	if (top->by != BY_GROUP)
		table_add_id(table, top->by == BY_STACK && is_text ? spell_stack(common->stream, key.name) : key.name);
}

static void fill(struct top *top, struct table *table, bool is_text)
{
	vector_for_each(sum, &top->stacks.totals) {
		if (top->by > BY_STACK)
			credit_task(top, sum);
		else
			credit_stack(top, sum, stack_table_stack(&top->stacks, sum, is_text && top->by != BY_MODULE));
	}
	vector_sort(&top->rows, !strcmp(top->stacks.common.view->order, "total") ? compare_by_total : compare_by_self);
	add_columns(top, table, is_text);
	vector_for_each(row, &top->rows)
		add_row(top, table, row, is_text);
	if (top->stacks.has_left_frames_out)
		table->note = string_copy(OWN_CODE_NOTE);
	aggregator_free(&top->rows);
	memset(&top->rows, 0, sizeof(top->rows));
}

static struct error *finish(void *self)
{
	struct top *top = self;
	const struct table_stage *common = &top->stacks.common;
	bool differs_in_text = top->by == BY_LINE || top->by == BY_STACK ||
			       (top->by == BY_FUNCTION && stack_table_charges_own_code(&top->stacks));

	fill(top, common->table, common->is_text);
	if (!common->is_text && differs_in_text)
		fill(top, stack_table_for_terminal(&top->stacks), true);
	return NULL;
}

static void free_state(void *self)
{
	vector_free(&((struct top *)self)->module_names);
	stack_table_free(self);
}

const struct table_kind top_table = {
	.size = sizeof(struct top),
	.methods = {.start = start, .add = stack_table_add, .finish = finish, .free = free_state},
	.needs_stacks = true,
	.is_weighed = true,
};

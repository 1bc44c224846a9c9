/* `tracectl why`: a row for each chain of wakers and its cause. A terminal gets them as a tree. */
#include "convert/analyze/tables/why_tree.h"
#include "convert/analyze/why/chain_filter.h"
#include "convert/analyze/why/places.h"
#include "convert/model/values.h"

struct why {
	struct table_stage common;
	struct explanation explanation;
};

/* With no selection, the rows of threads that stalled come first. */
enum row_class { CLASS_STALLED, CLASS_RUNNING, CLASS_IDLE };

struct ranked_row {
	enum row_class class;
	const struct why_row *row;
};

static struct error *add(void *self, struct event *event)
{
	timelines_select(((struct why *)self)->common.timelines, event);
	return NULL;
}

static void append_stack(byte_vector *out, const struct stream *stream, const char *key, uint32_t stack)
{
	json_append_key(out, key);
	vector_push(out, '[');
	value_append_stack(out, stream, stack, ",", TEXT_JSON);
	vector_push(out, ']');
}

static void append_member(byte_vector *out, const char *key, struct value value)
{
	json_append_key(out, key);
	value_append(out, value, TEXT_JSON);
}

static void append_hop(byte_vector *out, const struct stream *stream, const struct hop *hop)
{
	const struct task *task = pool_task(stream->pool, hop->task);
	AUTO_VECTOR byte_vector place = {0};

	place_append(&place, stream->pool, hop->stack, 1);
	json_append_comma(out);
	vector_push(out, '{');
	append_member(out, "pid", value_of_id(task->pid));
	append_member(out, "tid", value_of_id(task->tid));
	append_member(out, "comm", pool_string_value(stream->pool, task->thread_name));
	append_stack(out, stream, "stack", hop->stack);
	append_member(out, "place",
		      (struct value){place.count ? VALUE_TEXT : VALUE_NULL, .bytes = vector_bytes(&place)});
	append_member(out, "lock", pool_string_value(stream->pool, hop->lock_name));
	if (hop->wake_stack)
		append_stack(out, stream, "wake_stack", hop->wake_stack);
	vector_push(out, '}');
}

static int compare_rows(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	return COMPARE(a->class, b->class) ?: COMPARE(b->row->total_ns, a->row->total_ns) ?: COMPARE(a->row, b->row);
}

static enum row_class classify(const struct why *why, const struct why_row *row)
{
	if (why_has_selection(why->common.view))
		return CLASS_STALLED;
	if (row->key.is_idle)
		return CLASS_IDLE;
	return why_is_own_run(&why->explanation, row) ? CLASS_RUNNING : CLASS_STALLED;
}

static void add_rows(struct why *why)
{
	const struct explanation *explanation = &why->explanation;
	struct table *table = why->common.table;
	struct pool *pool = why->common.pool;
	AUTO_VECTOR VECTOR(struct ranked_row) rows = {0};
	AUTO_VECTOR byte_vector chain = {0};
	AUTO_VECTOR id_vector hops = {0};
	double whole_ns = 0;

	vector_for_each(row, &explanation->rows) {
		vector_push(&rows, {classify(why, row), row});
		whole_ns += row->total_ns;
	}
	vector_sort(&rows, compare_rows);
	if (why->common.view->limit > 0)
		rows.count = MIN(rows.count, (uint64_t)why->common.view->limit);
	vector_for_each(ranked, &rows) {
		const struct why_row *row = ranked->row;

		chain.count = 0;
		vector_push(&chain, '[');
		explanation_list_hops(explanation, row->key.chain, &hops);
		vector_for_each(hop, &hops)
			append_hop(&chain, why->common.stream, explanation_hop(explanation, *hop));
		vector_push(&chain, ']');
		table_add_group(table, pool, why->common.view, row->key.tag);
		table_add_number(table, (double)(uint64_t)MIN(row->total_ns + 0.5, 1e19));
		table_add_number(table, 100 * row->total_ns / whole_ns);
		table_add_id(table, pool_add_string(pool, cause_name(row->key.cause)));
		table_add_id(table, pool_add_string(pool, cause_reason(row->key.cause)));
		table_add_value(table, pool, (struct value){VALUE_BOOLEAN, row->key.is_idle});
		table_add_value(table, pool, (struct value){VALUE_JSON, .bytes = vector_bytes(&chain)});
	}
}

static struct error *finish(void *self)
{
	struct why *why = self;
	struct table *table = why->common.table;

	explanation_init(&why->explanation, why->common.timelines);
	explanation_add_selection(&why->explanation);
	explanation_finish(&why->explanation);
	bool is_known = why->explanation.rows.count;

	if (view_filters_stacks(why->common.view))
		chain_filter_apply(&why->explanation, why->common.filter);
	table_add_group_columns(table, why->common.view);
	TABLE_ADD_COLUMNS(table, {"total_ns", COLUMN_NS}, {"percent", COLUMN_PERCENT}, {"cause", COLUMN_TEXT},
			  {"reason", COLUMN_TEXT}, {"idle", COLUMN_ID}, {"chain", COLUMN_JSON});
	if (!why->explanation.rows.count && why->common.diagnostics->counts[COUNT_SELECTED])
		diagnostics_warn(why->common.diagnostics,
				 is_known ? "--focus and --ignore have left none of the chains"
					  : "none of the selected threads is known in the selected time");
	why_tree_append(&table->text, &why->explanation, why->common.view);
	if (!why->common.is_text)
		add_rows(why);
	return NULL;
}

static void free_state(void *self)
{
	explanation_free(&((struct why *)self)->explanation);
}

const struct table_kind why_table = {
	.size = sizeof(struct why),
	.methods = {.add = add, .finish = finish, .free = free_state},
	.needs_stacks = true,
	.filters_stacks = true,
};

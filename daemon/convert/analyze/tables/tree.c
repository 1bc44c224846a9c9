/* `tracectl tree`: a row for each path of calls, each followed by the paths that go on from it, the heaviest first. */
#include "base/quantity.h"
#include "convert/analyze/tables/stack_table.h"

/* Text shows the paths with at least 1% of the whole, and raises that percentage while it has too many rows. */
enum { TEXT_ROWS_MAX = 60, LEAST_PERCENT_MAX = 10 };

struct node_key {
	uint32_t parent, group;
	uint32_t name, module; /* strings */
};

/* Its weight is the total. The first node is the root of all, and has no row. */
struct node {
	SUM_BY(struct node_key);
	uint64_t self;
	uint32_t depth;
	/* Among the nodes that are shown. */
	uint32_t first_child, next_sibling;
	uint32_t indent, row_number;
};

struct tree {
	struct stack_table stacks;
	AGGREGATOR(struct node) nodes;
};

static uint32_t add_node(struct tree *tree, uint32_t parent, const struct stack_total *sum, uint32_t name,
			 uint32_t module)
{
	struct node *node = aggregator_add(&tree->nodes, 0, sum->weight, parent, sum->key.group, name, module);

	node->depth = tree->nodes.items[parent].depth + 1;
	return node->id;
}

static void add_paths(struct tree *tree, bool charges_own_code)
{
	struct pool *pool = tree->stacks.common.pool;
	bool is_of_callers = tree->stacks.common.view->callers;
	AUTO_VECTOR id_vector functions = {0}, module_names = {0};

	aggregator_add(&tree->nodes, 0, 0, .parent = UINT32_MAX);
	vector_for_each(sum, &tree->stacks.totals) {
		uint32_t node = 0, leaf = 0;

		functions.count = 0;
		frames_list_functions(&pool->frames, stack_table_stack(&tree->stacks, sum, charges_own_code),
				      &functions);
		if (!functions.count)
			leaf = add_node(tree, 0, sum, pool_add_string(pool, "[no stack]"), 0);
		for (size_t step = 0; step < functions.count; step++) {
			size_t index = is_of_callers ? step : functions.count - 1 - step;
			const struct function *function = frames_function(&pool->frames, functions.items[index]);
			uint32_t *module = vector_slot(&module_names, function->module);

			*module = *module ?: pool_add_string(pool, pool_module_name(pool, function->module));
			node = add_node(tree, node, sum, function->name, *module);
			leaf = index ? leaf : node;
		}
		tree->nodes.items[leaf].self += sum->weight;
	}
}

/* A node comes after its parent, which weighs no less and is older. */
static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct node *nodes = context, *a = &nodes[*(const uint32_t *)left], *b = &nodes[*(const uint32_t *)right];

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->id, b->id);
}

static bool reaches(const struct tree *tree, uint32_t id, unsigned percent)
{
	return 100 * (double)tree->nodes.items[id].weight >= percent * tree->stacks.whole;
}

/* Drops the lightest nodes from the list. Gives the least percentage of those that stay, or 0 if that did not decide.
 */
static unsigned prune(const struct tree *tree, id_vector *heaviest, bool is_text)
{
	int64_t limit = tree->stacks.common.view->limit;
	unsigned percent = 0;

	if (limit != VIEW_UNSET || !is_text) {
		heaviest->count = limit > 0 ? MIN(heaviest->count, (uint64_t)limit) : heaviest->count;
		return 0;
	}
	size_t count = heaviest->count;

	do {
		percent++;
		while (count && !reaches(tree, heaviest->items[count - 1], percent))
			count--;
	} while (count > TEXT_ROWS_MAX && percent < LEAST_PERCENT_MAX);
	/* A profile can be so flat that no path reaches the percentage. */
	heaviest->count = count ?: MIN(heaviest->count, TEXT_ROWS_MAX);
	return count ? percent : 0;
}

static void add_columns(const struct tree *tree, struct table *table)
{
	enum column_kind kind = column_kind_of(tree->stacks.measure.weight);

	TABLE_ADD_COLUMNS(table, {"id", COLUMN_ID, .is_detail = true}, {"parent_id", COLUMN_ID, .is_detail = true},
			  {"depth", COLUMN_ID, .is_detail = true}, {"total", kind}, {"total_percent", COLUMN_PERCENT},
			  {"self", kind}, {"self_percent", COLUMN_PERCENT, .is_detail = true},
			  {"unit", COLUMN_TEXT, .is_detail = true});
	table_add_group_columns(table, tree->stacks.common.view);
	TABLE_ADD_COLUMNS(table, {"module", COLUMN_TEXT}, {"function", COLUMN_TEXT});
}

/* Only a branch moves to the right, so that a deep stack stays on the screen. A dash marks where each one starts. */
static uint32_t indent_name(struct tree *tree, struct node *node)
{
	const struct node *parent = &tree->nodes.items[node->key.parent];
	bool is_branch = !parent->id || tree->nodes.items[parent->first_child].next_sibling;
	struct pool *pool = tree->stacks.common.pool;

	node->indent = parent->indent + is_branch;
	AUTO_FREE char *text =
		string_format("%*s%s", 2 * (int)node->indent, is_branch ? "- " : "", pool_string(pool, node->key.name));

	return pool_add_string(pool, text);
}

static void add_row(struct tree *tree, struct table *table, struct node *node, bool is_text)
{
	node->row_number = table_row_count(table) + 1;
	table_add_number(table, node->row_number);
	table_add_number_if(table, node->key.parent, tree->nodes.items[node->key.parent].row_number);
	table_add_number(table, node->depth - 1);
	stack_table_add_weight(&tree->stacks, table, node->weight);
	stack_table_add_weight(&tree->stacks, table, node->self);
	stack_table_add_unit(&tree->stacks, table);
	table_add_group(table, tree->stacks.common.pool, tree->stacks.common.view, node->key.group);
	table_add_id(table, node->key.module);
	table_add_id(table, is_text ? indent_name(tree, node) : node->key.name);
}

/* A loop, since a profile that was read may have stacks of any depth. */
static void add_rows(struct tree *tree, struct table *table, const id_vector *heaviest, bool is_text)
{
	struct node *nodes = tree->nodes.items;

	for (size_t index = heaviest->count; index-- > 0;) {
		struct node *node = &nodes[heaviest->items[index]];

		node->next_sibling = nodes[node->key.parent].first_child;
		nodes[node->key.parent].first_child = node->id;
	}
	for (uint32_t id = nodes->first_child; id;) {
		add_row(tree, table, &nodes[id], is_text);
		if (nodes[id].first_child) {
			id = nodes[id].first_child;
			continue;
		}
		while (id && !nodes[id].next_sibling)
			id = nodes[id].key.parent;
		id = nodes[id].next_sibling;
	}
}

static char *write_note(const struct tree *tree, size_t left_out, unsigned least_percent)
{
	byte_vector note = {0};

	if (left_out)
		text_append_format(&note, "and %s more row%s", count_text(left_out).text, plural(left_out));
	if (left_out && least_percent)
		text_append_format(&note, " below %u%%", least_percent);
	if (left_out)
		text_append_raw(&note, ", which --limit 0 shows");
	if (tree->stacks.has_left_frames_out)
		text_append_raw(&note, left_out ? "\n" OWN_CODE_NOTE : OWN_CODE_NOTE);
	return note.count ? text_terminate(&note) : NULL;
}

static void fill(struct tree *tree, struct table *table, bool is_text)
{
	AUTO_VECTOR id_vector heaviest = {0};

	/* Every tree of callers would otherwise have the scheduler or the tracer as its one root. */
	add_paths(tree, is_text && tree->stacks.common.view->callers);
	for (uint32_t id = 1; id < tree->nodes.count; id++)
		vector_push(&heaviest, id);
	if (heaviest.count)
		qsort_r(heaviest.items, heaviest.count, sizeof(uint32_t), compare_nodes, tree->nodes.items);
	unsigned least_percent = prune(tree, &heaviest, is_text);

	add_columns(tree, table);
	add_rows(tree, table, &heaviest, is_text);
	table->is_pruned = true;
	table->note = write_note(tree, tree->nodes.count - 1 - heaviest.count, least_percent);
	aggregator_free(&tree->nodes);
	memset(&tree->nodes, 0, sizeof(tree->nodes));
}

static struct error *finish(void *self)
{
	struct tree *tree = self;

	if (!tree->stacks.common.is_text)
		fill(tree, tree->stacks.common.table, false);
	fill(tree, stack_table_for_terminal(&tree->stacks), true);
	return NULL;
}

const struct table_kind tree_table = {
	.size = sizeof(struct tree),
	.methods = {.start = stack_table_start, .add = stack_table_add, .finish = finish, .free = stack_table_free},
	.needs_stacks = true,
	.is_weighed = true,
};

#include "convert/analyze/tables/why_tree.h"

#include "base/quantity.h"
#include "convert/analyze/why/places.h"
#include "convert/model/values.h"

enum {
	THREADS_SHOWN = 10, /* in each section, without --limit */
	PERCENT_SHOWN_MIN = 1,
};

/* These are the first nodes. The children of each are threads. */
enum section { SECTION_BUSY, SECTION_IDLE, SECTION_RUNNING, SECTION_COUNT };

/* The names and the text are strings. */
struct node_key {
	uint32_t parent;
	uint32_t has_thread, process_name, thread_name;
	int32_t id; /* of the thread or its process, where --ids keeps namesakes apart */
	uint32_t text;
};

struct node {
	struct node_key key;
	double total_ns;
	double rank_ns; /* for a thread: what it did not spend running */
	uint32_t thread_count;
	int32_t tid; /* of the first */
	id_vector children;
};

struct tree {
	const struct explanation *explanation;
	const struct view *view;
	struct pool *pool;
	MAP(struct node) nodes;
	struct intern_table threads_seen; /* pairs of a node and a tid */
	MAP(uint32_t) places;		  /* by stack and number of frames: a string, plus one */
	byte_vector text;
	byte_vector *out;
};

/* Adds the time to a child of the node, and gives that child. The task is NULL for a line that names no thread. */
static uint32_t add_node(struct tree *tree, uint32_t parent, const struct task *task, double size_ns)
{
	const char *ids = tree->view->ids ?: "none";
	struct node_key key = {.parent = parent, .text = pool_add_bytes(tree->pool, vector_bytes(&tree->text))};

	if (task) {
		key.has_thread = true;
		key.process_name = task->process_name;
		key.thread_name = task->thread_name;
		key.id = !strcmp(ids, "thread") ? task->tid : !strcmp(ids, "process") ? task->pid : 0;
	}
	uint32_t id = intern(&tree->nodes.keys, &key, sizeof(key));

	if (id == tree->nodes.count) {
		vector_push(&tree->nodes, {.key = key, .tid = task ? task->tid : ID_UNKNOWN});
		vector_push(&tree->nodes.items[parent].children, id);
	}
	uint32_t pair[] = {id, task ? task->tid : 0};

	tree->nodes.items[id].total_ns += size_ns;
	tree->nodes.items[id].thread_count += task && intern_insert(&tree->threads_seen, pair, sizeof(pair));
	tree->text.count = 0;
	return id;
}

/* As a string. */
static uint32_t place_of(struct tree *tree, uint32_t stack, uint32_t frame_count)
{
	uint32_t key[] = {stack, frame_count}, *place = map_slot(&tree->places, key);

	if (!*place) {
		AUTO_VECTOR byte_vector text = {0};

		place_append(&text, tree->pool, stack, frame_count);
		*place = pool_add_bytes(tree->pool, vector_bytes(&text)) + 1;
	}
	return *place - 1;
}

static void append_place(struct tree *tree, uint32_t stack, uint32_t frame_count, const char *fallback)
{
	uint32_t place = place_of(tree, stack, frame_count);

	text_append_raw(&tree->text, place ? pool_string(tree->pool, place) : fallback);
}

static void append_wait(struct tree *tree, const struct hop *hop)
{
	if (hop->lock_name) {
		text_append_raw(&tree->text, "lock ");
		text_append(&tree->text, pool_bytes(tree->pool, hop->lock_name), TEXT_TERMINAL);
		text_append_raw(&tree->text, " in ");
	}
	append_place(tree, hop->stack, WHY_WAIT_FRAMES, "a wait");
}

static void add_last_hop(struct tree *tree, uint32_t node, const struct task *task, const struct why_row *row)
{
	const struct hop *hop = explanation_hop(tree->explanation, row->key.chain);
	enum cause cause = row->key.cause;

	if (cause != CAUSE_RUNNING && cause != CAUSE_RUNNABLE && (hop->stack || hop->lock_name)) {
		append_wait(tree, hop);
		vector_push(&tree->text, ' ');
	}
	text_append_format(&tree->text, "[%s%s%s]", cause_name(cause), cause_reason(cause) ? ": " : "",
			   cause_reason(cause) ?: "");
	node = add_node(tree, node, task, row->total_ns);
	if (cause != CAUSE_RUNNING || (!hop->stack && !hop->wake_stack))
		return;
	text_append_raw(&tree->text, hop->stack ? "" : "no samples; it then woke its waiter in ");
	append_place(tree, hop->stack ?: hop->wake_stack, WHY_RUN_FRAMES, "[no stack]");
	add_node(tree, node, NULL, row->total_ns);
}

static void append_group(struct tree *tree, uint32_t group)
{
	size_t count;
	const struct group_label *labels = pool_group(tree->pool, group, &count);

	for (size_t index = 0; index < count; index++) {
		text_append_raw(&tree->text, index ? " " : "");
		text_append(&tree->text, pool_bytes(tree->pool, labels[index].name), TEXT_TERMINAL);
		vector_push(&tree->text, '=');
		text_append(&tree->text, pool_bytes(tree->pool, labels[index].value), TEXT_TERMINAL);
	}
}

/* Namesakes that wait for each other at one place stand in a queue, and the tree shows it as one. */
static bool is_in_queue(struct tree *tree, const struct hop *hop)
{
	const struct hop *before = explanation_hop(tree->explanation, hop->before);
	uint32_t place = place_of(tree, hop->stack, WHY_WAIT_FRAMES);

	return hop->before && place && place == place_of(tree, before->stack, WHY_WAIT_FRAMES) &&
	       hop->lock_name == before->lock_name && !tree->view->ids &&
	       pool_task(tree->pool, hop->task)->thread_name == pool_task(tree->pool, before->task)->thread_name;
}

static void add_row(struct tree *tree, const struct why_row *row, const id_vector *hops)
{
	bool is_own_run = why_is_own_run(tree->explanation, row);
	enum section section = is_own_run && !why_has_selection(tree->view) ? SECTION_RUNNING : SECTION_BUSY;

	append_group(tree, row->key.tag);
	uint32_t node = add_node(tree, row->key.is_idle ? SECTION_IDLE : section,
				 pool_task(tree->pool, explanation_hop(tree->explanation, hops->items[0])->task),
				 row->total_ns);

	tree->nodes.items[node].rank_ns += is_own_run ? 0 : row->total_ns;
	vector_for_each(id, hops) {
		const struct hop *hop = explanation_hop(tree->explanation, *id);
		const struct task *task = hop->before ? pool_task(tree->pool, hop->task) : NULL;

		if (*id == row->key.chain) {
			add_last_hop(tree, node, task, row);
		} else if (!is_in_queue(tree, hop)) {
			append_wait(tree, hop);
			node = add_node(tree, node, task, row->total_ns);
		}
	}
}

static int compare_children(const void *left, const void *right, void *context)
{
	const struct node *nodes = context, *a = &nodes[*(const uint32_t *)left], *b = &nodes[*(const uint32_t *)right];

	return COMPARE(b->rank_ns, a->rank_ns) ?: COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a, b);
}

static void begin_line(const struct tree *tree, double size_ns, double whole_ns, int depth)
{
	AUTO_VECTOR byte_vector time = {0};

	text_append_time(&time, (double)(uint64_t)MIN(size_ns + 0.5, 1e19));
	text_append_format(tree->out, "%10s  %5.1f%%  %*s", text_terminate(&time), 100 * size_ns / whole_ns, 2 * depth,
			   "");
}

static void append_thread(const struct tree *tree, const struct node *node)
{
	const struct node_key *key = &node->key;
	const char *process = pool_string(tree->pool, key->process_name),
		   *thread = pool_string(tree->pool, key->thread_name);

	/* The kernel cuts a thread's name short, and the process has the whole of it. */
	text_append(tree->out, bytes_of_string(*process ? process : *thread ? thread : "thread"), TEXT_TERMINAL);
	if (*process && !string_starts_with(process, thread)) {
		vector_push(tree->out, '/');
		text_append(tree->out, bytes_of_string(thread), TEXT_TERMINAL);
	}
	if (node->thread_count > 1)
		text_append_format(tree->out, " (%u threads)", node->thread_count);
	else if (node->tid != ID_UNKNOWN)
		text_append_format(tree->out, " (%d)", node->tid);
	text_append_raw(tree->out, key->text ? ": " : "");
}

static void sort_children(const struct tree *tree, const struct node *node)
{
	if (node->children.count)
		qsort_r(node->children.items, node->children.count, sizeof(uint32_t), compare_children,
			tree->nodes.items);
}

static void append_line(const struct tree *tree, const struct node *node, double whole_ns, int depth)
{
	begin_line(tree, node->total_ns, whole_ns, depth);
	if (node->key.has_thread)
		append_thread(tree, node);
	text_append_format(tree->out, "%s\n", pool_string(tree->pool, node->key.text));
	sort_children(tree, node);
}

static void append_branch(const struct tree *tree, const struct node *node, double whole_ns, int depth)
{
	double least_ns = whole_ns * PERCENT_SHOWN_MIN / 100, pruned_ns = 0;
	size_t pruned_count = 0;

	append_line(tree, node, whole_ns, depth);
	vector_for_each(id, &node->children) {
		const struct node *child = &tree->nodes.items[*id];

		/* Every branch that is shown leads to a cause. */
		if (child->total_ns >= least_ns || id == node->children.items) {
			append_branch(tree, child, whole_ns, depth + 1);
		} else {
			pruned_ns += child->total_ns;
			pruned_count++;
		}
	}
	if (pruned_ns < least_ns)
		return;
	begin_line(tree, pruned_ns, whole_ns, depth + 1);
	text_append_format(tree->out, "%s more, each under %d%%\n", count_text(pruned_count).text, PERCENT_SHOWN_MIN);
}

static void append_section(const struct tree *tree, enum section section, const char *heading, bool is_brief)
{
	const struct node *top = &tree->nodes.items[section];
	size_t limit = tree->view->limit == VIEW_UNSET ? THREADS_SHOWN : (size_t)tree->view->limit ?: SIZE_MAX;

	if (!top->children.count)
		return;
	sort_children(tree, top);
	text_append_format(tree->out, "%s%10s  %6s  %s\n", tree->out->count ? "\n" : "", "TIME", "SHARE", heading);
	for (size_t index = 0; index < MIN(limit, top->children.count); index++) {
		const struct node *thread = &tree->nodes.items[top->children.items[index]];

		if (is_brief) {
			append_line(tree, thread, thread->total_ns, 0);
			append_line(tree, &tree->nodes.items[thread->children.items[0]], thread->total_ns, 1);
		} else {
			text_append_raw(tree->out, index ? "\n" : "");
			append_branch(tree, thread, thread->total_ns, 0);
		}
	}
	if (top->children.count > limit && tree->view->limit == VIEW_UNSET)
		text_append_format(tree->out, "and %s more, which --limit 0 shows\n",
				   count_text(top->children.count - limit).text);
}

static void append_sections(const struct tree *tree)
{
	const struct node *sections = tree->nodes.items;
	bool has_selection = why_has_selection(tree->view);
	uint64_t period_ns = tree->explanation->timelines->period_max_ns;

	append_section(tree, SECTION_BUSY,
		       has_selection ? "THREAD, WHERE IT WAS, AND WHAT ITS WAKER WAS DOING"
				     : "THREAD THAT STALLED, WHERE, AND WHAT ITS WAKER WAS DOING",
		       false);
	append_section(tree, SECTION_IDLE, "IDLE: WAITING FOR WORK, OR ASLEEP",
		       !has_selection && sections[SECTION_BUSY].children.count);
	if (!tree->out->count)
		append_section(tree, SECTION_RUNNING, "NO THREAD WAITED", false);
	if (tree->explanation->is_estimated)
		text_append_raw(
			tree->out,
			"\nMany threads waited for the same busy ones, so the causes of long waits are estimates.\n");
	if (!period_ns || !tree->out->count)
		return;
	text_append_raw(tree->out, "\nWaits shorter than ");
	text_append_time(tree->out, (double)period_ns);
	text_append_raw(tree->out, " were sampled, so their causes are estimates.\n");
}

void why_tree_append(byte_vector *out, const struct explanation *explanation, const struct view *view)
{
	struct tree tree = {
		.explanation = explanation, .view = view, .pool = explanation->timelines->stream->pool, .out = out};
	AUTO_VECTOR id_vector hops = {0};

	for (uint32_t section = 0; section < SECTION_COUNT; section++) {
		struct node_key key = {.parent = UINT32_MAX, .text = section};

		map_slot(&tree.nodes, key)->key = key;
	}
	vector_for_each(row, &explanation->rows) {
		explanation_list_hops(explanation, row->key.chain, &hops);
		add_row(&tree, row, &hops);
	}
	append_sections(&tree);
	vector_for_each(node, &tree.nodes)
		vector_free(&node->children);
	map_free(&tree.nodes);
	map_free(&tree.places);
	intern_table_free(&tree.threads_seen);
	vector_free(&tree.text);
}

#include "convert/export/report/call_tree.h"

struct node {
	uint32_t parent, name;
	uint32_t is_label; /* a process, a thread or a group */
};

void call_tree_init(struct call_tree *tree, const struct pool *pool)
{
	*tree = (struct call_tree){pool};
	/* A name that no function has keeps the root apart from its children. */
	intern(&tree->names, (uint32_t[]){0, UINT32_MAX}, 2 * sizeof(uint32_t));
	intern(&tree->nodes, &(struct node){.is_label = true}, sizeof(struct node));
}

static uint32_t push_nodes(struct call_tree *tree, uint32_t node, uint32_t stack, bool is_label)
{
	const struct frames *frames = &tree->pool->frames;
	AUTO_VECTOR id_vector functions = {0};

	for (frames_list_functions(frames, stack, &functions); functions.count;) {
		const struct function *function = frames_function(frames, functions.items[--functions.count]);
		uint32_t name[] = {function->name, function->module};
		struct node child = {node, intern(&tree->names, name, sizeof(name)), is_label};

		node = intern(&tree->nodes, &child, sizeof(child));
	}
	return node;
}

uint32_t call_tree_add(struct call_tree *tree, const struct event *event)
{
	uint32_t key[] = {event->root, event->stack}, *leaf = map_slot(&tree->leaves, key);

	if (!*leaf)
		*leaf = push_nodes(tree, push_nodes(tree, 0, event->root, true), event->stack, false);
	return *leaf;
}

json_t *call_tree_write(const struct call_tree *tree, byte_vector *out)
{
	struct block_series nodes = {"nodes"};
	json_t *names = json_pack("[[s, s, b]]", "all", "", false);

	for (uint32_t id = 0; id < intern_count(&tree->nodes); id++) {
		const struct node *node = intern_key(&tree->nodes, id);

		blocks_add_number(&nodes, id - node->parent);
		blocks_add_number(&nodes, node->name * 2ULL + node->is_label);
		blocks_flush_if_full(&nodes, out);
	}
	blocks_flush(&nodes, out);
	vector_free(&nodes.pending);
	for (uint32_t id = 1; id < intern_count(&tree->names); id++) {
		const uint32_t *name = intern_key(&tree->names, id);
		const struct module *module = &tree->pool->modules.items[name[1]];

		json_array_append_new(
			names,
			json_pack("[o, o, b]", blocks_text(pool_bytes(tree->pool, name[0])),
				  blocks_text(bytes_of_string(name[1] ? pool_module_name(tree->pool, name[1]) : "")),
				  module->is_in_kernel || module->key.kind == MODULE_KERNEL));
	}
	return names;
}

void call_tree_free(struct call_tree *tree)
{
	intern_table_free(&tree->nodes);
	intern_table_free(&tree->names);
	map_free(&tree->leaves);
}

/* The frames of a report's flame graph. Node 0 is the root, and a parent comes before its children. */
#pragma once

#include "convert/export/report/blocks.h"
#include "convert/model/pool.h"

struct call_tree {
	const struct pool *pool;
	struct intern_table nodes;
	struct intern_table names; /* each a pair: a string and a module */
	MAP(uint32_t) leaves;	   /* by root and stack */
};

void call_tree_init(struct call_tree *tree, const struct pool *pool);
/* Gives the node of the event's innermost frame. */
uint32_t call_tree_add(struct call_tree *tree, const struct event *event);
/* Appends the blocks of the nodes, and gives the list of their names. */
json_t *call_tree_write(const struct call_tree *tree, byte_vector *out);
void call_tree_free(struct call_tree *tree);

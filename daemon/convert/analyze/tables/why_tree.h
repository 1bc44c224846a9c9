/* An explanation as a tree for a terminal. Chains that read the same are merged, and light branches are pruned. */
#pragma once

#include "convert/analyze/tables/table_kind.h"
#include "convert/analyze/why/explanation.h"

/* How many of the program's own frames a place has. */
enum { WHY_WAIT_FRAMES = 3, WHY_RUN_FRAMES = 2 };

/* Appends nothing for an explanation without rows. */
void why_tree_append(byte_vector *out, const struct explanation *explanation, const struct view *view);

/* Whether the view says which threads or waits it is about. */
static inline bool why_has_selection(const struct view *view)
{
	return view->processes.count || view->pids.count || view->tids.count || view->where || view->focus.count;
}

static inline bool why_is_own_run(const struct explanation *explanation, const struct why_row *row)
{
	return row->key.cause == CAUSE_RUNNING && !explanation_hop(explanation, row->key.chain)->before;
}

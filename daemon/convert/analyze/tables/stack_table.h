/* What `top`, `tree` and `annotate` share: they add up one measure by stack, and make their rows from those sums. */
#pragma once

#include "convert/analyze/tables/table_kind.h"
#include "convert/model/measure.h"

struct stack_total_key {
	uint32_t group, task, stack;
	uint32_t is_call; /* or a wait: its innermost frames are only the way into the kernel or the tracer */
};

/* Its weight is in the measure's unit, which may be records. */
struct stack_total {
	SUM_BY(struct stack_total_key);
};

/* Such a table's own structure starts with this. */
struct stack_table {
	struct table_stage common;
	bool is_by_task; /* and not by stack */
	struct measure measure;
	byte_vector are_calls; /* for each schema */
	AGGREGATOR(struct stack_total) totals;
	double whole;
	bool has_left_frames_out;
};

/* These are a stage's methods. */
struct error *stack_table_start(void *self);
struct error *stack_table_add(void *self, struct event *event);
void stack_table_free(void *self);

/* Whether text is to charge any of the totals to the program's own code. */
bool stack_table_charges_own_code(const struct stack_table *table);
/* The total's stack or, for a wait or a call in text, its part from the program's own innermost frame on. */
uint32_t stack_table_stack(struct stack_table *table, const struct stack_total *total, bool charges_own_code);
/* What a table says below its rows when that has left frames out. */
#define OWN_CODE_NOTE "Waits and calls count for the program's own code; --all-frames shows what that called."
/* The table that a terminal shows, where it has other rows than csv and jsonl have. */
struct table *stack_table_for_terminal(const struct stack_table *table);

/* Adds the cells of a weight and of its percentage. */
void stack_table_add_weight(const struct stack_table *table, struct table *out, uint64_t weight);
void stack_table_add_unit(const struct stack_table *table, struct table *out);

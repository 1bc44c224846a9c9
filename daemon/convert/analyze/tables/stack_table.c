#include "convert/analyze/tables/stack_table.h"

#include "convert/analyze/why/places.h"
#include "expression/expression.h"

/* Where a source does not tell tracepoints from samples, the system in front of their names does. */
static bool is_call(const struct schema *schema)
{
	struct bytes name = event_short_name(schema->name);

	if (schema->role == ROLE_SLICE)
		return false;
	return schema->is_tracepoint || schema->role >= ROLE_CALL_ENTER ||
	       (schema->role != ROLE_SAMPLE && schema->weight == WEIGHT_DELAY_NS) || memchr(name.data, ':', name.size);
}

struct error *stack_table_start(void *self)
{
	struct stack_table *table = self;
	const struct view *view = table->common.view;

	table->measure = measure_choose(table->common.stream, table->common.diagnostics);
	/* The stacks of --why go on from a wait into its waker's. */
	vector_for_each(schema, &table->common.stream->schemas)
		vector_push(&table->are_calls, is_call(schema) && !view->why && !view->all_frames);
	return NULL;
}

struct error *stack_table_add(void *self, struct event *event)
{
	struct stack_table *table = self;
	uint64_t weight = table->measure.weight ? event->weight : event->count;

	if (!measure_includes(&table->measure, table->common.stream, event->schema))
		return stage_pass(self, event);
	if (table->is_by_task)
		aggregator_add(&table->totals, event->count, weight, .group = event->group, .task = event->task);
	else
		aggregator_add(&table->totals, event->count, weight, .group = event->group, .stack = event->stack,
			       .is_call = table->are_calls.items[event->schema]);
	table->whole += (double)weight;
	return stage_pass(self, event);
}

void stack_table_free(void *self)
{
	struct stack_table *table = self;

	aggregator_free(&table->totals);
	vector_free(&table->are_calls);
}

bool stack_table_charges_own_code(const struct stack_table *table)
{
	vector_for_each(total, &table->totals)
		if (total->key.is_call && total->key.stack)
			return true;
	return false;
}

uint32_t stack_table_stack(struct stack_table *table, const struct stack_total *total, bool charges_own_code)
{
	if (!charges_own_code || !total->key.is_call)
		return total->key.stack;
	uint32_t stack = place_own_stack(table->common.pool, total->key.stack);

	table->has_left_frames_out |= stack != total->key.stack;
	return stack;
}

struct table *stack_table_for_terminal(const struct stack_table *table)
{
	return table->common.table->for_terminal = NEW(struct table);
}

void stack_table_add_weight(const struct stack_table *table, struct table *out, uint64_t weight)
{
	if (table->common.view->weight)
		table_add_sum(out, weight, table->measure.decimals);
	else
		table_add_number(out, (double)weight / (double)decimals_divisor(table->measure.decimals));
	table_add_number(out, 100 * (double)weight / (table->whole ?: 1));
}

void stack_table_add_unit(const struct stack_table *table, struct table *out)
{
	table_add_id(out, pool_add_string(table->common.pool,
					  measure_unit(&(struct measure){.weight = table->measure.weight})));
}

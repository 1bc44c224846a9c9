/* The tables `stacks` and `frames`. Each reading of the source has a pool of its own, so the stacks are copied here,
 * where equal ones get one id whichever reading they came from. */
#pragma once

#include "convert/model/pool.h"
#include "convert/sql/catalog.h"

/* All zeroes is an empty one. */
struct stack_store {
	struct intern_table strings, frames;
	struct intern_table stacks; /* each a list of frames from the leaf on; its id in SQL is one more */
	id_vector known;	    /* for the present reading: each of its stacks' id in SQL, or 0 */
};

/* To be called before each reading's first stack. */
void stack_store_begin_reading(struct stack_store *store);
/* The stack's id in SQL; null for the empty stack. */
struct value stack_store_add(struct stack_store *store, const struct pool *pool, uint32_t stack);
/* Fills either of the two tables. */
struct error *stack_store_write(const struct stack_store *store, struct database *database,
				const struct sql_table *table);
void stack_store_free(struct stack_store *store);

/* For the table of locks: what a lock's holder was doing while others waited. That is the second hop of the waits'
 * explanation. The stack that released the lock cannot tell it, and after a tail call does not even have the holder. */
#pragma once

#include "convert/analyze/select/stack_filter.h"
#include "convert/analyze/why/explanation.h"
#include "convert/model/table.h"

struct holders {
	struct explanation explanation;
	MAP(double) totals;		  /* by row and activity */
	VECTOR(struct activity) heaviest; /* for each row */
};

/* Without timelines, all the cells are null. */
void holders_init(struct holders *holders, struct timelines *timelines);
void holders_add_wait(struct holders *holders, uint32_t row, uint32_t thread, struct window time);
void holders_finish(struct holders *holders, struct stack_filter *filter);
void holders_add_columns(const struct holders *holders, struct table *table);
void holders_add_cells(struct holders *holders, struct table *table, uint32_t row);
void holders_free(struct holders *holders);

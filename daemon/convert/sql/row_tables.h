/* Copies what `tracectl table` would print into a table of the database. */
#pragma once

#include "convert/outputs.h"
#include "convert/sql/stack_tables.h"

struct row_receiver {
	struct receiver receiver;
	struct database *database;
	struct sql_table *table;
	struct stack_store *stacks;
	/* For a table that nobody has named: takes its warnings, unless they have been told of another reading. */
	string_vector *notes;
	const struct intern_table *told;
};

/* At the end of the reading, the receiver gives the table its columns, and creates and fills it. */
void row_receiver_init(struct row_receiver *receiver, struct database *database, struct sql_table *table,
		       struct stack_store *stacks);

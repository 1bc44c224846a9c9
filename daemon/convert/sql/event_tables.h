/* Puts each event of a reading into its table, if that is wanted. */
#pragma once

#include "convert/outputs.h"
#include "convert/sql/inserter.h"
#include "convert/sql/stack_tables.h"

/* Where one value of a row comes from. */
struct cell_source {
	enum event_part part;
	uint32_t field; /* its index plus one, or 0 */
};

struct event_route {
	struct inserter *inserter; /* NULL for an event whose table is not wanted */
	VECTOR(struct cell_source) sources;
};

struct event_receiver {
	struct receiver receiver;
	struct database *database;
	const struct catalog *catalog;
	struct stack_store *stacks;
	string_vector *gaps;
	struct inserter *inserters;	   /* for each table of the catalog */
	VECTOR(struct event_route) routes; /* for each schema */
	byte_vector meaning;
};

/* The wanted tables must have been created. The stacks of all events go into the store, and at the end, the reading's
 * gaps into the list. */
void event_receiver_init(struct event_receiver *receiver, struct database *database, const struct catalog *catalog,
			 struct stack_store *stacks, string_vector *gaps);
void event_receiver_free(struct event_receiver *receiver);

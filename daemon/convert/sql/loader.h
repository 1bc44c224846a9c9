/*
 * Loads a source into a database. It runs the ordinary pipeline once to learn which tables there are, once for the
 * events, and once for each table of rows. Each time it changes the job's view to what that reading needs, and puts a
 * receiver in the place of the outputs.
 */
#pragma once

#include "convert/outputs.h"
#include "convert/sql/stack_tables.h"

/* All zeroes but for the job is one that can be opened. */
struct loader {
	const struct job *job;
	struct database database;
	struct catalog catalog;
	struct stack_store stacks;
	json_t *description; /* of the source */
	string_vector gaps;  /* what the events lack */
};

/* Opens the database as database_open() does, and makes the catalog. Even after a failure, it is to be closed. */
struct error *loader_open(struct loader *loader, const char *file_system);
/* Creates and fills a table of rows, unless that has been done. Only then are its columns known. */
struct error *loader_load_rows(struct loader *loader, struct sql_table *table);
/* The same for all that the source has. One that lacks a name in --where or --group-by is left out, with a warning. */
struct error *loader_load_all_rows(struct loader *loader);
/* Creates and fills the other tables that are wanted. It is the last step. */
struct error *loader_finish(struct loader *loader);
void loader_close(struct loader *loader);

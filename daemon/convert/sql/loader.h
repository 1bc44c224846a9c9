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
	string_vector notes; /* on the tables of rows that nobody has named */
};

/* Opens the database as database_open() does, and makes the catalog. Even after a failure, it is to be closed. */
struct error *loader_open(struct loader *loader, const char *file_system);
/* Creates and fills a table of rows, unless that has been done. Only then are its columns known. */
struct error *loader_load_rows(struct loader *loader, struct sql_table *table);
/* Creates and fills the other tables that are wanted. With `has_all`, every table that the source has is created, and
 * those of rows are filled, but for any that lacks a name in --where or --group-by. It is the last step. */
struct error *loader_finish(struct loader *loader, bool has_all);
void loader_close(struct loader *loader);

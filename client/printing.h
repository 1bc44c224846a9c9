/* Results on standard output, and summaries on standard error. */
#pragma once

#include "base/json.h"

/* Rows of cells, whose columns are as wide as their widest cell. */
struct table {
	const char *alignments; /* for each column, 'l' or 'r' */
	string_vector cells;
};

void table_add(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Also frees it. */
void table_print(struct table *table);

void print_json(const json_t *value);
/* Tells of the losses that a session's "lost" does not have. */
void print_further_losses(const json_t *description);
/* How a session that has just stopped went. */
void print_outcome(const json_t *description);

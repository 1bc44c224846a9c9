/* Finds the table that a view names, and adds its stages to a chain. */
#pragma once

#include "convert/analyze/tables/table_kind.h"

/* Fills in the kind that the view names, which the source must have. */
struct error *table_stage_find_kind(struct table_stage *common);
/* These add a stage that starts as a copy of `common`. The first does nothing for a table without a deriver. */
void table_append_deriver(struct stage **chain, const struct table_stage *common, struct stream *stream);
void table_append_collector(struct stage **chain, const struct table_stage *common, struct table *table);
/* Makes the table of the tables that a source has. */
void tables_list(const struct trace *trace, struct pool *pool, struct table *out);

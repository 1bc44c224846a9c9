#include "convert/analyze/tables/tables.h"

#include "convert/analyze/tables/rows.h"
#include "options/values.h"

#define TABLE_ROW(kind, name, by) {name, &(kind), by},

static const struct listed_table {
	const char *name;
	const struct table_kind *kind;
	const char *by_choices;
} tables[] = {{"top", &top_table, TOP_CHOICES},
	      {"tree", &tree_table},
	      {"annotate", &annotation_table},
	      {"why", &why_table},
	      {"hist", &hist_table},
	      TABLES(TABLE_ROW)};

static bool is_in(const struct table_kind *kind, const struct trace *trace)
{
	if (kind->columns && trace->has_no_times)
		return false;
	/* A target's busy thread may never be switched, so its runs follow even from an event without records. */
	vector_for_each(schema, &trace->schemas)
		if ((schema->record_count || !kind->columns || (kind->reads && trace->has_target)) &&
		    kind->follows_from(trace, schema))
			return true;
	return false;
}

struct error *table_stage_find_kind(struct table_stage *common)
{
	const struct view *view = common->view;
	AUTO_JSON json_t *chosen = json_object();

	for (const struct listed_table *table = tables; table < tables + ARRAY_LENGTH(tables); table++) {
		const struct table_kind *kind = common->kind = table->kind;

		if (strcmp(view->table, table->name) != 0)
			continue;
		if (view->by && *view->by && table->by_choices)
			TRY(option_set_choice(chosen, "by", view->by, table->by_choices));
		if (!kind->follows_from || is_in(kind, common->trace))
			return NULL;
		if (!kind->columns)
			return error_new("%s", kind->absence);
		return error_new("it has nothing for the table %s, which needs %s; 'tracectl table --list' shows those "
				 "that it has",
				 table->name, kind->absence);
	}
	return error_usage("there is no table '%s'", view->table);
}

static void *append(struct stage **chain, const struct table_stage *common, const struct table_kind *maker)
{
	struct table_stage *stage = stages_append(chain, &maker->methods, maker->size);

	*stage = *common;
	stage->stage.methods = &maker->methods;
	return stage;
}

void table_append_deriver(struct stage **chain, const struct table_stage *common, struct stream *stream)
{
	if (!common->kind->columns)
		return;
	rows_append_gate(chain, common, stream);
	append(chain, common, common->kind);
}

void table_append_collector(struct stage **chain, const struct table_stage *common, struct table *table)
{
	const struct table_kind *of_rows = common->view->group_by.count ? &row_sums : &row_list;
	struct table_stage *collector = append(chain, common, common->kind->columns ? of_rows : common->kind);

	collector->table = table;
}

void tables_list(const struct trace *trace, struct pool *pool, struct table *out)
{
	TABLE_ADD_COLUMNS(out, {"table", COLUMN_TEXT}, {"row", COLUMN_TEXT});
	for (const struct listed_table *table = tables; table < tables + ARRAY_LENGTH(tables); table++) {
		if (!table->kind->follows_from || !is_in(table->kind, trace))
			continue;
		table_add_id(out, pool_add_string(pool, table->name));
		table_add_id(out, pool_add_string(pool, table->kind->row));
	}
}

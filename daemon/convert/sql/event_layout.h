/* Gives each event a table in the catalog. The schemas of one name, such as an event's versions, share a table. */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/stream.h"
#include "convert/sql/catalog.h"

/* Unless the view has chosen events, the derived ones are present beside those that are selected. */
void event_layout_add_tables(struct catalog *catalog, const struct stream *stream, bool has_chosen_events,
			     struct diagnostics *diagnostics);
/* The index of the field that a column holds or explains, plus one; 0 if this schema lacks it. */
uint32_t event_layout_find_field(const struct sql_column *column, const struct schema *schema);

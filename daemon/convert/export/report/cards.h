/* A card is the first rows of a table, as a report's summary shows them. */
#pragma once

#include "convert/export/report/blocks.h"
#include "convert/model/stream.h"
#include "convert/model/table.h"

/* {"rowCount", "rows", "chargesOwnCode"}. A row has each column's text as a terminal would show it. */
json_t *card_of_table(const struct stream *stream, const struct table *table);

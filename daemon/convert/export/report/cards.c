#include "convert/export/report/cards.h"

#include "convert/export/text_table.h"

enum { CARD_ROWS = 8 };

json_t *card_of_table(const struct stream *stream, const struct table *table)
{
	const struct table *shown = table->for_terminal ?: table;
	const struct cell *cell = shown->cells.items;
	json_t *rows = json_array();

	for (size_t index = 0; index < MIN(table_row_count(shown), CARD_ROWS); index++) {
		json_t *row = json_object();

		vector_for_each(column, &shown->columns) {
			AUTO_FREE char *text = text_table_render_cell(stream, column, *cell++);

			json_set_string(row, column->name, text);
		}
		json_array_append_new(rows, row);
	}
	return json_pack("{s:I, s:o, s:b}", "rowCount", (json_int_t)table_row_count(shown), "rows", rows,
			 "chargesOwnCode", shown != table && shown->note);
}

#include "convert/export/text_table.h"

#include "base/quantity.h"
#include "convert/model/own_frames.h"
#include "convert/model/values.h"

#include <ctype.h>

enum { STACK_FRAMES = 3, TEXT_WIDTH_MAX = 100 };

static void append_number(byte_vector *out, const struct column *column, double number)
{
	double size = __builtin_fabs(number);

	text_append_raw(out, number < 0 ? "-" : column->is_signed && number > 0 ? "+" : "");
	if (column->kind == COLUMN_NS)
		text_append_time(out, size);
	else if (column->kind == COLUMN_TIME)
		text_append_format(out, "%.6f", size / 1e9);
	else if (column->kind == COLUMN_PERCENT)
		text_append_format(out, "%.1f%%", size);
	else if (column->kind == COLUMN_ID || size >= 1e18)
		text_append_format(out, "%.0f", size);
	else if (size < 1000 && size != (double)(int)size)
		text_append_format(out, "%.4g", size);
	else
		text_append_raw(out, (column->kind == COLUMN_BYTES ? size_text : count_text)((uint64_t)size).text);
}

/* From the program's own code on, if there is any. */
static void append_stack(byte_vector *out, const struct stream *stream, uint32_t stack)
{
	AUTO_VECTOR id_vector functions = {0};

	size_t first = pool_own_frame(stream->pool, stack).depth;

	frames_list_functions(&stream->pool->frames, stack, &functions);
	for (size_t index = first; index < MIN(functions.count, first + STACK_FRAMES); index++) {
		text_append_raw(out, index > first ? " < " : "");
		text_append(out, pool_function_name(stream->pool, functions.items[index]), TEXT_TERMINAL);
	}
}

static void append_value(byte_vector *out, const struct column *column, struct value value)
{
	if (column->kind <= COLUMN_EXACT || value.kind == VALUE_TEXT)
		value_append(out, value, TEXT_TERMINAL);
	else
		append_number(out, column,
			      value.kind == VALUE_JSON	   ? strtod((const char *)value.bytes.data, NULL)
			      : value.kind == VALUE_SIGNED ? (double)(int64_t)value.number
							   : (double)value.number);
}

char *text_table_render_cell(const struct stream *stream, const struct column *column, struct cell cell)
{
	byte_vector text = {0};

	if (cell.is_null)
		vector_push(&text, '-');
	else if (cell.kind)
		append_value(&text, column, cell_value(stream->pool, cell));
	else if (column->kind == COLUMN_TEXT)
		text_append(&text, pool_bytes(stream->pool, cell.id), TEXT_TERMINAL);
	else if (column->kind == COLUMN_STACK)
		append_stack(&text, stream, cell.id);
	else
		append_number(&text, column, cell.number);
	return text_terminate(&text);
}

/* The cells carry the unit. */
static char *render_heading(const struct column *column)
{
	char *text = text_clean(bytes_of_string(column->name), TEXT_TERMINAL);

	if ((column->kind == COLUMN_NS || column->kind == COLUMN_TIME) && string_ends_with(text, "_ns"))
		text[strlen(text) - strlen("_ns")] = '\0';
	if (column->kind == COLUMN_PERCENT && string_ends_with(text, "_percent"))
		memcpy(text + strlen(text) - strlen("_percent"), "%", 2);
	for (char *letter = text; *letter; letter++)
		*letter = (char)(*letter == '_' ? ' ' : toupper((unsigned char)*letter));
	return text;
}

static void append_row(byte_vector *out, const struct table *table, char *const *cells, const size_t *widths)
{
	for (size_t index = 0; index < table->columns.count; index++) {
		size_t width = text_width(bytes_of_string(cells[index]));
		int padding = (int)(MAX(widths[index], width) - width);
		bool is_left = table->columns.items[index].kind <= COLUMN_STACK;

		if (!table->columns.items[index].is_detail)
			text_append_format(out, "%*s%s%*s  ", is_left ? 0 : padding, "", cells[index],
					   is_left ? padding : 0, "");
	}
	while (out->count && out->items[out->count - 1] == ' ')
		out->count--;
	vector_push(out, '\n');
}

/* The rows are rendered twice, first for the widths of the columns, so that no more than one is ever held. */
struct layout {
	struct output *output;
	const struct table *table;
	size_t *widths;
	bool has_widths;
};

/* Without cells, it is the heading. */
static struct error *take_row(void *context, const struct cell *cells)
{
	struct layout *layout = context;
	AUTO_STRINGS string_vector texts = {0};

	for (size_t index = 0; index < layout->table->columns.count; index++) {
		const struct column *column = &layout->table->columns.items[index];

		vector_push(&texts, cells ? text_table_render_cell(layout->output->stream, column, cells[index])
					  : render_heading(column));
		/* One long name must not push every row off the screen. */
		if (!layout->has_widths)
			layout->widths[index] =
				MAX(layout->widths[index],
				    MIN(text_width(bytes_of_string(texts.items[index])), TEXT_WIDTH_MAX));
	}
	if (layout->has_widths && texts.count)
		append_row(&layout->output->pending, layout->table, texts.items, layout->widths);
	output_flush_if_full(layout->output);
	return layout->output->error_code ? &error_stop : NULL;
}

struct error *text_table_write(void *self)
{
	struct output *output = self;
	const struct table *table = output->table->for_terminal ?: output->table;
	size_t row_count = table_shown_rows(table, output->view, true), left_out = table_row_count(table) - row_count;
	AUTO_FREE size_t *widths = memory_allocate(table->columns.count, sizeof(size_t));

	if (table->text.count) {
		byte_vector_append(&output->pending, table->text.items, table->text.count);
		return NULL;
	}
	for (int pass = 0; pass < 2; pass++) {
		struct layout layout = {.output = output, .table = table, .widths = widths, .has_widths = pass > 0};

		error_free(take_row(&layout, NULL));
		TRY(table_for_each_row(table, row_count, take_row, &layout));
	}
	if (left_out && output->view->limit == VIEW_UNSET)
		text_append_format(&output->pending, "and %s more row%s, which --limit 0 shows\n",
				   count_text(left_out).text, plural(left_out));
	if (table->note && output->view->limit == VIEW_UNSET)
		text_append_format(&output->pending, "%s\n", table->note);
	return NULL;
}

/* The lines of Android's log, of Chrome's, and of the kernel's. */
#include "convert/analyze/system/rows.h"

static bool is_kernel_line(const struct schema *schema)
{
	return STRING_IS_ONE_OF(schema->name, "printk:console", "printk_console");
}

static bool reads(const struct trace *trace, const struct schema *schema)
{
	return !strcmp(schema->name, "log") || is_kernel_line(schema);
}

static void take(struct rows *rows, const struct event *event)
{
	struct row row = {{.start_ns = event->time_ns}, event->cpu, event->task};

	if (is_kernel_line(&rows->trace->schemas.items[event->schema]))
		ROWS_ADD(rows, row, value_of_text("kernel"), {VALUE_NULL}, value_of_text("printk"),
			 rows_read(rows, event, "msg"));
	else
		ROWS_ADD(rows, row, rows_read(rows, event, "buffer"), rows_read(rows, event, "priority"),
			 rows_read(rows, event, "tag"), rows_read(rows, event, "message"));
}

static const struct column columns[] = {
	{"time_ns", COLUMN_TIME},
	{"pid", COLUMN_ID},
	{"tid", COLUMN_ID},
	{"process", COLUMN_TEXT},
	{"comm", COLUMN_TEXT, .is_detail = true},
	{"buffer", COLUMN_TEXT, .is_detail = true},
	{"priority", COLUMN_TEXT},
	{"tag", COLUMN_TEXT},
	{"message", COLUMN_TEXT},
	{0},
};

const struct system_table log_table = {"log",
				       "a line that was written",
				       "which needs Android's or Chrome's log, or printk:console",
				       columns,
				       TIMED_BY_START,
				       0,
				       reads,
				       NULL,
				       take};

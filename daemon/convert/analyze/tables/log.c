/* The entries of logs: those in a trace, the kernel's, and those of log files. */
#include "convert/analyze/tables/rows.h"

static bool is_kernel_line(const struct schema *schema)
{
	return STRING_IS_ONE_OF(schema->name, "printk:console", "printk_console");
}

static bool reads(const struct trace *trace, const struct schema *schema)
{
	return !strcmp(schema->name, "log") || is_kernel_line(schema);
}

static struct error *take(void *self, struct event *event)
{
	struct table_stage *rows = self;
	struct row row = {{.start_ns = event->time_ns}, event->cpu, event->task};

	if (is_kernel_line(stream_schema(rows->stream, event)))
		ROWS_ADD(rows, row, value_of_text("kernel"), {VALUE_NULL}, value_of_text("printk"),
			 rows_read(rows, event, "msg"));
	else
		ROWS_ADD(rows, row, rows_read(rows, event, "buffer"), rows_read(rows, event, "priority"),
			 rows_read(rows, event, "tag"), rows_read(rows, event, "message"));
	return NULL;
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

const struct table_kind log_table = {
	.row = "a line that was written",
	.absence = "a log file, Android's or Chrome's log in a trace, or printk:console",
	.follows_from = reads,
	.size = sizeof(struct table_stage),
	.methods = {.add = take},
	.columns = columns,
	.timing = TIMED_BY_START,
};

#include "client/printing.h"

#include "base/log.h"
#include "base/quantity.h"

void table_add(struct table *table, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	vector_push(&table->cells, text_clean(bytes_of_string(text), TEXT_TERMINAL));
}

void table_print(struct table *table)
{
	size_t column_count = strlen(table->alignments);
	AUTO_FREE size_t *widths = memory_allocate(column_count, sizeof(size_t));

	for (size_t index = 0; index < table->cells.count; index++)
		widths[index % column_count] =
			MAX(widths[index % column_count], text_width(bytes_of_string(table->cells.items[index])));
	for (size_t index = 0; index < table->cells.count; index++) {
		size_t column = index % column_count;
		const char *cell = table->cells.items[index];
		int padding = (int)(widths[column] - text_width(bytes_of_string(cell)));
		bool is_last = column + 1 == column_count, is_right = table->alignments[column] == 'r';

		printf("%*s%s%*s%s", is_right ? padding : 0, "", cell, is_right || is_last ? 0 : padding, "",
		       is_last ? "\n" : "  ");
	}
	string_vector_free(&table->cells);
}

void print_json(const json_t *value)
{
	json_dumpf(value, stdout, JSON_INDENT(2));
	putchar('\n');
}

void print_further_losses(const json_t *description)
{
	const char *name = json_get_string(description, "name", "");
	uint64_t expired_lost = json_get_integer(description, "expired_lost");

	if (expired_lost)
		log_message("session %s: %s record%s lost in the part that has rolled off", name,
			    count_text(expired_lost).text, plural(expired_lost));
	if (json_get_boolean(description, "lost_is_lower_bound"))
		log_message("session %s: its count of lost records is a lower bound, since an outage had not ended "
			    "when they were last counted",
			    name);
}

void print_outcome(const json_t *description)
{
	uint64_t records = json_get_integer(description, "records"), lost = json_get_integer(description, "lost");
	uint64_t skipped = json_get_integer(description, "skipped");
	AUTO_FREE char *skips = string_format(", %s run%s of the tracer skipped by the kernel",
					      count_text(skipped).text, plural(skipped));

	log_message("session %s %s: %s record%s in %s, %s lost%s", json_get_string(description, "name", ""),
		    json_get_string(description, "state", ""), count_text(records).text, plural(records),
		    duration_text(json_get_integer(description, "duration_ns")).text,
		    lost ? count_text(lost).text : "none", skipped ? skips : "");
	print_further_losses(description);
	if (json_get_string(description, "problem", NULL))
		log_message("%s", json_get_string(description, "problem", ""));
	else if (json_get_integer(description, "filtered"))
		log_message("%s more left out as asked", count_text(json_get_integer(description, "filtered")).text);
	if (lost && !json_get_string(description, "problem", NULL))
		log_message("to lose less, give a larger --buffer-size, a --filter or fewer --events");
}

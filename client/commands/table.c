#include "client/conversion.h"
#include "client/view_options.h"
#include "options/tables.h"

#define TABLE_ROW(kind, name, by) {name, by},
#define TABLE_IN_LIST(kind, name, by) ", " name
#define TABLE_IN_USAGE(kind, name, by) "|" name

static const char *choices_of_by(const char *table)
{
	static const struct {
		const char *name, *choices;
	} tables[] = {TABLES(TABLE_ROW)};

	for (size_t index = 0; index < ARRAY_LENGTH(tables); index++)
		if (!strcmp(table, tables[index].name))
			return tables[index].choices;
	return NULL;
}

static const struct option_spec option_specs[] = {
	{"--list", NULL, "with a source alone: show which tables it has"},
	{"--by", "WHAT", "what a row is, for a table that adds up", .choices_for = choices_of_by},
	{0},
};

static struct error *choose_table(const struct invocation *invocation, json_t *view)
{
	if (invocation_value(invocation, "--list")) {
		json_set_string(view, "table", "list");
		return invocation->operands.count == 1 ? NULL : error_usage("--list takes a source, and no table");
	}
	if (invocation->operands.count == 1)
		return error_usage(
			"an argument is missing; usage: tracectl table NAME SOURCE, or tracectl table --list SOURCE");
	TRY_WRAP(option_set_choice(view, "table", invocation->operands.items[0], &TABLES(TABLE_IN_LIST)[2]),
		 "no such table");
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	const char *by = invocation_value(invocation, "--by");
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(view_options_parse(invocation, &conversion.view));
	TRY(choose_table(invocation, conversion.view));
	const char *table = json_get_string(conversion.view, "table", "");

	if (strcmp(table, "locks") != 0 && invocation_value(invocation, "--releasers"))
		return error_usage("--releasers is for the table of locks");
	if (by && !choices_of_by(table))
		return error_usage("--by is for tables that add up, and this one lists; select its rows with --where, "
				   "or add them up with --group-by");
	if (by)
		TRY_WRAP(option_set_choice(conversion.view, "by", by, choices_of_by(table)), "--by");
	return conversion_print_rows(&conversion, invocation,
				     invocation->operands.items[invocation->operands.count - 1]);
}

const struct command table_command = {
	.name = "table",
	.usage = &TABLES(TABLE_IN_USAGE) " SOURCE [OPTION]..."[1],
	.summary = "Show system calls, locks, runs on a CPU, slices, counters, the log or processes",
	.operands_min = 1,
	.operands_max = 2,
	.tables = {option_specs, table_option_specs, row_option_specs, limit_option_specs, VIEW_OPTION_SPECS},
	.run = run,
};

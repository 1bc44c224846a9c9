#include "client/conversion.h"
#include "client/view_options.h"
#include "protocol/option_values.h"

static const struct option_spec option_specs[] = {
	{OPTION_LIST, "--list", NULL, "with a source alone: show which tables it has"},
	{OPTION_BY, "--by", "WHAT", "a row of syscalls is a call or a thread's call; of locks, a lock or a site"},
	{OPTION_RELEASERS, "--releasers", NULL,
	 "for locks: a row for each waiting stack and the stack that released it"},
	{0},
};

static struct error *choose_table(const struct invocation *invocation, json_t *view)
{
	if (invocation_value(invocation, OPTION_LIST)) {
		json_set_string(view, "table", "list");
		return invocation->operands.count == 1 ? NULL : error_usage("--list takes a source, and no table");
	}
	if (invocation->operands.count == 1)
		return error_usage(
			"an argument is missing; usage: tracectl table NAME SOURCE, or tracectl table --list SOURCE");
	struct error *error =
		option_set_choice(view, "table", invocation->operands.items[0],
				  "syscalls, locks, sched, cpu-frequency, cpu-usage, slices, counters, log, processes");

	return error ? error_wrap(error, "no such table") : NULL;
}

static struct error *run(struct invocation *invocation)
{
	const char *by = invocation_value(invocation, OPTION_BY);
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(view_options_parse(invocation, &conversion.view));
	TRY(choose_table(invocation, conversion.view));
	const char *table = json_get_string(conversion.view, "table", "");
	bool is_locks = !strcmp(table, "locks");

	if (!is_locks && invocation_value(invocation, OPTION_RELEASERS))
		return error_usage("--releasers is for the table of locks");
	if (!is_locks && strcmp(table, "syscalls") != 0 && (by || invocation_value(invocation, OPTION_GROUP_BY)))
		return error_usage("%s is for tables that add up, and this one lists; select its rows with --where",
				   by ? "--by" : "--group-by");
	struct error *error =
		by ? option_set_choice(conversion.view, "by", by, is_locks ? "lock, site" : "call, thread") : NULL;

	return error ? error_wrap(error, "--by")
		     : conversion_print_rows(&conversion, invocation,
					     invocation->operands.items[invocation->operands.count - 1]);
}

const struct command table_command = {
	"table",
	"syscalls|locks|sched|cpu-frequency|cpu-usage|slices|counters|log|processes SOURCE [OPTION]...",
	"Show system calls, locks, runs on a CPU, slices, counters, the log or processes",
	.operands_min = 1,
	.operands_max = 2,
	.tables = {option_specs, row_option_specs, pid_option_specs, selection_option_specs, time_option_specs,
		   grouping_option_specs, root_option_specs, naming_option_specs, file_option_specs},
	.run = run,
};

#include "client/conversion.h"
#include "client/view_options.h"
#include "protocol/option_values.h"

static const struct option_spec option_specs[] = {
	{OPTION_BY, "--by", "WHAT", "a row of syscalls is a call or a thread's call; of locks, a lock or a site"},
	{OPTION_RELEASERS, "--releasers", NULL,
	 "for locks: a row for each waiting stack and the stack that released it"},
	{0},
};

static struct error *run(struct invocation *invocation)
{
	const char *by = invocation_value(invocation, OPTION_BY);
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(view_options_parse(invocation, &conversion.view));
	struct error *error =
		option_set_choice(conversion.view, "table", invocation->operands.items[0], "syscalls, locks");

	if (error)
		return error_wrap(error, "no such table");
	bool is_locks = !strcmp(json_get_string(conversion.view, "table", ""), "locks");

	if (!is_locks && invocation_value(invocation, OPTION_RELEASERS))
		return error_usage("--releasers is for the table of locks");
	error = by ? option_set_choice(conversion.view, "by", by, is_locks ? "lock, site" : "call, thread") : NULL;
	return error ? error_wrap(error, "--by")
		     : conversion_print_rows(&conversion, invocation, invocation->operands.items[1]);
}

const struct command table_command = {
	"table",
	"syscalls|locks SOURCE [OPTION]...",
	"Show the time in each system call, or the waits for each lock",
	.operands_min = 2,
	.operands_max = 2,
	.tables = {option_specs, row_option_specs, pid_option_specs, selection_option_specs, time_option_specs,
		   grouping_option_specs, naming_option_specs, file_option_specs},
	.run = run,
};

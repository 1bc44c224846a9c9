#include "client/conversion.h"
#include "client/view_options.h"

static const struct option_spec option_specs[] = {
	{OPTION_FIELDS, "--fields", "LIST", "show only these fields"},
	{OPTION_SHOW_STACKS, "--show-stacks", NULL, "give each event's stack, from the leaf on"},
	{OPTION_ALL, "--all", NULL, "list perf's other records too, such as mmap, comm and fork"},
	{OPTION_FOLLOW, "--follow", NULL, "go on listing until the session stops", 'f'},
	{0},
};

static struct error *run(struct invocation *invocation)
{
	AUTO_CONVERSION struct conversion conversion = {0};

	if (invocation_value(invocation, OPTION_FOLLOW) &&
	    (invocation_value(invocation, OPTION_OUTPUT) || invocation_value(invocation, OPTION_BETWEEN)))
		return error_usage(
			"--follow writes to standard output as records come, so it takes neither -o nor --between");
	TRY(view_options_parse(invocation, &conversion.view));
	return conversion_print_rows(&conversion, invocation, invocation->operands.items[0]);
}

const struct command events_command = {
	"events",
	"SOURCE [OPTION]...",
	"List events with their arguments",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {row_option_specs, option_specs, pid_option_specs, selection_option_specs, time_option_specs,
		   grouping_option_specs, root_option_specs, naming_option_specs, file_option_specs},
	.run = run,
};

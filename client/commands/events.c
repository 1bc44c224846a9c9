#include "client/conversion.h"
#include "client/view_options.h"

static struct error *run(struct invocation *invocation)
{
	AUTO_CONVERSION struct conversion conversion = {0};

	if (invocation_value(invocation, "--follow") &&
	    (invocation_value(invocation, "--output") || invocation_value(invocation, "--between")))
		return error_usage(
			"--follow writes to standard output as records come, so it takes neither -o nor --between");
	TRY(view_options_parse(invocation, &conversion.view));
	return conversion_print_rows(&conversion, invocation, invocation->operands.items[0]);
}

const struct command events_command = {
	.name = "events",
	.usage = "SOURCE [OPTION]...",
	.summary = "List events with their arguments",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {row_option_specs, limit_option_specs, listing_option_specs, VIEW_OPTION_SPECS},
	.run = run,
};

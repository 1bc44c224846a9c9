#include "client/conversion.h"
#include "client/view_options.h"

static struct error *run(struct invocation *invocation)
{
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(view_options_parse(invocation, &conversion.view));
	json_set_string(conversion.view, "query", invocation->operands.items[1]);
	return conversion_print_rows(&conversion, invocation, invocation->operands.items[0]);
}

const struct command sql_command = {
	.name = "sql",
	.usage = "SOURCE QUERY [OPTION]...",
	.summary = "Query events, stacks and tables with SQLite",
	.operands_min = 2,
	.operands_max = 2,
	.tables = {row_option_specs, limit_option_specs, VIEW_OPTION_SPECS},
	.run = run,
};

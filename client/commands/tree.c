#include "client/conversion.h"
#include "client/view_options.h"

static struct error *run(struct invocation *invocation)
{
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(view_options_parse(invocation, &conversion.view));
	json_set_string(conversion.view, "table", "tree");
	return conversion_print_rows(&conversion, invocation, invocation->operands.items[0]);
}

const struct command tree_command = {
	.name = "tree",
	.usage = "SOURCE [OPTION]...",
	.summary = "Show the heaviest paths of calls, towards callees or callers",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {tree_option_specs, own_code_option_specs, row_option_specs, limit_option_specs, VIEW_OPTION_SPECS},
	.run = run,
};

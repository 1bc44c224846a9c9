#include "client/conversion.h"
#include "client/view_options.h"

static struct error *run(struct invocation *invocation)
{
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(view_options_parse(invocation, &conversion.view));
	json_set_string(conversion.view, "table", "why");
	return conversion_print_rows(&conversion, invocation, invocation->operands.items[0]);
}

const struct command why_command = {
	.name = "why",
	.usage = "SOURCE [OPTION]...",
	.summary = "Show what threads waited for, from waker to waker down to the cause",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {row_option_specs, limit_option_specs, VIEW_OPTION_SPECS},
	.run = run,
};

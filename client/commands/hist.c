#include "client/conversion.h"
#include "client/view_options.h"

static struct error *run(struct invocation *invocation)
{
	AUTO_CONVERSION struct conversion conversion = {0};

	if (!invocation_value(invocation, "--of"))
		return error_usage("name the field whose values to count, as in --of duration_ns");
	TRY(view_options_parse(invocation, &conversion.view));
	json_set_string(conversion.view, "table", "hist");
	return conversion_print_rows(&conversion, invocation, invocation->operands.items[0]);
}

const struct command hist_command = {
	.name = "hist",
	.usage = "SOURCE --of FIELD [OPTION]...",
	.summary = "Draw a histogram of a field, with percentiles, by group or over time",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {histogram_option_specs, row_option_specs, limit_option_specs, VIEW_OPTION_SPECS},
	.run = run,
};

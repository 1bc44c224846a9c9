#include "base/file.h"
#include "client/conversion.h"
#include "client/view_options.h"

static const struct option_spec option_specs[] = {
	{"--source-dir", "DIR", "look for the source code here first; may be repeated", .offers = "folders"},
	{0},
};

static struct error *run(struct invocation *invocation)
{
	AUTO_VECTOR struct source_search search = {0};
	AUTO_CONVERSION struct conversion conversion = {.source_search = &search};

	TRY(view_options_parse(invocation, &conversion.view));
	vector_for_each(option, &invocation->options) {
		AUTO_CLOSE int folder = -1;

		if (!option_is(option, "--source-dir"))
			continue;
		TRY_WRAP(folder_open(AT_FDCWD, option->value, &folder), "--source-dir");
		vector_push(&search.folders, option->value);
	}
	json_set_string(conversion.view, "table", "annotate");
	json_set_string(conversion.view, "function", invocation->operands.items[1]);
	return conversion_print_rows(&conversion, invocation, invocation->operands.items[0]);
}

const struct command annotate_command = {
	.name = "annotate",
	.usage = "SOURCE FUNCTION [OPTION]...",
	.summary = "Show a function's source lines with their weights",
	.operands_min = 2,
	.operands_max = 2,
	.tables = {option_specs, row_option_specs, limit_option_specs, VIEW_OPTION_SPECS},
	.run = run,
};

#include "client/conversion.h"
#include "client/view_options.h"
#include "options/tables.h"

static const struct option_spec option_specs[] = {
	{"--by", "WHAT", "what a row is, if not a value of the field of this name", .choices = TOP_ROWS,
	 .fallback = "function"},
	{0},
};

static struct error *run(struct invocation *invocation)
{
	const char *by = invocation_value(invocation, "--by");
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(view_options_parse(invocation, &conversion.view));
	json_set_string(conversion.view, "table", "top");
	struct error *is_field = by ? option_set_choice(conversion.view, "by", by, TOP_ROWS) : NULL;

	if (is_field) {
		error_free(is_field);
		if (strcasecmp(by, "field") != 0) {
			TRY(option_append_words(by, json_list(conversion.view, "by_fields")));
			json_array_extend(json_list(conversion.view, "group_by"),
					  json_list(conversion.view, "by_fields"));
		} else if (!json_object_get(conversion.view, "group_by")) {
			return error_usage("--by: name the field, as in --by uaddr");
		}
	}
	return conversion_print_rows(&conversion, invocation, invocation->operands.items[0]);
}

const struct command top_command = {
	.name = "top",
	.usage = "SOURCE [OPTION]...",
	.summary = "Show self and total weight by function, module, thread or field",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {option_specs, row_option_specs, limit_option_specs, VIEW_OPTION_SPECS},
	.run = run,
};

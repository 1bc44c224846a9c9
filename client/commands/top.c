#include "client/conversion.h"
#include "client/view_options.h"

static const struct option_spec option_specs[] = {
	{"--by", "WHAT", "what a row is, if not a value of the field of this name", .choices = TOP_CHOICES,
	 .fallback = "function"},
	{0},
};

static struct error *add_fields(json_t *view, const char *list)
{
	TRY(option_append_words(list, json_list(view, "by_fields")));
	json_array_extend(json_list(view, "group_by"), json_list(view, "by_fields"));
	return NULL;
}

/* A source may have a field called "line" or "stack". So these are sent as both, and the converter takes the field
 * where there is one. The longer names never mean a field. */
static struct error *choose_rows(json_t *view, const char *by)
{
	if (!strcasecmp(by, "source-line") || !strcasecmp(by, "call-stack"))
		return option_set_choice(view, "by", strchr(by, '-') + 1, TOP_CHOICES);
	if (!strcasecmp(by, "field"))
		return json_object_get(view, "group_by") ? NULL : error_usage("--by: name the field, as in --by uaddr");
	error_free(option_set_choice(view, "by", by, TOP_CHOICES));
	return STRING_IS_ONE_OF(json_get_string(view, "by", ""), "", "line", "stack") ? add_fields(view, by) : NULL;
}

static struct error *run(struct invocation *invocation)
{
	const char *by = invocation_value(invocation, "--by");
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(view_options_parse(invocation, &conversion.view));
	json_set_string(conversion.view, "table", "top");
	if (by)
		TRY(choose_rows(conversion.view, by));
	return conversion_print_rows(&conversion, invocation, invocation->operands.items[0]);
}

const struct command top_command = {
	.name = "top",
	.usage = "SOURCE [OPTION]...",
	.summary = "Show self and total weight by function, line, stack, module, thread or field",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {option_specs, top_option_specs, own_code_option_specs, row_option_specs, limit_option_specs,
		   VIEW_OPTION_SPECS},
	.run = run,
};

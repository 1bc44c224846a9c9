#include "base/options.h"

#include "base/memory.h"
#include "base/spelling.h"

#include <stdio.h>
#include <string.h>

bool option_parser_has_more(struct option_parser *parser)
{
	if (*parser->arguments && !parser->is_past_options && !strcmp(*parser->arguments, "--")) {
		parser->is_past_options = true;
		parser->arguments++;
	}
	return *parser->arguments != NULL;
}

static struct error *find_spec(const struct option_parser *parser, const char *name, const struct option_spec **out)
{
	struct spelling spelling = {.typed = name};

	for (const struct option_spec *const *table = parser->tables; *table; table++) {
		for (*out = *table; (*out)->name; (*out)++) {
			if (name[1] == '-' ? !strcmp(name, (*out)->name) : name[1] == (*out)->letter)
				return NULL;
			if ((*out)->help)
				spelling_consider(&spelling, (*out)->name);
		}
	}
	if (spelling.best)
		return error_usage("no option '%s' here; did you mean '%s'?", name, spelling.best);
	return error_usage("no option '%s' here; --help lists those that there are", name);
}

struct error *option_parser_next(struct option_parser *parser, struct option *out)
{
	const char *argument = *parser->arguments++;

	*out = (struct option){NULL, argument};
	if (parser->is_past_options || argument[0] != '-' || !argument[1])
		return NULL;
	bool is_long = argument[1] == '-';
	size_t length = is_long ? strcspn(argument, "=") : 2;
	AUTO_FREE char *name = memory_copy(argument, length);

	TRY(find_spec(parser, name, &out->spec));
	out->value = argument[length] ? argument + length + is_long : NULL;
	if (!out->spec->value_name)
		return out->value ? error_usage("%s takes no value", name) : NULL;
	if (!out->value && (!*parser->arguments || !strcmp(*parser->arguments, "--")))
		return error_usage("%s needs a value: %s %s", name, name, out->spec->value_name);
	if (!out->value)
		out->value = *parser->arguments++;
	return NULL;
}

void option_specs_print(const struct option_spec *table)
{
	for (; table->name; table++) {
		char letter[] = {'-', table->letter, ',', ' ', '\0'};
		AUTO_FREE char *usage =
			string_format("%s%s %s", table->letter ? letter : "", table->name, table->value_name ?: "");

		if (table->help)
			printf("  %-28s %s\n", usage, table->help);
	}
}

#include "options/option.h"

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

	option_tables_for_each(spec, parser->tables) {
		*out = spec;
		if (spec->name && (name[1] == '-' ? !strcmp(name, spec->name) : name[1] == spec->letter))
			return NULL;
		if (spec->help)
			spelling_consider(&spelling, spec->name);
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

const struct option_spec *options_find(option_tables tables, struct spelling *key)
{
	option_tables_for_each(spec, tables) {
		if (!spec->name)
			continue;
		if (!strcmp(key->typed, spec->name + strlen("--")))
			return spec;
		spelling_consider(key, spec->name + strlen("--"));
	}
	return NULL;
}

void options_print_help(option_tables tables)
{
	option_tables_for_each(spec, tables) {
		if (!spec->help)
			continue;
		char letter[] = {'-', spec->letter, ',', ' ', '\0'};
		AUTO_FREE char *usage =
			string_format("%s%s %s", spec->letter ? letter : "", spec->name, spec->value_name ?: "");

		printf("  %-28s %s%s%s", usage, spec->help, spec->choices ? ": " : "", spec->choices ?: "");
		if (spec->maximum)
			printf(", %s to %s", spec->minimum, spec->maximum);
		printf(spec->fallback ? " (%s)\n" : "%s\n", spec->fallback ?: "");
	}
}

void options_print_list(option_tables tables, const char *operand)
{
	option_tables_for_each(spec, tables)
		if (spec->help)
			printf("%s|%.1s|%s|%s|%s|%s\n", spec->name, &spec->letter, spec->value_name ?: "",
			       spec->offers ?: "",
			       (spec->choices_for ? spec->choices_for(operand ?: "") : spec->choices) ?: "",
			       spec->help);
}

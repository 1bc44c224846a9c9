/* Command-line options from tables that also give the help. getopt_long() would accept abbreviations, and scripts that
 * used one would break with each new option. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* A table ends with an entry without a name. */
struct option_spec {
	int id;
	const char *name;
	const char *value_name; /* NULL when it takes no value */
	const char *help;	/* NULL keeps it out of the help */
	char letter;
};

struct option_parser {
	char **arguments;			 /* those still to come, ending with NULL */
	const struct option_spec *const *tables; /* ending with NULL */
	bool is_past_options;			 /* "--" has been seen */
};

struct option {
	const struct option_spec *spec; /* NULL for an operand */
	const char *value;
};

bool option_parser_has_more(struct option_parser *parser);
struct error *option_parser_next(struct option_parser *parser, struct option *out);
void option_specs_print(const struct option_spec *table);

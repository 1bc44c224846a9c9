/*
 * An option is one row of a table. The row gives its spelling, its help, its type and its bounds, and the member of a
 * structure that receives its value. Parsing, checking, --help and the shells' completion all come from it.
 *
 * A value travels in three forms: as it was typed, as a JSON parameter on a socket, and as that member. This file finds
 * options on a command line; values.h takes their values from one form to the next.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/spelling.h"

/* The comments give the type of the member. */
enum option_type {
	OPTION_FLAG,	   /* bool */
	OPTION_TEXT,	   /* char *, and one of the row's choices if it has any */
	OPTION_EXPRESSION, /* char *; when the option is repeated, all its expressions must hold */
	OPTION_WORDS,	   /* string_vector */
	OPTION_IDS,	   /* int_vector */
	OPTION_INTEGER,	   /* int64_t, as are the next two */
	OPTION_SIZE,
	OPTION_DURATION,
	OPTION_REAL, /* double */
};

/* The structure that an option belongs to. A command reads an option without one by its name. */
enum option_owner { OWNER_COMMAND, OWNER_VIEW, OWNER_SESSION, OWNER_PUSH };

/* A table ends with an entry that has neither a name nor a key. */
struct option_spec {
	const char *name;	/* NULL for a parameter that only programs send */
	const char *value_name; /* NULL when it takes no value */
	const char *help;	/* NULL keeps it out of the help */
	char letter;
	/* These four are written as a user would type them, and appear in the help. Each may be NULL. */
	const char *choices, *minimum, *maximum, *fallback;
	/* What a shell offers for its value: files, folders, events, sessions, units, pids or programs. */
	const char *offers;
	/* For choices that depend on the command's first operand. */
	const char *(*choices_for)(const char *operand);
	/* For a value that is typed in a way of its own: sets the parameter. */
	struct error *(*parse)(json_t *parameters, const char *key, const char *text);
	/* OPTION_MEMBER() sets the rest. */
	enum option_owner owner;
	enum option_type type;
	const char *key;
	size_t offset;
};

/* The JSON key is the member's name. */
#define OPTION_MEMBER(owned_by, structure, kind, member) \
	.owner = (owned_by), .type = OPTION_##kind, .key = #member, .offset = offsetof(structure, member)

/* For a table in a header, beside the structure that it fills. */
#define OPTION_TABLE static const __attribute__((unused)) struct option_spec

/* A list of tables that ends with NULL. */
typedef const struct option_spec *const *option_tables;

struct option_parser {
	char **arguments; /* those still to come, ending with NULL */
	option_tables tables;
	bool is_past_options; /* "--" has been seen */
};

struct option {
	const struct option_spec *spec; /* NULL for an operand */
	const char *value;
};

#define option_tables_for_each(spec, tables)                  \
	for (option_tables table = (tables); *table; table++) \
		for (const struct option_spec *(spec) = *table; (spec)->name || (spec)->key; (spec)++)

bool option_parser_has_more(struct option_parser *parser);
struct error *option_parser_next(struct option_parser *parser, struct option *out);
/* Finds an option by its name without the dashes, as a configuration file has it. If there is none, the result is NULL
 * and the spelling has considered them all. */
const struct option_spec *options_find(option_tables tables, struct spelling *key);
void options_print_help(option_tables tables);
/* Prints a line for each option, for the shells' completion: the name, the letter, the value's name, what to offer,
 * the choices and the help, separated by "|". */
void options_print_list(option_tables tables, const char *operand);

static inline bool option_is(const struct option *option, const char *name)
{
	return !strcmp(option->spec->name, name);
}

/* A command of tracectl, and the command line that it was given. */
#pragma once

#include "options/values.h"

enum { OPTION_TABLES_MAX = 12 };

struct invocation {
	VECTOR(struct option) options;
	VECTOR(char *) operands; /* borrowed, with NULL behind the last */
	char **arguments;	 /* all, as they came */
	const char *socket_path;
	bool wants_json;
	int exit_status; /* when the command has its own */
};

struct command {
	const char *name, *usage, *summary;
	size_t operands_min, operands_max;
	bool runs_program; /* its first operand ends its options, and it fails with 125 */
	const struct option_spec *tables[OPTION_TABLES_MAX];
	struct error *(*run)(struct invocation *invocation);
};

extern const struct command tree_command, annotate_command;
extern const struct command start_command, stop_command, why_command, record_command, list_command, info_command,
	rm_command, list_events_command, fetch_command, convert_command, events_command, pause_command, resume_command,
	mark_command, top_command, table_command, diff_command, snapshot_command, reload_command, serve_command,
	push_command;
extern const struct command hist_command, sql_command;

/* The value that was given last; "" for an option without one; NULL when it was not given. */
static inline const char *invocation_value(const struct invocation *invocation, const char *name)
{
	const char *value = NULL;

	vector_for_each(option, &invocation->options)
		if (option_is(option, name))
			value = option->value ?: "";
	return value;
}

/* Puts the option's name in front of a usage error. The error may be NULL. */
static inline struct error *option_blame(const struct option *option, struct error *error)
{
	return error && error->kind == ERROR_USAGE ? error_wrap(error, "%s", option->spec->name) : error;
}

/* Sets the parameters of the options that belong to the owner. */
static inline struct error *invocation_to_parameters(const struct invocation *invocation, enum option_owner owner,
						     json_t *parameters)
{
	vector_for_each(option, &invocation->options)
		if (option->spec->owner == owner)
			TRY(option_blame(option, option_to_parameter(option, parameters)));
	return NULL;
}

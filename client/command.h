/* A command of tracectl, and the command line that it was given. */
#pragma once

#include "base/json.h"
#include "base/options.h"

enum option_id {
	OPTION_SOCKET,
	OPTION_JSON,
	OPTION_VERSION,
	OPTION_HELP,
	OPTION_SESSION,
	/* What to write. */
	OPTION_OUTPUT,
	OPTION_FORMAT,
	OPTION_SHOW_STACKS,
	OPTION_ALL,
	OPTION_FIELDS,
	OPTION_LIMIT,
	OPTION_FOLLOW,
	OPTION_BY,
	OPTION_RELEASERS,
	OPTION_LIST,
	OPTION_FAIL_ABOVE,
	OPTION_BASE_OPS,
	OPTION_NEW_OPS,
	/* What to show, and how. */
	OPTION_EVENT,
	OPTION_PROCESS,
	OPTION_PID,
	OPTION_TID,
	OPTION_TIME_START,
	OPTION_TIME_END,
	OPTION_LAST,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_BETWEEN,
	OPTION_WHERE,
	OPTION_GROUP_BY,
	OPTION_COUNTS,
	OPTION_INCLUDE_IDLE,
	OPTION_IDS,
	OPTION_SPLIT_PROCESSES,
	OPTION_MEMBER,
	OPTION_NO_INLINE,
	OPTION_NO_SYMBOLS,
	OPTION_STRIP_SOURCE_PREFIX,
	OPTION_SYMBOL_DIR,
	OPTION_DEBUGINFOD,
	OPTION_DEBUGINFOD_TIMEOUT,
	/* The agent's. */
	OPTION_CONFIG,
	OPTION_CHECK_CONFIG,
	OPTION_STATE_DIR,
	OPTION_LISTEN,
	OPTION_TOKEN_FILE,
	OPTION_TLS_CERT,
	OPTION_TLS_KEY,
	OPTION_URL,
	OPTION_LABEL,
	OPTION_USER,
	OPTION_PASSWORD_FILE,
	OPTION_TENANT,
	OPTION_CA_FILE,
	OPTION_INTERVAL,
	OPTION_CATCH_UP,
	OPTION_KEEP_PUSHING,
	OPTION_RETRY_FOR,
	OPTION_NOW,
};

enum { OPTION_TABLES_MAX = 11 };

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

extern const struct command start_command, stop_command, record_command, list_command, info_command, rm_command,
	list_events_command, fetch_command, convert_command, events_command, pause_command, resume_command,
	mark_command, top_command, table_command, diff_command, snapshot_command, reload_command, serve_command,
	push_command;

/* The value that was given last; "" for an option without one; NULL when it was not given. */
static inline const char *invocation_value(const struct invocation *invocation, int id)
{
	const char *value = NULL;

	vector_for_each(option, &invocation->options)
		if (option->spec->id == id)
			value = option->value ?: "";
	return value;
}

/* Calls the function for each option, and puts the option's name in front of a usage error. */
static inline struct error *options_apply(const struct invocation *invocation,
					  struct error *(*apply)(void *context, const struct option *option),
					  void *context)
{
	vector_for_each(option, &invocation->options) {
		struct error *error = apply(context, option);

		if (error)
			return error->kind == ERROR_USAGE ? error_wrap(error, "%s", option->spec->name) : error;
	}
	return NULL;
}

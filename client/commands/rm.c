#include "base/log.h"
#include "client/command.h"
#include "client/connection.h"
#include "client/printing.h"

/* As rm(1) does, it goes on after a name that fails. */
static struct error *run(struct invocation *invocation)
{
	AUTO_CHANNEL struct channel connection = NO_CONNECTION;
	AUTO_JSON json_t *removed = json_array();

	TRY(connection_open(invocation->socket_path, PATIENCE_MS, &connection));
	vector_for_each(name, &invocation->operands) {
		json_t *session = NULL;
		struct error *error = connection_call(&connection, "Remove",
						      json_pack("{s:o}", "session", json_text(*name)), NULL, &session);

		if (error)
			invocation->exit_status = EXIT_FAILURE;
		else
			json_array_append_new(removed, session);
		log_error(error);
	}
	if (invocation->wants_json)
		print_json(removed);
	return NULL;
}

const struct command rm_command = {
	.name = "rm",
	.usage = "SESSION...",
	.summary = "Remove sessions that have stopped",
	.operands_min = 1,
	.operands_max = SIZE_MAX,
	.run = run,
};

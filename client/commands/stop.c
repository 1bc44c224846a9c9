#include "client/command.h"
#include "client/connection.h"
#include "client/printing.h"

static struct error *run(struct invocation *invocation)
{
	const char *name = invocation->operands.items[0];
	AUTO_JSON json_t *session = NULL;

	TRY(daemon_call(invocation->socket_path, "Stop", name ? json_pack("{s:o}", "session", json_text(name)) : NULL,
			&session));
	print_outcome(session);
	if (invocation->wants_json)
		print_json(session);
	return NULL;
}

const struct command stop_command = {
	.name = "stop",
	.usage = "[SESSION]",
	.summary = "Stop a session; without a name, your one running session",
	.operands_max = 1,
	.run = run,
};

#include "base/log.h"
#include "client/command.h"
#include "client/connection.h"
#include "client/printing.h"

static struct error *run(struct invocation *invocation)
{
	AUTO_JSON json_t *reply = NULL;

	TRY(daemon_call(invocation->socket_path, "Reload", NULL, &reply));
	json_for_each(warning, json_object_get(reply, "warnings"))
		log_message("warning: %s", json_string_value(warning) ?: "");
	json_for_each(session, json_object_get(reply, "sessions")) {
		const char *problem = json_get_string(session, "problem", NULL);

		log_message("session %s %s%s%s", json_get_string(session, "name", ""),
			    json_get_string(session, "change", ""), problem ? ": " : "", problem ?: "");
		if (problem)
			invocation->exit_status = 1;
	}
	if (invocation->wants_json)
		print_json(reply);
	return NULL;
}

const struct command reload_command = {.name = "reload",
				       .usage = "[OPTION]...",
				       .summary = "Have the daemon read its configuration again",
				       .run = run};

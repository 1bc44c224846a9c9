#include "base/log.h"
#include "client/capture_options.h"
#include "client/connection.h"
#include "client/printing.h"

/* A script may have started the daemon on the line before. */
enum { START_PATIENCE_MS = 2000 };

static struct error *run(struct invocation *invocation)
{
	CLEANUP(capture_options_free) struct capture_options options = {0};
	AUTO_CHANNEL struct channel connection = NO_CONNECTION;
	AUTO_JSON json_t *session = NULL;

	TRY(capture_options_parse(invocation, &options));
	TRY(connection_open(invocation->socket_path, START_PATIENCE_MS, &connection));
	TRY(connection_call(&connection, "Start", json_incref(options.parameters), &options.descriptors, &session));
	log_message("capturing %s%s", json_get_string(session, "scope", ""),
		    json_get_boolean(session, "paused") ? ", but paused for now" : "");
	if (json_get_boolean(session, "awaits_unit"))
		log_message("that unit is not running; it is captured from when it starts");
	if (invocation->wants_json)
		print_json(session);
	else
		puts(json_get_string(session, "name", ""));
	return NULL;
}

const struct command start_command = {
	.name = "start",
	.usage = "[OPTION]...",
	.summary = "Start a session in the daemon; without a target, of the whole system",
	.tables = {session_option_specs},
	.run = run,
};

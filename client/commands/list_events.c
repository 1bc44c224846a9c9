#include "client/command.h"
#include "client/connection.h"
#include "client/printing.h"
#include "client/private_daemon.h"

static struct error *run(struct invocation *invocation)
{
	const char *typed = invocation->operands.items[0] ?: "*";
	AUTO_FREE char *pattern = strpbrk(typed, "*?[:") ? string_copy(typed) : string_format("*%s*", typed);
	CLEANUP(private_daemon_stop) struct private_daemon daemon = {0};
	AUTO_CHANNEL struct channel connection = NO_CONNECTION;
	AUTO_JSON json_t *reply = NULL;

	TRY(private_daemon_connect(&daemon, invocation->socket_path, &connection));
	struct error *error = connection_call(&connection, "ListEvents",
					      json_pack("{s:o}", "pattern", json_text(pattern)), NULL, &reply);
	const json_t *events = json_object_get(reply, "events");

	if (error)
		return error->kind == ERROR_PERMISSION
			       ? error_advise(error, "the kernel lists its events to root alone: try sudo")
			       : error;
	if (invocation->wants_json)
		print_json(events);
	for (size_t index = 0; !invocation->wants_json && index < json_array_size(events); index++)
		puts(json_get_string(json_array_get(events, index), "name", ""));
	return json_array_size(events) ? NULL
				       : error_new("no event matches '%s'; without a pattern, all are listed", typed);
}

const struct command list_events_command = {
	.name = "list-events",
	.usage = "[GLOB]",
	.summary = "List the events that can be captured",
	.operands_max = 1,
	.run = run,
};

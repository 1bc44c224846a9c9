#include "client/command.h"
#include "client/connection.h"
#include "client/printing.h"
#include "client/private_daemon.h"
#include "client/probes.h"

/* A plain word matches anywhere in a name. */
static char *make_glob(const char *typed, const char *special_characters)
{
	return strpbrk(typed, special_characters) ? string_copy(typed) : string_format("*%s*", typed);
}

static struct error *list_kernel_events(const struct invocation *invocation, const char *typed, json_t **out)
{
	AUTO_FREE char *pattern = make_glob(typed, "*?[:");
	CLEANUP(private_daemon_stop) struct private_daemon daemon = {0};
	AUTO_CHANNEL struct channel connection = NO_CONNECTION;
	AUTO_JSON json_t *reply = NULL;

	TRY(private_daemon_connect(&daemon, invocation->socket_path, &connection));
	struct error *error = connection_call(&connection, "ListEvents",
					      json_pack("{s:o}", "pattern", json_text(pattern)), NULL, &reply);

	*out = json_incref(json_object_get(reply, "events"));
	if (error && error->kind == ERROR_PERMISSION)
		return error_advise(error, "the kernel lists its events to root alone: try sudo");
	return error;
}

static struct error *list_probes(const struct invocation *invocation, json_t **out)
{
	const char *file = invocation->operands.items[0], *typed = invocation->operands.items[1];
	AUTO_FREE char *pattern = make_glob(typed ?: "*", "*?[");

	json_decref(TAKE(*out));
	TRY(probes_list(invocation, file, pattern, out));
	if (json_array_size(*out))
		return NULL;
	if (typed)
		return error_new("%s has no probe that matches '%s'; without a pattern, all are listed", file, typed);
	return error_new("%s has no USDT probes, and names no functions; install its debug package", file);
}

/* A word without a slash is taken for a program only if no event of the kernel matches it. */
static struct error *run(struct invocation *invocation)
{
	const char *typed = invocation->operands.items[0] ?: "*";
	bool is_file = strchr(typed, '/') || invocation->operands.count > 1;
	AUTO_JSON json_t *events = NULL;

	if (!is_file)
		TRY(list_kernel_events(invocation, typed, &events));
	if (is_file || (!json_array_size(events) && probes_have_file(typed)))
		TRY(list_probes(invocation, &events));
	if (invocation->wants_json)
		print_json(events);
	for (size_t index = 0; !invocation->wants_json && index < json_array_size(events); index++)
		puts(json_get_string(json_array_get(events, index), "name", ""));
	return json_array_size(events) ? NULL
				       : error_new("no event matches '%s'; without a pattern, all are listed", typed);
}

const struct command list_events_command = {
	.name = "list-events",
	.usage = "[PATH] [GLOB]",
	.summary = "List the events that can be captured, or a program's probes",
	.operands_max = 2,
	.run = run,
};

#include "client/connection.h"
#include "client/printing.h"
#include "client/view_options.h"

static const struct option_spec option_specs[] = {
	{"--name", "NAME", "name the snapshot (by default, after the session and the time)"},
	{0},
};

static struct error *run(struct invocation *invocation)
{
	const char *name = invocation_value(invocation, "--name");
	AUTO_JSON json_t *parameters = NULL, *snapshot = NULL;

	TRY(view_options_parse(invocation, &parameters));
	json_set_string(parameters, "session", invocation->operands.items[0]);
	if (name)
		json_set_string(parameters, "name", name);
	TRY(daemon_call(invocation->socket_path, "Snapshot", TAKE(parameters), &snapshot));
	print_outcome(snapshot);
	if (invocation->wants_json)
		print_json(snapshot);
	else
		puts(json_get_string(snapshot, "name", ""));
	return NULL;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.usage = "SESSION [OPTION]...",
	.summary = "Keep a stretch of a session as a finished session of its own",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {option_specs, time_option_specs},
	.run = run,
};

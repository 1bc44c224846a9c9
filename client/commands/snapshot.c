#include "client/connection.h"
#include "client/printing.h"
#include "client/time_options.h"
#include "protocol/start_parameters.h"

static const struct option_spec option_specs[] = {
	{OPTION_NAME, "--name", "NAME", "name the snapshot (by default, after the session and the time)"},
	{0},
};

static struct error *run(struct invocation *invocation)
{
	const char *name = invocation_value(invocation, OPTION_NAME);
	AUTO_JSON json_t *parameters = json_pack("{s:o, s:o*}", "session", json_text(invocation->operands.items[0]),
						 "name", name ? json_text(name) : NULL);
	AUTO_JSON json_t *snapshot = NULL;

	TRY(time_options_parse(invocation, parameters));
	TRY(daemon_call(invocation->socket_path, "Snapshot", TAKE(parameters), &snapshot));
	print_outcome(snapshot);
	if (invocation->wants_json)
		print_json(snapshot);
	else
		puts(json_get_string(snapshot, "name", ""));
	return NULL;
}

const struct command snapshot_command = {
	"snapshot",	   "SESSION [OPTION]...", "Keep a stretch of a session as a finished session of its own",
	.operands_min = 1, .operands_max = 1,	  .tables = {option_specs, time_option_specs},
	.run = run,
};

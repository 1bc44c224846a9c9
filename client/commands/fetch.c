#include "client/conversion.h"
#include "client/view_options.h"

static struct error *run(struct invocation *invocation)
{
	AUTO_CONVERSION struct conversion conversion = {0};

	if (strpbrk(invocation->operands.items[0], "/."))
		return error_usage("'%s' cannot be a session; for a file, use 'tracectl convert'",
				   invocation->operands.items[0]);
	TRY(conversion_prepare(&conversion, invocation));
	TRY(conversion_require_outputs(&conversion, invocation));
	TRY(conversion_run_on_session(&conversion, invocation->socket_path, invocation->operands.items[0]));
	conversion_report(&conversion, invocation->wants_json);
	return NULL;
}

const struct command fetch_command = {
	.name = "fetch",
	.usage = "SESSION -o FILE [OPTION]...",
	.summary = "Write a session as a profile or a bundle; 'last' is your newest",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {output_option_specs, pid_option_specs, selection_option_specs, time_option_specs,
		   shaping_option_specs, naming_option_specs},
	.run = run,
};

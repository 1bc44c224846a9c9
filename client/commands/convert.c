#include "client/conversion.h"
#include "client/view_options.h"

#include <errno.h>

static struct error *run(struct invocation *invocation)
{
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(conversion_prepare(&conversion, invocation));
	TRY(conversion_require_outputs(&conversion, invocation));
	const char *path = invocation->operands.items[0];
	struct error *error = conversion_run_on_file(&conversion, path);

	if (error)
		return error->system_code == ENOENT && !strpbrk(path, "/.")
			       ? error_advise(error, "for a session, use 'tracectl fetch'")
			       : error;
	conversion_report(&conversion, invocation->wants_json);
	return NULL;
}

const struct command convert_command = {
	"convert",
	"FILE -o FILE [OPTION]...",
	"Convert a bundle or another tool's trace, with no daemon; - is standard input",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {output_option_specs, pid_option_specs, selection_option_specs, time_option_specs,
		   grouping_option_specs, root_option_specs, naming_option_specs, file_option_specs},
	.run = run,
};

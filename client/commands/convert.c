#include "client/conversion.h"
#include "client/view_options.h"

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
	.name = "convert",
	.usage = "FILE -o FILE [OPTION]...",
	.summary = "Convert a bundle or another tool's trace, with no daemon; - is standard input",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {output_option_specs, VIEW_OPTION_SPECS},
	.run = run,
};

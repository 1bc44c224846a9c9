#include "client/conversion.h"
#include "client/view_options.h"

static const struct option_spec option_specs[] = {
	{OPTION_FORMAT, "--format", "NAME", "text, csv or jsonl (text, or by the ending of -o)"},
	{OPTION_OUTPUT, "--output", "FILE", "write this file, and not standard output", 'o'},
	{OPTION_SHOW_STACKS, "--show-stacks", NULL, "give each event's stack, from the leaf on"},
	{0},
};

static struct error *run(struct invocation *invocation)
{
	const char *fallback = invocation->wants_json ? "jsonl" : "text";
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(conversion_prepare(&conversion, invocation, fallback));
	if (!conversion.outputs.count)
		TRY(output_files_add(&conversion.outputs, "-", invocation_value(invocation, OPTION_FORMAT), fallback));
	vector_for_each(file, &conversion.outputs)
		if (!STRING_IS_ONE_OF(file->format, "text", "csv", "jsonl"))
			return error_usage("events are listed as text, csv or jsonl; for %s, use 'tracectl fetch' or "
					   "'tracectl convert'",
					   file->format);
	TRY(conversion_run_on_source(&conversion, invocation->socket_path, invocation->operands.items[0]));
	conversion_report(&conversion, false);
	return NULL;
}

const struct command events_command = {
	"events",
	"SOURCE [OPTION]...",
	"List the events of a session or a bundle, with their arguments",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {option_specs, pid_option_specs, selection_option_specs, naming_option_specs},
	.run = run,
};

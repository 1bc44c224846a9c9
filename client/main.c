#include "client/command_line.h"

static const struct command *const commands[] = {
	&start_command,	 &stop_command, &record_command, &pause_command,       &resume_command, &mark_command,
	&list_command,	 &info_command, &rm_command,	 &list_events_command, &fetch_command,	&convert_command,
	&events_command, &top_command,	&tree_command,	 &annotate_command,    &table_command,	&why_command,
	&hist_command,	 &sql_command,	&diff_command,	 &snapshot_command,    &reload_command, &serve_command,
	&push_command,	 NULL,
};

int main(int argument_count, char **arguments)
{
	return command_line_run(&(struct command_set){commands}, arguments);
}

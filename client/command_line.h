/* Finds the command, parses its command line, and runs it. */
#pragma once

#include "client/command.h"

struct command_set {
	const struct command *const *commands; /* ending with NULL */
	const struct command *implied;	       /* when none is named; or NULL */
};

/* Gives the exit status. */
int command_line_run(const struct command_set *set, char **arguments);

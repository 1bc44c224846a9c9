/* The program that `tracectl record` runs. It is forked first and waits, so that it is captured from its exec on. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct program {
	int pid; /* 0 when there is none */
	int gate;
};

/* A name without a slash is a file here, or else a program in PATH. Gives NULL if there is none. */
char *program_find_file(const char *name);
/* Gives a script's first line and the start of the command, by which the daemon gets ready for a language's runtime. */
char *program_describe(char **arguments);
struct error *program_prepare(struct program *program, char **arguments, const char *socket_path);
/* Lets it run, and waits. Gives an exit status as a shell would, and says whether the program started at all. */
bool program_run(struct program *program, const char *session, int *exit_status);
/* Ends one that has not been let run. */
void program_abandon(struct program *program);

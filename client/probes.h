/* uprobe:PATH:SYMBOL, call:PATH:SYMBOL and usdt:PATH:PROVIDER:NAME, each perhaps with :FIELD=string at its end. The
 * converter finds the places, and the daemon gets the open file. */
#pragma once

#include "client/command.h"

/* Appends the probe, as Start takes it. Its name is the event without the fields that are to be read as strings. */
struct error *probes_describe(const struct invocation *invocation, const char *event, json_t *probes,
			      int_vector *descriptors);
/* Whether a file here, or a program in PATH, has this name. */
bool probes_have_file(const char *name);
/* Gives {"name", "kind"} for each of the file's probes whose own name matches the glob. */
struct error *probes_list(const struct invocation *invocation, const char *file, const char *pattern, json_t **out);

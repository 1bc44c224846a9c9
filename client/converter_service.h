/* Answers a converter's calls until its job is done: shows progress and warnings, and opens files with our rights. */
#pragma once

#include "client/debug_downloads.h"
#include "client/scratch.h"
#include "client/source_code.h"
#include "protocol/channel.h"

/* Gives the job's result, which stays NULL when the converter goes away without one. The daemon's converter has
 * no scratch, and of the files that a trace names is given ELF files alone. Source code is given only with a search. */
struct error *converter_serve(struct channel *channel, struct debug_downloads *downloads, const struct scratch *scratch,
			      const struct source_search *source_search, bool is_quiet, json_t **out);

/* Answers a converter's calls until its job is done: shows progress and warnings, and opens files with our rights. */
#pragma once

#include "client/debug_downloads.h"
#include "client/scratch.h"
#include "protocol/channel.h"

/* Gives the job's result, which stays NULL when the converter goes away without one. The daemon's converter has
 * no scratch, and is given ELF files alone. */
struct error *converter_serve(struct channel *channel, struct debug_downloads *downloads, const struct scratch *scratch,
			      bool is_quiet, json_t **out);

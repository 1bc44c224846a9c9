/* Answers a converter's calls until its job is done: shows progress and warnings, and opens files with our rights. */
#pragma once

#include "client/debug_downloads.h"
#include "protocol/channel.h"

/* Gives the job's result, which stays NULL when the converter goes away without one. */
struct error *converter_serve(struct channel *channel, struct debug_downloads *downloads, json_t **out);

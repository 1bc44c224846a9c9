/* uprobe:PATH:SYMBOL and usdt:PATH:PROVIDER:NAME. The converter finds the place, and the daemon gets the open file. */
#pragma once

#include "client/command.h"

bool probes_include(const char *event);
/* Appends the probe, as Start takes it. */
struct error *probes_describe(const struct invocation *invocation, const char *event, json_t *probes,
			      int_vector *descriptors);

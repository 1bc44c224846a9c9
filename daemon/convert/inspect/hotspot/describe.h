/* The inspector's method for HotSpot, which docs/guides/java.md specifies. */
#pragma once

#include "protocol/channel.h"

struct error *hotspot_describe(const struct message *call, json_t **out);

/* The converter as a capture's inspector: it answers the daemon's calls about runtimes until its channel is closed.
 * Each runtime's methods are in a folder of its own. docs/reference/protocol.md describes them. */
#pragma once

#include "protocol/channel.h"

/* It gives the parameters of its reply. A descriptor that it is to keep must be duplicated. */
typedef struct error *inspector_method(const struct message *call, json_t **out);

void inspector_serve(struct channel *channel);

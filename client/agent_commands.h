/* The options of serve and push. Those of the first table are also the keys of the agent's configuration. */
#pragma once

#include "client/command.h"

#define DEFAULT_LISTEN_ADDRESS "127.0.0.1:6161"

extern const struct option_spec serve_option_specs[];
extern const struct option_spec agent_option_specs[];

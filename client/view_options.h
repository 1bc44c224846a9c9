/* A command line's options that select and shape, as the parameters that the converter reads its view from. */
#pragma once

#include "client/command.h"
#include "options/view.h"

struct error *view_options_parse(const struct invocation *invocation, json_t **out);

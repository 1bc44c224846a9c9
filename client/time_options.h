/* --since, --until and --last. */
#pragma once

#include "client/command.h"

extern const struct option_spec time_option_specs[];

/* Sets their keys in a view, or in the parameters of Snapshot. */
struct error *time_options_parse(const struct invocation *invocation, json_t *out);

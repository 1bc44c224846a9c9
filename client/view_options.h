/* The options that select and shape, as the view of a conversion. */
#pragma once

#include "client/time_options.h"

extern const struct option_spec selection_option_specs[], pid_option_specs[], naming_option_specs[],
	root_option_specs[], grouping_option_specs[], file_option_specs[];

struct error *view_options_parse(const struct invocation *invocation, json_t **out);

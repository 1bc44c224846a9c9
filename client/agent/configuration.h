/* All that an agent does, from a file or from its command line. */
#pragma once

#include "client/agent/push_settings.h"
#include "client/agent/serve_settings.h"

struct configuration {
	struct serve_settings serve; /* without an address, nothing is served */
	VECTOR(struct push_settings) pushes;
};

/* Even after an error there is a configuration to free. */
struct error *configuration_load(const char *path, struct configuration *out);
/* Without the secrets. */
json_t *configuration_describe(const struct configuration *configuration);
void configuration_free(struct configuration *configuration);

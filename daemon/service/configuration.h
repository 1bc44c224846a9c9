/* What the configuration means. docs/reference/configuration.md has its keys. */
#pragma once

#include "service/budget.h"
#include "service/start_request.h"

#define DEFAULT_GROUP "tracectl"
#define DEFAULT_READ_GROUP "tracectl-read"

struct configuration {
	struct budget_limits limits;
	uint64_t keep_finished_ns; /* 0 is for ever */
	uint64_t cache_size;
	char *group, *read_group;
	int64_t group_id, read_group_id; /* -1 when there is no such group */
	/* By name, those that are enabled: the parameters of Start, but with a path as "cgroup". */
	json_t *sessions;
	string_vector warnings; /* about what is valid, but probably not meant */
};

struct configuration_source {
	const char *path; /* NULL gives the defaults */
	bool may_be_missing;
};

/* Logs the warnings, and may also ask the kernel for each session's events. Even after an error there is a
 * configuration to free. */
struct error *configuration_load(struct configuration_source source, bool checks_events, struct configuration *out);
json_t *configuration_describe(const struct configuration *configuration);
void configuration_free(struct configuration *configuration);
/* Takes one of the `sessions`. A mere check need not open its cgroup. Even after an error there is a request to free.
 */
struct error *configuration_start_request(const json_t *settings, bool opens_cgroup, struct capture_request *request);

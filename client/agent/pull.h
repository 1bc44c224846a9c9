/* Answers /debug/pprof/NAME. For any thread. */
#pragma once

#include "client/agent/sessions.h"

struct pull_request {
	const string_vector *published;
	const char *name;
	const json_t *query; /* its values are strings */
	int socket;	     /* the client's: when that hangs up, the wait ends */
};

struct error *pull_profile(const struct pull_request *request, struct converted *out);
/* The names that there are, one on each line. */
struct error *pull_list(const string_vector *published, byte_vector *out);

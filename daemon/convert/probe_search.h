/* Finds a probe in the binary that is the job's source, for the daemon, which reads no ELF data itself. */
#pragma once

#include "convert/requester.h"

/* Gives the probe's "fields" and "sites", as Start takes them. */
struct error *probe_search_run(int source, const struct message *job, struct requester *requester, json_t **out);

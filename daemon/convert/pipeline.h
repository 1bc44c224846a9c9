/* One job, from the source's bytes to its outputs: import, resolve, analyze, export. */
#pragma once

#include "convert/requester.h"

/* Gives the source's description. */
struct error *pipeline_run(int source, const struct message *job, struct requester *requester, json_t **out);

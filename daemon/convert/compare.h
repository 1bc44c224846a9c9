/* `tracectl diff`: compares runs, each of which comes as a pprof file. */
#pragma once

#include "convert/requester.h"

/* Gives "regressions": the functions that grew by more than the view allows. */
struct error *compare_run(int source, const struct message *message, struct requester *requester, json_t **out);

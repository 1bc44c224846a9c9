/* The one job that a converter is started for. docs/reference/protocol.md describes its methods and their parameters.
 */
#pragma once

#include "convert/requester.h"
#include "options/view.h"

struct job {
	int source; /* a descriptor */
	struct message message;
	struct view view;
	struct requester *requester;
	struct receiver *receiver; /* see outputs.h; or NULL */
	struct time_range *range;  /* of the view. All readings share it, so that --last means the same to each */
	bool is_quiet;		   /* its warnings are not for the requester */
};

/* The methods Run, Compare and FindProbe. Each gives the parameters of its reply. */
struct error *pipeline_run(const struct job *job, json_t **out);
struct error *compare_run(const struct job *job, json_t **out);
struct error *probe_search_run(const struct job *job, json_t **out);

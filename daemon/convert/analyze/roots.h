/* The frames at the root of a profile's stacks: the process, then the thread. Those with equal labels merge. */
#pragma once

#include "convert/model/trace.h"

struct roots {
	struct trace *trace;
	bool shows_pid, shows_tid, splits_processes;
	id_vector stacks; /* for each task */
};

/* The view is the job's. */
struct roots roots_new(struct trace *trace, const json_t *view);
/* For an event that has its task. */
void roots_set(struct roots *roots, struct event *event);
void roots_free(struct roots *roots);

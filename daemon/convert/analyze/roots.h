/* The frames at the root of a profile's stacks: the process, the thread, then the group's fields. Those with equal
 * labels merge. */
#pragma once

#include "convert/model/trace.h"

struct roots {
	struct trace *trace;
	bool shows_pid, shows_tid, splits_processes;
	struct intern_table keys; /* a task and a group */
	id_vector stacks;
};

/* The view is the job's. */
struct roots roots_new(struct trace *trace, const json_t *view);
/* The name, as a string, with the kind of process that --split-processes adds. */
uint32_t roots_process_name(const struct roots *roots, const struct task *task);
/* For an event that has its task and its group. */
void roots_set(struct roots *roots, struct event *event);
void roots_free(struct roots *roots);

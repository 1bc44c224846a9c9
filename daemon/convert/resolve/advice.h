/* Warnings about frames without names and stacks that are cut. Each names a remedy only if it would help the program
 * that the warning is about, so the adviser looks at each distinct stack while its process is still known. */
#pragma once

#include "convert/resolve/cut_stacks.h"

/* All zeroes but `sites` is a new one. */
struct adviser {
	struct sites *sites;
	VECTOR(struct stack_finding) stacks; /* by id */
	MAP(uint64_t) cuts;		     /* records, for each cause */
	MAP(uint64_t) unnamed_generated;     /* frames, for each runtime */
	MAP(uint64_t) unnamed_programs; /* records that lack the names of the program's functions, for each runtime */
	/* The runtime of the process that was asked about last. */
	uint64_t generation;
	const struct runtime *runtime;
};

/* For an event with its stack. The process is NULL if the source has resolved the event itself. */
void adviser_add(struct adviser *adviser, const struct process *process, const struct event *event);
/* The frames of the pool's modules, and the cut stacks, must have been counted. */
void adviser_warn(struct adviser *adviser);
void adviser_free(struct adviser *adviser);

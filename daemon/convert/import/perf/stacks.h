/* A sample's stack, from its call chain, its LBR call stack or its copy of the user's stack. */
#pragma once

#include "convert/import/perf/sample.h"

/* All zeroes is an empty one. */
struct perf_stacks {
	VECTOR(uint64_t) kernel, user;
	uint64_t registers[PROCESSOR_REGISTERS_MAX];
	/* User frames that the kernel wrote later, in a record of their own: by thread and cookie. */
	struct intern_table deferred_chains;
	MAP(uint32_t) deferred;
	bool can_unwind;
	uint64_t unwindless_count; /* of copies of a stack that could not be used */
};

void perf_stacks_note_deferred(struct perf_stacks *stacks, struct perf_record record, int32_t tid);
/* The result lasts until the next call. */
struct raw_stack perf_stacks_read(struct perf_stacks *stacks, const struct perf_header *header,
				  const struct perf_sample *sample);
void perf_stacks_free(struct perf_stacks *stacks);

/* The language runtimes, and the options with which each makes its functions visible to a profiler. */
#pragma once

#include "convert/resolve/processes.h"

struct runtime {
	const char *name;
	const char *files;     /* a pattern for the name of its program or library */
	const char *for_names; /* what to do for a perf map or a jitdump */
	/* What to do for frame pointers in its code, and the option in that. Both are NULL if it has none. */
	const char *for_frame_pointers, *frame_pointer_option;
	bool is_interpreter; /* its programs may run without any generated code */
};

/* By the files that the process has mapped. NULL if it is none that we know. */
const struct runtime *runtime_of(const struct pool *pool, const struct process *process);

/* The kernel's events that Perfetto has a message for, by its field's number in FtraceEvent. */
#pragma once

#include <stdint.h>

enum {
	FTRACE_PRINT = 3,
	FTRACE_SWITCH = 4,
	FTRACE_WAKEUP = 17,
	FTRACE_WAKING = 20,
	FTRACE_NEW_TASK = 235,
	FTRACE_RENAME = 236,
	FTRACE_EXIT = 238,
	FTRACE_FREE = 240,
	FTRACE_GENERIC = 327,
	FTRACE_GPU_MEMORY = 340,
};

struct ftrace_kind {
	uint32_t number;
	const char *name, *layout; /* as messages.h has it */
};

/* NULL for one that we lack. */
const struct ftrace_kind *ftrace_kind_find(uint32_t number);

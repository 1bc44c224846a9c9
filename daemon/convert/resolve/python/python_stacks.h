/* Puts Python's frames among the native ones. Each call of the interpreter's loop stands for a run of them. */
#pragma once

#include "convert/resolve/python/interpreters.h"

enum { RECENT_PYTHON_FRAMES = 2048 };

/* All zeroes is a new one. */
struct python_stacks {
	struct interpreters interpreters;
	bool shows_interpreter;
	uint64_t named_count, unnamed_count; /* of the records whose stacks are in Python */
	uint32_t problem;		     /* a string that says why a process has no Python frames; or 0 */
	/* Most stacks differ from an earlier one only in a few frames. */
	struct recent_python_frame {
		uint64_t generation, frame;
		uint32_t location;
	} recent[RECENT_PYTHON_FRAMES];
};

enum python_outcome { PYTHON_ABSENT, PYTHON_NAMED, PYTHON_UNNAMED };

struct python_stack {
	const uint64_t *frames; /* from the innermost on */
	size_t count;
	bool is_cut;
};

/* The locations from `first` on are the native frames in user space, from the leaf on. It changes them, and clears
 * *is_whole where Python's frames do not reach the thread's start. */
enum python_outcome python_stacks_merge(struct python_stacks *python, struct sites *sites, struct process *process,
					struct python_stack stack, id_vector *locations, size_t first, bool *is_whole);
void python_stacks_count(struct python_stacks *python, struct sites *sites, struct process *process,
			 enum python_outcome outcome, uint64_t count);
void python_stacks_warn(const struct python_stacks *python, const struct naming *naming);
void python_stacks_free(struct python_stacks *python);

/* What a session is asked to capture. */
#pragma once

#include "base/error.h"
#include "base/user.h"
#include "base/vector.h"
#include "capture/probe.h"

#include <stdbool.h>

struct capture_request {
	struct user owner;
	string_vector event_patterns;
	VECTOR(struct probe) probes;  /* those that the patterns name */
	char *filter;		      /* or NULL */
	char *trigger;		      /* "EVENT[ if EXPR]", or NULL */
	uint64_t trigger_interval_ns; /* the least time from one firing to the next */
	uint64_t wait_min_ns;
	bool is_paused;	  /* at the start */
	bool is_attended; /* a client waits for its end, and shows its warnings */
	uint32_t frequency_hz;
	enum stack_mode stacks;
	uint32_t stack_copy_size;
	uint64_t buffer_size; /* per CPU; 0 leaves the choice to the capture */

	enum target_kind target;
	int_vector pids;    /* in the daemon's pid namespace */
	bool from_exec;	    /* the one pid is captured from its next exec on */
	bool with_children; /* so are the processes that already descend from the pids */
	int cgroup_fd;
	char *unit; /* with its suffix. The target is then whichever cgroup it has at the time, and cgroup_fd is -1 */
};

static inline const char *stack_mode_name(enum stack_mode mode)
{
	return (const char *const[]){"none", "fp", "auto", "dwarf"}[mode];
}

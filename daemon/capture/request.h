/* What a session is asked to capture. */
#pragma once

#include "base/error.h"
#include "base/user.h"
#include "base/vector.h"
#include "capture/events/probe.h"
#include "options/session.h"

#include <stdbool.h>

struct capture_request {
	struct user owner;
	struct session_options options;
	/* What the options and the descriptors that came with them have been turned into. */
	VECTOR(struct probe) probes; /* those that the events name */
	bool is_paused;		     /* at the start */
	enum stack_mode stacks;
	enum target_kind target;
	int_vector pids; /* in the daemon's pid namespace */
	int cgroup_fd;	 /* -1 for a unit, whose target is whichever cgroup it has at the time */
};

static inline const char *stack_mode_name(enum stack_mode mode)
{
	return (const char *const[]){"none", "fp", "auto", "dwarf"}[mode];
}

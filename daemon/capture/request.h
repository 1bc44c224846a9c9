/* What a session is asked to capture. */
#pragma once

#include "base/user.h"
#include "capture/events/probe.h"
#include "options/session.h"

struct capture_request {
	struct user owner;
	struct session_options options;
	/* What the options and the descriptors that came with them have been turned into. */
	VECTOR(struct probe) probes; /* those that the events name */
	bool is_paused;		     /* at the start */
	bool is_configured;
	enum stack_mode stacks;
	enum target_kind target;
	int_vector pids; /* in the daemon's pid namespace */
	char *scope;	 /* the target, in words */
	int cgroup_fd;	 /* -1 for a unit, whose target is whichever cgroup it has at the time */
};

#define CAPTURE_REQUEST_EMPTY ((struct capture_request){.cgroup_fd = -1})

static inline const char *stack_mode_name(enum stack_mode mode)
{
	return (const char *const[]){"none", "fp", "auto", "dwarf"}[mode];
}

/* A session such as always-on gives the CPU profile unless it is asked for its waits, and can do without them. */
static inline bool capture_request_has_optional_waits(const struct capture_request *request)
{
	vector_for_each(name, &request->options.events)
		if (!strcasecmp(*name, "waits"))
			return request->is_configured && request->options.wait_period_ns;
	return false;
}

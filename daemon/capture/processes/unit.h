/* Finds the cgroup of a systemd unit, and the new one that it has after each restart. The unit is the system's, or
 * else one of a user's own systemd. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { UNIT_OF_SYSTEM = -1, UNIT_OF_ANYONE = -2 };

struct unit_watch {
	const char *name;
	int64_t manager;       /* whose systemd it must be in: a user's id, or one of the above */
	int64_t preferred_uid; /* where several users have it: the last to have had it, or else the requester */
	int root;	       /* of the cgroup v2 hierarchy */
	int wakeup_fd; /* readable when a slice has gained or lost a cgroup; -1 if the kernel has no watch to spare */
	bool is_blind; /* some slice is not watched */
	int cgroup;    /* -1 while the unit is not running */
};

#define UNIT_WATCH_CLOSED ((struct unit_watch){.root = -1, .wakeup_fd = -1, .cgroup = -1})

/* The name may have a user's id and a slash in front, and must outlast the last update. */
struct error *unit_watch_open(struct unit_watch *watch, const char *name, uid_t requester);
/* Says whether `cgroup` is now another. Call it when wakeup_fd is readable, and now and then. */
bool unit_watch_update(struct unit_watch *watch);
/* False once `cgroup` has been removed. */
bool unit_watch_is_current(const struct unit_watch *watch);
void unit_watch_close(struct unit_watch *watch);

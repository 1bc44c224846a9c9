/* Finds the cgroup of a systemd unit, and the new one that it has after each restart. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct unit_watch {
	const char *name;
	int root;      /* of the cgroup v2 hierarchy */
	int wakeup_fd; /* readable when a slice has gained or lost a cgroup; -1 if the kernel has no watch to spare */
	bool is_blind; /* some slice is not watched */
	int cgroup;    /* -1 while the unit is not running */
};

#define UNIT_WATCH_CLOSED ((struct unit_watch){.root = -1, .wakeup_fd = -1, .cgroup = -1})

/* The name must outlast the last update. */
struct error *unit_watch_open(struct unit_watch *watch, const char *name);
/* Says whether `cgroup` is now another. Call it when wakeup_fd is readable, and now and then. */
bool unit_watch_update(struct unit_watch *watch);
/* False once `cgroup` has been removed. */
bool unit_watch_is_current(const struct unit_watch *watch);
void unit_watch_close(struct unit_watch *watch);

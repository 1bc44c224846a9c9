/* The options that say what to capture, as the parameters of Start. A command line and a configuration file share
 * them. */
#pragma once

#include "base/json.h"
#include "base/options.h"

/* Past those of any program's own options. */
enum start_option_id {
	OPTION_NAME = 100,
	OPTION_EVENTS,
	OPTION_FREQ,
	OPTION_TARGET_PID,
	OPTION_CHILDREN,
	OPTION_CGROUP,
	OPTION_UNIT,
	OPTION_SYSTEM,
	OPTION_STACKS,
	OPTION_STACK_SIZE,
	OPTION_BUFFER_SIZE,
	OPTION_DURATION,
	OPTION_DELAY,
	OPTION_PAUSED,
	OPTION_FILTER,
	OPTION_MIN_WAIT,
	OPTION_MAX_SIZE,
	OPTION_MAX_AGE,
	OPTION_SNAPSHOT_ON,
	OPTION_SNAPSHOT_LAST,
	OPTION_SNAPSHOT_INTERVAL,
};

enum { ROLLING_SIZE_MIN = 128 << 10, ROLLING_AGE_MIN_NS = 1000000000 };

extern const struct option_spec capture_option_specs[];

/* Leaves processes, cgroups and the files of probes to the caller, since they travel as descriptors. */
struct error *start_parameters_apply(json_t *parameters, const struct option *option);
/* Also takes a path as /proc/PID/cgroup gives it. */
struct error *start_parameters_open_cgroup(const char *path, int *out);

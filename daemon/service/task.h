/* Blocking work off the loop. Each task has its own thread: in a pool, one that detaches for seconds would hold up the
 * others. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <uv.h>

/* `done`, which may be NULL, runs on the loop afterwards and takes over the work's error. */
void task_run(uv_loop_t *loop, struct error *(*work)(void *context), void (*done)(void *context, struct error *error),
	      void *context);
/* For work that can be done without, and that may last long. Says whether there was a thread for it. */
bool task_try(uv_loop_t *loop, struct error *(*work)(void *context), void *context);

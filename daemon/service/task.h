/* Blocking work off the loop. Each task has its own thread: in a pool, one that detaches for seconds would hold up the
 * others. */
#pragma once

#include <uv.h>

/* `done`, which may be NULL, runs on the loop afterwards. */
void task_run(uv_loop_t *loop, void (*work)(void *context), void (*done)(void *context), void *context);

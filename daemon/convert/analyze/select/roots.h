/* The stage that gives each event the frames at the root of its stack in a profile: the process, the thread, then the
 * fields of its group. Those with equal labels merge. */
#pragma once

#include "convert/model/pool.h"
#include "convert/model/stage.h"
#include "options/view.h"

/* A source without tasks gets only the group's frames. */
void roots_append(struct stage **chain, const struct view *view, struct pool *pool, bool has_tasks);
/* The name, as a string, with the kind of process that --split-processes adds. */
uint32_t roots_process_name(const struct view *view, struct pool *pool, const struct task *task);

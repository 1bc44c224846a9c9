/* What a pprof file says about its profile in words. */
#pragma once

#include "convert/export/exporter.h"

/* For each task: the CPU time of its samples. */
typedef VECTOR(uint64_t) task_times;

/* Those that start with "#" are left out of pprof's reports, and shown by its -comments. */
void pprof_comments_list(const struct output *output, const task_times *times, string_vector *out);

/* What Android's atrace writes to the kernel's trace marker: slices and counters, such as "B|PID|NAME". */
#pragma once

#include "convert/import/perfetto/tasks.h"
#include "convert/import/perfetto/track/slices.h"

/* While the packets are read: counts a slice, adds a counter's record, and learns the thread's process. */
void atrace_survey(struct tasks *tasks, struct record record, struct bytes text);
/* False where the text is no part of a slice. */
bool atrace_read_mark(struct pool *pool, int32_t tid, struct bytes text, struct slice_mark *out);

/* The threads' timelines, for a report. From them its page draws when a thread ran, was runnable or was blocked, and
 * says why of any wait. steps.js reads them. */
#pragma once

#include "convert/analyze/select/stack_filter.h"
#include "convert/analyze/why/timelines.h"
#include "convert/export/report/blocks.h"

/* Appends the blocks, and gives the lists that their numbers refer to. It writes the selected threads and those that
 * they have waited for, within the selected time. `why` must have explained the timelines. The filter only removes
 * frames. */
json_t *steps_write(const struct timelines *timelines, struct stack_filter *filter, byte_vector *out);

/* Which option of a capture would have copied more of a stack. That depends on the kind of event, since each has its
 * own limit, and on which option set the limit that the copy has reached. */
#pragma once

#include "convert/model/trace.h"

/* As a trace's advice.on_cut_stack. */
const char *copy_advice_find(const struct trace *trace, const struct schema *schema, uint64_t copied, uint64_t needed);

/* What a reader must know about a conversion, in words: what is missing, and what has no name. */
#pragma once

#include "convert/model/trace.h"

/* Puts the description's counts of losses in front of the trace's other gaps. */
void findings_add_losses(struct trace *trace);
/* Lists the modules in the description. Warns, if asked to, when much is unnamed or many stacks are cut short. */
void findings_add_modules(struct trace *trace, uint64_t record_count, bool with_advice);

/* Names a Python frame, by the note of its code object. */
#pragma once

#include "convert/resolve/sites.h"

/* The interpreter is the mapping of its code, or NULL. Gives a location; 0 for a frame that Python's own tracebacks
 * leave out; or that of an unknown frame, and then clears *is_known. */
uint32_t python_code_locate(struct sites *sites, struct process *process, const struct range *interpreter,
			    uint64_t frame, bool *is_known);

/* What tracefs does not say about a system call. */
#pragma once

#include "tracepoint/format.h"

/* By the name in its tracepoint; -1 for a call newer than this program. */
int syscall_number(const char *name);
/* Whether the argument points to a path or a name that the call reads. */
bool syscall_argument_is_string(const char *call, const struct tracepoint_field *argument);
bool syscall_argument_is_descriptor(const char *call, const struct tracepoint_field *argument);

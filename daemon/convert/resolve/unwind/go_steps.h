/* Steps from a frame of Go code to its caller.
 *
 * A goroutine has a stack of its own. The runtime switches to the thread's stack for its own work, for C and for the
 * vDSO, and only the stack that is in use was copied. Within the copy, Go's table gives each frame's size. From one
 * stack to the other, only the chain of frame pointers leads. */
#pragma once

#include "convert/resolve/unwind/unwinder.h"

/* Moves the machine to the caller. Otherwise it appends whatever more is known, and ends the unwinding. */
bool go_step(struct unwinder *unwinder, const struct go_frame *frame);

/* Unwinds the frames of a JVM's generated code on x86-64. Compiled code has frames of a known size, and uses rbp as it
 * likes; the interpreter and most stubs keep a frame pointer.
 *
 * In the list of addresses, an interpreted frame has that of its bytecode. As with other callers, every address but the
 * first is one less than the key of its note. */
#pragma once

#include "convert/resolve/unwind/unwinder.h"

/* Whether the current frame, which is at that site, is for hotspot_step(). */
bool hotspot_has_frame(struct unwinder *unwinder, uint32_t site);
/* Whether a stack whose last address is this one has ended in a frame of that kind. */
bool hotspot_ends_stack(struct sites *sites, const struct process *process, uint64_t address);
/* Appends the current frame, and moves the machine to its caller. */
bool hotspot_step(struct unwinder *unwinder, bool is_first);

/* Follows the chain of frame pointers, from its start or from where unwinding the copy has ended. */
#pragma once

#include "convert/resolve/unwind/unwinder.h"

/* Skips the chain's entries whose records lie in the copy, below an address. Gives the last of them, if there is one.
 * Fails if the copy ends first. */
bool chain_skip_below(struct unwinder *unwinder, uint64_t address, uint64_t *skipped);
/* A chain whose first return address is 0 does not start at the frame pointer. The rest is a goroutine's. */
void chain_set_aside_if_detached(struct unwinder *unwinder);
/* Whether the current frame cannot have this return address, which was found without call-frame information. */
bool chain_is_false_lead(struct unwinder *unwinder, uint64_t return_address);
/* The next return address, or 0. */
uint64_t chain_peek(const struct unwinder *unwinder);
/* Appends the rest of the chain. Its next entry must be from the record that the current frame's frame pointer names.
 */
enum stack_ending chain_follow(struct unwinder *unwinder);
/* The same after a check, for a frame that could not be unwound in the copy. */
enum stack_ending chain_join(struct unwinder *unwinder);

/* Finds the interpreted frames in a copy of a JVM thread's stack, by their shape alone. So they are kept from the first
 * record on, before anything is known of the JVM. Two pointers into its class metadata tell each one's method and line.
 */
#pragma once

#include "base/hotspot.h"
#include "capture/stacks/runtime_words.h"

extern const struct runtime_words hotspot_words;

static inline struct hotspot_stack hotspot_stack_of(const struct stack_copy_view *copy)
{
	return (struct hotspot_stack){.words = copy->words, .count = copy->count, .start = copy->start};
}

/* The method of the interpreted frame at the frame pointer, if r13 may be a place in it; else 0. */
uint64_t hotspot_running_method(const struct stack_copy_view *copy, uint64_t r13);

/* Tracepoints meet the same few stacks over and over. Their copies differ by local variables, so an earlier result is
 * taken when only the words that its unwinding needed are the same. A reduced copy is compared whole. All zeroes is an
 * empty table. */
#pragma once

#include "convert/resolve/unwind/unwind.h"

enum { RECENT_STACKS = 4096 };

struct recent_stacks {
	struct recent_stack {
		struct unwinding unwinding;
		address_vector words; /* what was unwound, then the addresses that came of it */
		uint32_t given_count;
	} slots[RECENT_STACKS];
	byte_vector expanded; /* the last reduced copy that was unwound */
};

/* Gives what unwind() gives for a chain that need not be kept. */
enum stack_ending recent_stacks_unwind(struct recent_stacks *recent, struct sites *sites, const struct process *process,
				       const struct raw_stack *stack, address_vector *out);
void recent_stacks_free(struct recent_stacks *recent);

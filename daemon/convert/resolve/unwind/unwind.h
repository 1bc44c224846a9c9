/* From a captured user stack to the addresses of its frames. Call-frame information leads as far as the copy of the
 * stack reaches; the chain of frame pointers, which was followed at capture, takes over from there. */
#pragma once

#include "convert/resolve/sites.h"

enum stack_ending {
	ENDING_WHOLE,
	ENDING_CUT,
	ENDING_OPEN, /* nothing led further, and only the last function can tell whether there is more */
};

struct unwinding {
	enum stack_ending ending;
	uint64_t needed_words; /* as a machine has them */
	uint64_t missed_end;   /* likewise */
};

typedef VECTOR(uint64_t) address_vector;

/* Appends from the leaf on. A caller's address lies inside its call instruction. Unless it is to be kept, a chain
 * ends where it leaves the code. */
struct unwinding unwind(struct sites *sites, const struct process *process, const struct raw_stack *stack,
			bool keeps_chain, address_vector *out);

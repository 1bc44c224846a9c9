/* From a captured user stack to the addresses of its frames. Call-frame information leads as far as the copy of the
 * stack reaches; the chain of frame pointers, which was followed at capture, takes over from there. */
#pragma once

#include "convert/resolve/unwind/unwinder.h"

struct unwinding {
	enum stack_ending ending;
	uint64_t needed_words; /* as a machine has them */
	uint64_t missed_end;   /* likewise */
};

/* Appends from the leaf on. A caller's address lies inside its call instruction. Unless it is to be kept, a chain
 * ends where it leaves the code. */
struct unwinding unwind(struct sites *sites, const struct process *process, const struct raw_stack *stack,
			bool keeps_chain, address_vector *out);
/* The bits of a return address that are address, and not a signature. */
uint64_t unwind_address_mask(const struct trace *trace, const struct process *process);

/* The state of one unwinding, which the files of this folder share.
 *
 * A frame record is the pair of words at which a frame pointer points: the caller's frame pointer, and the return
 * address. The chain is the list of return addresses that was read from these records at capture. It may reach further
 * than the copy of the stack, and into other stacks. */
#pragma once

#include "convert/resolve/sites.h"

enum stack_ending {
	ENDING_WHOLE,
	ENDING_CUT,
	ENDING_OPEN, /* nothing led further, and only the last function can tell whether there is more */
};

typedef VECTOR(uint64_t) address_vector;

/* Stands for callers that are known to be missing. Nothing is mapped there, so it is shown as unknown. */
#define UNKNOWN_CALLERS 0

enum { FRAME_RECORD_SIZE = 2 * sizeof(uint64_t) };

struct unwinder {
	struct sites *sites;
	const struct process *process;
	struct machine machine;
	address_vector *out; /* its last address is that of the current frame */
	/* The chain's return addresses that are still ahead, and the record that holds the first of them. */
	struct cursor chain;
	uint64_t chain_frame;
	bool chain_is_cut, keeps_chain;
	/* Where C code had overwritten the frame pointer: the chain of the goroutine that called it, if that was found.
	 */
	struct cursor goroutine_chain;

	bool is_interrupted; /* the current frame's address is not a return address */
	/* The last step used a frame record, which on arm64 does not say where its frame ends. */
	bool lacks_stack_pointer;
	/* In the chain, callers that a function without a record hides are restored, or marked as unknown. */
	bool checks_records;
	bool has_left_goroutine;
	enum stack_ending ending; /* once a step has found no caller */
};

static inline uint64_t unwinder_address(const struct unwinder *unwinder)
{
	return unwinder->out->items[unwinder->out->count - 1];
}

/* For a step to return when it is the last. */
static inline bool unwinder_end(struct unwinder *unwinder, enum stack_ending ending)
{
	unwinder->ending = ending;
	return false;
}

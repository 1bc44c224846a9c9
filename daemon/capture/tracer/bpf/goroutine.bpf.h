/* Finds the goroutine that has called C, where that code has used the frame pointer's register for something else.
 *
 * On x86-64, Go's asmcgocall leaves two words on the thread's stack: how deep the goroutine's stack is, and the address
 * of the goroutine's descriptor. Below them, a C function has saved the frame pointer that it was called with. */
#pragma once

#include "capture/tracer/bpf/frame_chain.bpf.h"

enum {
	/* Go gives each of its threads a stack of this size for signals, which spares other programs the search. */
	GO_SIGNAL_STACK_SIZE = 32 * 1024,
	GO_STACK_SIZE_MAX = 1 << 30,
	/* The goroutine's innermost frame record lies within so many bytes above its stack pointer. */
	GO_RECORD_DISTANCE_MAX = 128,
};

/* The start of the runtime's type g, which is the same in all releases. */
struct goroutine {
	__u64 stack_low, stack_high;
	__u64 others[5];
	__u64 saved_stack_pointer;
};

static __always_inline bool may_run_go(const struct task_struct *task)
{
	return task->sas_ss_size == GO_SIGNAL_STACK_SIZE;
}

static long seek_call_of_c(__u64 index, struct walker *walker)
{
	struct ring *ring = walker->ring;
	__u64 offset = index * 8, depth = copied_word(ring, offset);
	struct goroutine goroutine;

	if (!depth || depth >= GO_STACK_SIZE_MAX || depth % 8)
		return 0;
	__u64 address = copied_word(ring, offset + 8);

	if (!may_be_frame(address) || bpf_probe_read_user(&goroutine, sizeof(goroutine), (void *)address))
		return 0;
	/* Words that an earlier call has left behind do not agree with the descriptor. */
	if (goroutine.saved_stack_pointer - (goroutine.stack_high - depth) > 8 ||
	    goroutine.stack_high - goroutine.stack_low - depth > GO_STACK_SIZE_MAX)
		return 0;
	ring->walk.goroutine_stack_pointer = goroutine.stack_high - depth;
	ring->walk.call_offset = offset;
	return 1;
}

static long seek_saved_frame_pointer(__u64 index, struct walker *walker)
{
	struct ring *ring = walker->ring;
	__u64 word = copied_word(ring, ring->walk.call_offset - 8 * (index + 1));

	if (word - ring->walk.goroutine_stack_pointer > GO_RECORD_DISTANCE_MAX || !is_frame_on_other_stack(word))
		return 0;
	ring->walk.frame_pointer = word;
	return 1;
}

/* Searches the copy that has just been made. Returns the goroutine's frame pointer, or 0. */
static __always_inline __u64 find_goroutine_frame(struct ring *ring)
{
	struct walker walker = {ring};

	ring->walk.frame_pointer = ring->walk.call_offset = 0;
	bpf_loop(ring->copy.readable / 8, seek_call_of_c, &walker, 0);
	bpf_loop(ring->walk.call_offset / 8, seek_saved_frame_pointer, &walker, 0);
	return ring->walk.frame_pointer;
}

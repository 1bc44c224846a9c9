/* Follows a task's chain of frame pointers: each frame holds the one before it, and a return address. The state is in
 * the ring, where the verifier does not follow its values from step to step. */
#pragma once

#include "capture/tracer/bpf/target.bpf.h"

enum {
	/* A larger step between frames leads to another stack, or comes from a register that holds no frame pointer. */
	FRAME_SIZE_MAX = 8 << 20,
	ADDRESS_MIN = 1 << 16,
	ADDRESS_BITS = 48,
};

struct walker {
	struct ring *ring;
	__u64 *frames;
};

static __always_inline bool may_be_frame(__u64 address)
{
	return address >= ADDRESS_MIN && !(address >> ADDRESS_BITS) && address % 8 == 0;
}

/* A read costs far more than its bytes, so frames are read a window at a time. */
static __always_inline __u64 read_window(void *window, __u64 address)
{
	/* A read that crosses the end of the mapping fails whole. */
	__u64 to_page_end = PAGE_SIZE - address % PAGE_SIZE;

	if (!bpf_probe_read_user(window, STACK_WINDOW_SIZE, (void *)address))
		return STACK_WINDOW_SIZE;
	OPAQUE(to_page_end);
	if (to_page_end < STACK_WINDOW_SIZE && !bpf_probe_read_user(window, to_page_end, (void *)address))
		return to_page_end;
	return 0;
}

/* Go runs its scheduler, and C code, on a thread's own stack, and the chain leads from there to a goroutine's. Its code
 * lies in the program itself, which tells such a frame from other data that a register may point to. */
static __always_inline bool is_frame_on_other_stack(__u64 address)
{
	const struct mm_struct *memory = ((struct task_struct *)bpf_get_current_task_btf())->mm;
	__u64 frame[2];

	return may_be_frame(address) && address - memory->start_brk >= memory->brk - memory->start_brk &&
	       !bpf_probe_read_user(frame, sizeof(frame), (void *)address) &&
	       frame[1] - memory->start_code < memory->end_code - memory->start_code &&
	       (!frame[0] || frame[0] - address - 1 < FRAME_SIZE_MAX);
}

static __always_inline bool leads_on(struct stack_walk *walk, __u64 from, __u64 to)
{
	walk->frame_pointer = to;
	if (to - from < FRAME_SIZE_MAX && to % 8 == 0)
		return true;
	bool is_other = settings.stacks != STACKS_FP && is_frame_on_other_stack(to);

	walk->has_left |= is_other;
	walk->has_ended |= is_other || (!to && walk->count > 1);
	return is_other;
}

static long walk_one_frame(__u64 index, struct walker *walker)
{
	struct stack_walk *walk = &walker->ring->walk;
	__u64 frame_pointer = walk->frame_pointer, offset = frame_pointer - walk->window_start;

	if (offset >= walk->window_size || offset + 16 > walk->window_size) {
		walk->window_start = frame_pointer;
		walk->window_size = read_window(walker->ring->window, frame_pointer);
		offset = 0;
		if (walk->window_size < 16)
			return 1;
	}
	__u64 *frame = (__u64 *)(walker->ring->window + (offset & (STACK_WINDOW_SIZE - 8)));
	__u64 count = walk->count & RECORD_FRAMES_MAX;

	if (!frame[1])
		return 1;
	walker->frames[count] = frame[1];
	walk->count = count + 1;
	if (!walk->has_ended)
		walk->top_frame = frame_pointer;
	return !leads_on(walk, frame_pointer + 1, frame[0]);
}

/* Writes the return addresses behind the `count` frames that are there, and returns the number of all frames. */
static __always_inline __u64 walk_chain(struct ring *ring, __u64 stack_pointer, __u64 frame_pointer, __u64 *frames,
					__u64 count)
{
	struct walker walker = {ring, frames};

	ring->walk = (struct stack_walk){.count = count, .top_frame = stack_pointer};
	if (leads_on(&ring->walk, stack_pointer, frame_pointer))
		bpf_loop(RECORD_FRAMES_MAX - 1, walk_one_frame, &walker, 0);
	return *(volatile __u64 *)&ring->walk.count & RECORD_FRAMES_MAX;
}

/* Gives 0 for a word beyond the copy that has just been made. */
static __always_inline __u64 copied_word(const struct ring *ring, __u64 offset)
{
	if (offset >= ring->copy.readable)
		return 0;
	offset += ring->copy.offset;
	OPAQUE(offset);
	if (offset > RING_SCRATCH_SIZE + settings.ring_size + RECORD_SIZE_WITHOUT_COPY_MAX + settings.stack_copy_size)
		return 0;
	return *(const __u64 *)(ring->data + (offset & ~7ULL));
}

static long skip_copied_frame(__u64 index, struct walker *walker)
{
	struct ring *ring = walker->ring;
	__u64 frame_pointer = ring->walk.frame_pointer, offset = frame_pointer - ring->copy.start;

	if (offset >= ring->copy.readable)
		return 1;
	ring->walk.frame_pointer = copied_word(ring, offset);
	return ring->walk.frame_pointer <= frame_pointer;
}

/* Says whether the chain goes on outside the copy that has just been made, which alone would then not do. */
static __always_inline bool chain_leaves_copy(struct ring *ring, __u64 frame_pointer)
{
	struct walker walker = {ring};

	ring->walk.frame_pointer = frame_pointer;
	if (frame_pointer - ring->copy.start < ring->copy.readable)
		bpf_loop(RECORD_FRAMES_MAX, skip_copied_frame, &walker, 0);
	frame_pointer = ring->walk.frame_pointer;
	return frame_pointer - ring->copy.start >= ring->copy.readable && is_frame_on_other_stack(frame_pointer);
}

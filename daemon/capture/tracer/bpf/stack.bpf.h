/* A task's user stack: return addresses by frame pointer, and a copy for the converter's unwinder. */
#pragma once

#include "capture/tracer/bpf/target.bpf.h"

enum {
	/* A larger step between frames is taken for a register that holds no frame pointer. */
	FRAME_SIZE_MAX = 8 << 20,
	/* A chain this long is trusted, and the copy need only reach its start. */
	TRUSTED_CHAIN_LENGTH = 4,
	STACK_TOP_MIN = 128,
};

struct walker {
	struct ring *ring;
	__u64 *frames;
};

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

/* The state is in the ring, where the verifier does not follow its values from step to step. */
static long walk_one_frame(__u64 index, struct walker *walker)
{
	struct stack_walk *walk = &walker->ring->walk;
	__u64 frame_pointer = walk->frame_pointer, offset = frame_pointer - walk->window_start;

	if (offset + 16 > walk->window_size) {
		walk->window_start = frame_pointer;
		walk->window_offset = STACK_WINDOW_SIZE;
		walk->window_size = read_window(walker->ring->windows + STACK_WINDOW_SIZE, frame_pointer);
		offset = 0;
		if (walk->window_size < 16)
			return 1;
	}
	__u64 *frame =
		(__u64 *)(walker->ring->windows + ((walk->window_offset + offset) & (2 * STACK_WINDOW_SIZE - 8)));
	__u64 outer = frame[0], count = walk->count & RECORD_FRAMES_MAX;

	if (!frame[1])
		return 1;
	walker->frames[count] = frame[1];
	walk->count = count + 1;
	walk->frame_pointer = outer;
	return outer - frame_pointer - 1 >= FRAME_SIZE_MAX || outer % 8;
}

/* Copies up to where the stack starts, which keeps the environment and thread-local data out. */
static __always_inline __u64 copy_stack(struct task_struct *task, __u64 stack_pointer, __u8 *out, __u64 size_max)
{
	__u64 to_main_start = task->mm->start_stack - stack_pointer,
	      to_thread_start = TASK_THREAD_POINTER(task) - stack_pointer;
	__u64 size = to_main_start < to_thread_start ? to_main_start : to_thread_start, copied = 0;

	if (size > size_max)
		size = size_max;
	size &= ~7ULL;
	OPAQUE(size);
	if (size > STACK_COPY_MAX)
		return 0;
	if (!bpf_probe_read_user(out, size, (void *)stack_pointer))
		return size;
	/* A page is absent: one of a large array that was never touched, or the first past the stack's end. */
	__u64 done = 0;

	for (int page = 0; page <= STACK_COPY_MAX / PAGE_SIZE + 1; page++) {
		__u64 part = PAGE_SIZE - (stack_pointer + done) % PAGE_SIZE;

		if (done >= size)
			break;
		if (part > size - done)
			part = size - done;
		OPAQUE(part);
		OPAQUE(done);
		if (part > PAGE_SIZE || done > STACK_COPY_MAX)
			break;
		if (!bpf_probe_read_user(out + done, part, (void *)stack_pointer + done))
			copied = done + part;
		done += part;
	}
	return copied & ~7ULL;
}

/* Writes the record's last parts at `out`, and returns their size. */
static __always_inline __u64 write_user_stack(struct task_struct *task, struct ring *ring, struct event_record *record,
					      __u8 *out, enum stack_mode mode, __u64 copy_size_max)
{
	if (!task->mm || task->flags & (PF_KTHREAD | PF_IO_WORKER))
		return 0;
	const struct pt_regs *registers = (const struct pt_regs *)bpf_task_pt_regs(task);
	__u64 stack_pointer = REGISTERS_SP(registers), frame_pointer = REGISTERS_FP(registers);
	struct walker walker = {ring, (__u64 *)out};

	walker.frames[0] = REGISTERS_PC(registers);
	record->user_frame_count = 1;
	if (REGISTERS_ARE_32_BIT(registers)) {
		record->flags |= RECORD_STACK_CUT;
		return sizeof(__u64);
	}
	__u64 top_size = read_window(ring->windows, stack_pointer);

	ring->walk = (struct stack_walk){frame_pointer, stack_pointer, top_size, 0, 1};
	if (frame_pointer - stack_pointer < FRAME_SIZE_MAX && frame_pointer % 8 == 0)
		bpf_loop(RECORD_FRAMES_MAX - 1, walk_one_frame, &walker, 0);
	__u64 count = ring->walk.count & RECORD_FRAMES_MAX, size = count * sizeof(__u64);

	record->user_frame_count = count;
	if (count == RECORD_FRAMES_MAX)
		record->flags |= RECORD_STACK_CUT;
	if (mode == STACKS_FP)
		return size;

	record->flags |= RECORD_HAS_REGISTERS;
	size += registers_save(registers, (__u64 *)(out + size)) * sizeof(__u64);
	if (mode == STACKS_DWARF)
		return size + copy_stack(task, stack_pointer, out + size, copy_size_max);
	/* The frames that the chain misses lie between the stack pointer and the chain's start. */
	__u64 needed = frame_pointer + 16 - stack_pointer;

	if (needed < STACK_TOP_MIN)
		needed = STACK_TOP_MIN;
	if (count >= TRUSTED_CHAIN_LENGTH && needed < top_size)
		top_size = needed;
	top_size &= ~7ULL;
	OPAQUE(top_size);
	if (top_size > STACK_WINDOW_SIZE)
		return size;
	bpf_probe_read_kernel(out + size, top_size, ring->windows);
	return size + top_size;
}

/* A task's user stack: its registers and a copy for the converter's unwinder and, where the copy is not enough, return
 * addresses by frame pointer. */
#pragma once

#include "capture/tracer/bpf/goroutine.bpf.h"

enum {
	/* Above the last frame of a chain, for functions there that keep no frame pointer. */
	CHAIN_MARGIN_SIZE = 1024,
	MAIN_STACK_SIZE_MAX = 128 << 20, /* the kernel maps nothing else this near */
	STACK_SIZE_UNKNOWN = -1,
};

/* From the stack pointer to where the thread's own stack starts, which keeps the environment and thread-local data out.
 * It is unknown on the stack of a goroutine, a coroutine or a signal handler. */
static __always_inline __u64 live_stack_size(const struct task_struct *task, __u64 stack_pointer)
{
	__u64 to_main_start = task->mm->start_stack - stack_pointer;
	__u64 to_thread_start = TASK_THREAD_POINTER(task) - stack_pointer;

	/* C libraries keep a thread's data above its stack. Go, whose threads ask to have no tid cleared, does not. */
	if (task->clear_child_tid && to_thread_start < FRAME_SIZE_MAX)
		return to_thread_start;
	return to_main_start < MAIN_STACK_SIZE_MAX ? to_main_start : (__u64)STACK_SIZE_UNKNOWN;
}

static long copy_one_page(__u64 index, struct walker *walker)
{
	struct stack_copy *copy = &walker->ring->copy;
	__u64 address = copy->start + copy->done, offset = copy->offset + copy->done;
	__u64 part = PAGE_SIZE - address % PAGE_SIZE;

	if (part > copy->size - copy->done)
		part = copy->size - copy->done;
	OPAQUE(part);
	OPAQUE(offset);
	if (!part || part > PAGE_SIZE ||
	    offset > RING_SCRATCH_SIZE + settings.ring_size + RECORD_SIZE_WITHOUT_COPY_MAX + settings.stack_copy_size)
		return 1;
	copy->done += part;
	if (!bpf_probe_read_user(walker->ring->data + offset, part, (void *)address))
		copy->readable = copy->done;
	return 0;
}

/* Returns the size of what it could copy. */
static __always_inline __u64 copy_stack(struct ring *ring, __u64 stack_pointer, __u8 *out, __u64 size)
{
	struct walker walker = {ring};

	size &= ~7ULL;
	OPAQUE(size);
	if (size > settings.stack_copy_size)
		return 0;
	ring->copy =
		(struct stack_copy){.start = stack_pointer, .size = size, .offset = out - ring->data, .readable = size};
	if (!bpf_probe_read_user(out, size, (void *)stack_pointer))
		return size;
	/* A page is absent: one of a large array that was never touched, or the first past the stack's end. */
	ring->copy.readable = 0;
	bpf_loop(STACK_COPY_MAX / PAGE_SIZE + 1, copy_one_page, &walker, 0);
	return ring->copy.readable & ~7ULL;
}

/* How much to copy of a stack whose start is not known, once its chain has been followed. */
static __always_inline __u64 guess_stack_size(const struct task_struct *task, const struct ring *ring,
					      __u64 stack_pointer)
{
	__u64 chain_size = ring->walk.top_frame - stack_pointer;
	/* Where C has called Go, the chain leaves the goroutine's stack below the functions that called C. */
	bool is_callback = ring->walk.has_left && task->clear_child_tid;

	if (!ring->walk.has_ended || !chain_size || is_callback)
		return settings.stacks == STACKS_DWARF ? settings.stack_copy_size : STACK_COPY_USUAL;
	return chain_size + CHAIN_MARGIN_SIZE;
}

/* The reader must be left room for the events themselves, however far behind it is. */
static __always_inline __u64 shed_stack(struct event_record *record)
{
	record->user_frame_count = 1;
	record->flags = (record->flags & ~RECORD_HAS_REGISTERS) | RECORD_STACK_SHED | RECORD_STACK_CUT;
	return sizeof(__u64);
}

struct stack_request {
	__u64 copy_size_max;
	__u64 room; /* for the copy, in the ring */
	bool is_in_system_call;
};

/* Writes the record's last parts at `out`, and returns their size. */
static __always_inline __u64 write_user_stack(struct task_struct *task, struct ring *ring, struct event_record *record,
					      __u64 *out, struct stack_request request)
{
	if (!task->mm || task->flags & (PF_KTHREAD | PF_IO_WORKER))
		return 0;
	const struct pt_regs *registers = registers_of(task);
	__u64 stack_pointer = REGISTERS_SP(registers), frame_pointer = REGISTERS_FP(registers), count, known_frames = 1;

	out[0] = REGISTERS_PC(registers);
	record->user_frame_count = 1;
	if (REGISTERS_ARE_32_BIT(registers)) {
		record->flags |= RECORD_STACK_CUT;
		return sizeof(__u64);
	}
	__u64 size = settings.stacks == STACKS_FP ? 0 : live_stack_size(task, stack_pointer);

	/* The usual case needs no chain, since the copy has it all. */
	if (settings.stacks != STACKS_FP && size <= request.copy_size_max) {
		if (size > request.room)
			return shed_stack(record);
		record->flags |= RECORD_HAS_REGISTERS;
		count = 1 + registers_save(registers, request.is_in_system_call, out + 1);
		__u64 copied = copy_stack(ring, stack_pointer, (__u8 *)(out + count), size);

		/* Only Go's chains leave a thread's own stack. In other programs the register may hold anything, and a
		 * read that faults costs more than all the rest. */
		if (!may_run_go(task))
			return count * sizeof(__u64) + copied;
		if (!chain_leaves_copy(ring, frame_pointer)) {
			frame_pointer = find_goroutine_frame(ring);
			if (!frame_pointer)
				return count * sizeof(__u64) + copied;
			/* This says that the chain does not start at the frame pointer. */
			out[1] = 0;
			known_frames = 2;
		}
	}
	record->user_frame_count = count = walk_chain(ring, stack_pointer, frame_pointer, out, known_frames);
	if (count == RECORD_FRAMES_MAX)
		record->flags |= RECORD_STACK_CUT;
	if (settings.stacks == STACKS_FP)
		return count * sizeof(__u64);
	if (size == (__u64)STACK_SIZE_UNKNOWN)
		size = guess_stack_size(task, ring, stack_pointer);
	if (size > request.copy_size_max)
		size = request.copy_size_max;
	if (size > request.room)
		return shed_stack(record);
	record->flags |= RECORD_HAS_REGISTERS;
	count += registers_save(registers, request.is_in_system_call, out + count);
	return count * sizeof(__u64) + copy_stack(ring, stack_pointer, (__u8 *)(out + count), size);
}

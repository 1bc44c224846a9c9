/*
 * The stack of a wait. A task's memory can be read only while it runs, and whether a wait is kept is known only at its
 * end. So the stack is saved when the task leaves its CPU.
 *
 * Since Linux 6.16 a task also passes a tracepoint when it is back, and its stack is then still the same. That spares
 * saving it for each of a busy task's short waits. A task that sleeps long goes on saving it, since its pages may be
 * swapped out or on their way to another node by its return.
 */
#pragma once

#include "capture/tracer/bpf/kernel_frames.bpf.h"

enum {
	/* Some kernels give a task no larger piece of storage than a page. */
	STACK_PART_SIZE = 3840,
	WAIT_STACK_COPY_MAX = 30 * 1024,
};

struct stack_part {
	__u8 bytes[STACK_PART_SIZE];
};

#define FOR_EACH_STACK_PART(action) \
	action(0) action(1) action(2) action(3) action(4) action(5) action(6) action(7) action(8)

#define DECLARE_PART(index)                              \
	struct {                                         \
		__uint(type, BPF_MAP_TYPE_TASK_STORAGE); \
		__uint(map_flags, BPF_F_NO_PREALLOC);    \
		__type(key, int);                        \
		__type(value, struct stack_part);        \
	} stack_part_##index SEC(".maps");
FOR_EACH_STACK_PART(DECLARE_PART)

static __always_inline __u64 saved_size_max(void)
{
	return settings.stack_copy_size < WAIT_STACK_COPY_MAX ? settings.stack_copy_size : WAIT_STACK_COPY_MAX;
}

/* Says whether the storage is there. */
static __always_inline bool copy_part(void *map, struct task_struct *task, __u8 *stack, __u64 size, __u64 offset,
				      bool is_saving)
{
	__u64 left = size - offset;
	struct stack_part *part = bpf_task_storage_get(map, task, NULL, is_saving ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);

	LIMIT(left, STACK_PART_SIZE);
	if (part)
		bpf_probe_read_kernel(is_saving ? part->bytes : stack + offset, left,
				      is_saving ? stack + offset : part->bytes);
	return part != NULL;
}

static __always_inline bool copy_stack_parts(struct task_struct *task, __u8 *stack, __u64 size, bool is_saving)
{
#define COPY_PART(index)                                                                            \
	if (size <= (index)*STACK_PART_SIZE)                                                        \
		return true;                                                                        \
	if (!copy_part(&stack_part_##index, task, stack, size, (index)*STACK_PART_SIZE, is_saving)) \
		return false;
	FOR_EACH_STACK_PART(COPY_PART)
	return true;
}

static __always_inline __u64 switch_count_of(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw + 1;
}

/* For a task that is off its CPU, or has just come back. */
static __always_inline bool is_stack_saved(const struct task_struct *task, const struct saved_stack *saved)
{
	return saved->switch_count == switch_count_of(task);
}

static __always_inline void forget_stack(struct saved_stack *saved)
{
	saved->switch_count = saved->flags = saved->kernel_frame_count = saved->user_frame_count = saved->user_size = 0;
	saved->has_python_frames = false;
}

/* For the current task. The kernel's frames are left for later if it can be seen to return, or if most waits are not
 * kept. */
static __always_inline void save_stack(void *context, struct task_struct *task, struct task_state *state)
{
	struct saved_stack *saved = &state->stack;
	struct reservation place;

	forget_stack(saved);
	saved->switch_count = switch_count_of(task);
	if (!settings.is_restricted && !settings.samples_waits && !settings.sees_returns)
		saved->kernel_frame_count = write_kernel_frames(context, task, state->wait.state, saved->kernel_frames);
	if (!may_inspect(task) ||
	    !record_reserve(&place, settings.wait_ring, task, settings.wait_event - 1, USE_SCRATCH))
		return;
	__u64 *stack = (__u64 *)(place.record + 1);

	saved->has_python_frames = find_python_frames(place.record);
	saved->user_size =
		write_user_stack(task, place.ring, place.record, stack,
				 (struct stack_request){.copy_size_max = saved_size_max(), .room = saved_size_max()});
	saved->user_frame_count = place.record->user_frame_count;
	saved->flags = place.record->flags;
	if (!copy_stack_parts(task, (__u8 *)stack, *(volatile __u32 *)&saved->user_size, true))
		saved->user_size = 0;
	record_cancel(&place);
}

/* Reads on from where the stack has been saved up to. Says whether it could. */
static __always_inline bool save_part_of_sleeper(void *map, struct task_struct *task, struct saved_stack *saved,
						 __u64 head_size, __u64 address, __u64 left)
{
	struct stack_part *part = bpf_task_storage_get(map, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!part || !left)
		return false;
	LIMIT(left, STACK_PART_SIZE - head_size);
	if (bpf_copy_from_user_task(part->bytes + head_size, left, (void *)address, task, 0))
		return false;
	saved->user_size += left;
	return true;
}

/* For a task that is asleep, from a program that may sleep too. */
static __always_inline void save_stack_of_sleeper(struct task_struct *task, struct saved_stack *saved)
{
	const struct pt_regs *registers = registers_of(task);
	struct stack_part *first = bpf_task_storage_get(&stack_part_0, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u64 *head = (__u64 *)first, start = REGISTERS_SP(registers), size = live_stack_size(task, start);

	if (!first || REGISTERS_ARE_32_BIT(registers))
		return;
	saved->has_python_frames = shared.python_process_count && walk_python(task, visible_pid(task), true);
	size = (size < saved_size_max() ? size : saved_size_max()) & ~7ULL;
	head[0] = REGISTERS_PC(registers);
	const __u64 head_size = (1 + registers_save(registers, false, head + 1)) * sizeof(__u64);

	saved->flags = RECORD_HAS_REGISTERS;
	saved->user_frame_count = 1;
	saved->user_size = head_size;
#define SAVE_PART(index)                                                                                      \
	if (!save_part_of_sleeper(&stack_part_##index, task, saved, (index) ? 0 : head_size,                  \
				  start + saved->user_size - head_size, size + head_size - saved->user_size)) \
		return;
	FOR_EACH_STACK_PART(SAVE_PART)
}

/* Writes the saved user stack at that offset of the record, and ends the record. */
static __always_inline void end_with_saved_user_stack(struct task_struct *task, const struct saved_stack *saved,
						      const struct reservation *place, __u64 offset)
{
	struct event_record *record = place->record;
	bool sheds = saved->flags & RECORD_HAS_REGISTERS && saved->user_size > room_for_copy(place);

	offset = append_python_frames(task, record, offset, is_stack_saved(task, saved) && saved->has_python_frames);
	record->size = !is_stack_saved(task, saved) ? 0 : sheds ? sizeof(__u64) : saved->user_size;
	__u64 size = *(volatile __u32 *)&record->size;

	if (!size || !copy_stack_parts(task, (__u8 *)record + offset, size, false)) {
		record_end(place, offset);
		return;
	}
	record->flags |= saved->flags;
	record->user_frame_count = saved->user_frame_count;
	if (sheds)
		shed_stack(record);
	record_end(place, offset + size);
}

/* Read back, so that the verifier checks what follows only once. */
static __always_inline __u64 kernel_frames_size(const struct event_record *record)
{
	return *(const volatile __u8 *)&record->kernel_frame_count * sizeof(__u64);
}

/* These write a wait's stack at that offset of its record, and end the record. The first is for a task that is off its
 * CPU, and the second for the current one. */
static __always_inline void end_with_stack_of_sleeper(struct task_struct *task, const struct saved_stack *saved,
						      const struct reservation *place, __u64 offset)
{
	__u8 *out = (__u8 *)place->record + offset;
	__u64 size = is_stack_saved(task, saved) ? saved->kernel_frame_count * sizeof(__u64) : 0;

	LIMIT(size, sizeof(saved->kernel_frames));
	if (size) {
		bpf_probe_read_kernel(out, size, saved->kernel_frames);
		place->record->kernel_frame_count = saved->kernel_frame_count;
	} else if (!settings.is_restricted) {
		long written = bpf_get_task_stack(task, out, sizeof(saved->kernel_frames), 0);

		place->record->kernel_frame_count = written > 0 ? (__u64)written / sizeof(__u64) : 0;
	}
	end_with_saved_user_stack(task, saved, place, offset + kernel_frames_size(place->record));
}

static __always_inline void end_with_own_stack(void *context, struct task_struct *task, const struct task_state *state,
					       const struct reservation *place, __u64 offset)
{
	struct event_record *record = place->record;

	if (!settings.is_restricted)
		record->kernel_frame_count =
			write_kernel_frames(context, task, state->wait.state, (__u64 *)((__u8 *)record + offset));
	offset += kernel_frames_size(record);
	if (is_stack_saved(task, &state->stack) || !may_inspect(task)) {
		end_with_saved_user_stack(task, &state->stack, place, offset);
		return;
	}
	offset = append_python_frames(task, record, offset, find_python_frames(record));
	record_end(place, offset + write_user_stack(task, place->ring, record, (__u64 *)((__u8 *)record + offset),
						    (struct stack_request){.copy_size_max = saved_size_max(),
									   .room = room_for_copy(place)}));
}

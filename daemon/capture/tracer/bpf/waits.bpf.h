/* Time off the CPU: as the off-cpu event, and as the blocked part of a system call. A task's memory can be read only
 * while it runs, so its stack is put by when it leaves the CPU, until the length of the wait is known. */
#pragma once

#include "capture/tracer/bpf/filter.bpf.h"
#include "capture/tracer/bpf/task_state.bpf.h"

enum {
	/* Some kernels give a task no larger piece of storage than a page. */
	STACK_PART_SIZE = 3840,
	WAIT_STACK_COPY_MAX = 30 * 1024,
	WAIT_KERNEL_FRAMES_MAX = 64,
	WAIT_STACK_OFFSET = sizeof(struct event_record) + sizeof(struct wait_payload) + RECORD_COMM_SIZE,
	TASK_DEAD = 0x80,
	TASK_IDLE = 0x402,
	REPORTED_STATES = 0x7f,
	REPORTED_IDLE = 0x80,
	REPORTED_PREEMPTED = 0x100,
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

/* Which waits sweep_waits() opens, or closes when it is not the current one. */
__u32 swept_epoch = 0;

/* Says whether the storage is there. */
static __always_inline bool copy_part(void *map, struct task_struct *task, __u8 *stack, __u64 size, __u64 offset,
				      bool is_saving)
{
	__u64 left = size - offset;

	if (size <= offset)
		return true;
	struct stack_part *part = bpf_task_storage_get(map, task, NULL, is_saving ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);

	OPAQUE(left);
	if (left > STACK_PART_SIZE)
		left = STACK_PART_SIZE;
	if (part)
		bpf_probe_read_kernel(is_saving ? part->bytes : stack + offset, left,
				      is_saving ? stack + offset : part->bytes);
	return part != NULL;
}

static __always_inline bool copy_stack_parts(struct task_struct *task, const struct reservation *place, __u64 size,
					     bool is_saving)
{
	__u8 *stack = (__u8 *)place->record + WAIT_STACK_OFFSET;

#define COPY_PART(index)                                                                            \
	if (!copy_part(&stack_part_##index, task, stack, size, (index)*STACK_PART_SIZE, is_saving)) \
		return false;
	FOR_EACH_STACK_PART(COPY_PART)
	return true;
}

static __always_inline void open_wait(struct wait *wait, __u32 task_state, bool is_preempted, __u64 now_ns)
{
	__u64 state = is_preempted			      ? REPORTED_PREEMPTED
		      : (task_state & TASK_IDLE) == TASK_IDLE ? REPORTED_IDLE
							      : task_state & REPORTED_STATES;

	*wait = (struct wait){.epoch = epoch, .start_ns = now_ns, .payload.state = state};
}

static __always_inline void save_stack(void *context, struct task_struct *task, struct wait *wait)
{
	struct reservation place;

	if (!record_reserve(&place, settings.rings_per_cpu - 1, task, settings.wait_event - 1, USE_SCRATCH))
		return;
	__u8 *stack = (__u8 *)place.record + WAIT_STACK_OFFSET;
	long written = bpf_get_stack(context, stack, WAIT_KERNEL_FRAMES_MAX * sizeof(__u64), 0);

	wait->kernel_frame_count = written > 0 ? (__u64)written / sizeof(__u64) : 0;
	__u64 size = *(volatile __u8 *)&wait->kernel_frame_count * sizeof(__u64);

	__u64 size_max =
		settings.stack_copy_size < WAIT_STACK_COPY_MAX ? settings.stack_copy_size : WAIT_STACK_COPY_MAX;

	size += write_user_stack(task, place.ring, place.record, (__u64 *)(stack + size),
				 (struct stack_request){.copy_size_max = size_max, .room = size_max});
	wait->user_frame_count = place.record->user_frame_count;
	wait->flags = place.record->flags;
	wait->stack_size = size;
	if (!copy_stack_parts(task, &place, *(volatile __u64 *)&wait->stack_size, true))
		wait->stack_size = 0;
	record_cancel(&place);
}

static __always_inline void write_wait(struct task_struct *task, struct wait *wait, __u64 now_ns)
{
	struct reservation place;

	wait->payload.duration_ns = now_ns - wait->start_ns;
	if (wait->payload.duration_ns < settings.wait_min_ns) {
		__sync_fetch_and_add(&filtered_exits, 1);
		return;
	}
	if (!record_begin(&place, settings.rings_per_cpu - 1, task, settings.wait_event - 1))
		return;
	struct wait_payload *payload = (struct wait_payload *)(place.record + 1);
	struct filter_input *input = filter_input_of(&place);

	place.record->time_ns = now_ns;
	place.record->payload_size = sizeof(*payload);
	place.record->flags = RECORD_HAS_COMM;
	*payload = wait->payload;
	bpf_probe_read_kernel(payload + 1, RECORD_COMM_SIZE, &task->comm);
	if (settings.comparison_count) {
		*input = (struct filter_input){.duration_ns = payload->duration_ns};
		__builtin_memcpy(input->comm, payload + 1, RECORD_COMM_SIZE);
		if (filter_rejects_input(&place))
			return;
	}
	__u64 size = wait->stack_size;
	bool sheds = wait->flags & RECORD_HAS_REGISTERS && size > room_for_copy(&place);

	if (sheds)
		size = (wait->kernel_frame_count + 1) * sizeof(__u64);
	if (!size || !copy_stack_parts(task, &place, size, false)) {
		record_end(&place, WAIT_STACK_OFFSET);
		return;
	}
	place.record->flags |= wait->flags;
	place.record->kernel_frame_count = wait->kernel_frame_count;
	place.record->user_frame_count = wait->user_frame_count;
	if (sheds)
		shed_stack(place.record);
	record_end(&place, WAIT_STACK_OFFSET + size);
}

SEC("tp_btf/sched_switch")
int task_switch(__u64 *context)
{
	struct task_struct *previous = (struct task_struct *)context[1], *next = (struct task_struct *)context[2];
	__u32 current_epoch = epoch, previous_state = context[3];

	if (!current_epoch)
		return 0;
	struct task_state *state = previous->pid && !(previous_state & TASK_DEAD) && current_is_target(previous)
					   ? state_of(previous, settings.wait_event)
					   : NULL;

	if (state) {
		open_wait(&state->wait, previous_state, (bool)context[0], bpf_ktime_get_ns());
		if (settings.wait_event && settings.stacks != STACKS_NONE)
			save_stack(context, previous, &state->wait);
	}
	state = state_of(next, false);
	if (!state || state->wait.epoch != current_epoch)
		return 0;
	__u64 now_ns = bpf_ktime_get_ns();

	state->wait.epoch = 0;
	state->call.blocked_ns += now_ns - state->wait.start_ns;
	if (settings.wait_event)
		write_wait(next, &state->wait, now_ns);
	return 0;
}

/* Runs when capturing starts and when it ends, so that a wait across either has its part inside. */
SEC("iter/task")
int sweep_waits(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	bool is_opening = swept_epoch == epoch;
	__u8 is_on_cpu = 0;

	if (!task || !tid_is_target(task->pid) || task->__state & TASK_DEAD)
		return 0;
	/* Its type differs between kernels. */
	bpf_probe_read_kernel(&is_on_cpu, sizeof(is_on_cpu), &task->on_cpu);
	struct task_state *state = is_on_cpu ? NULL : state_of(task, is_opening);

	if (!state || (state->wait.epoch == swept_epoch) == is_opening)
		return 0;
	if (is_opening)
		open_wait(&state->wait, task->__state, false, bpf_ktime_get_ns());
	state->wait.payload.is_clipped = true;
	if (!is_opening)
		write_wait(task, &state->wait, bpf_ktime_get_ns());
	return 0;
}

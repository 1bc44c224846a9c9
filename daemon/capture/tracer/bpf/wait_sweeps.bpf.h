/* Programs that go over all tasks, for the waits that no switch begins or ends: those across the start of capturing,
 * across its end, and those that are open when somebody asks. */
#pragma once

#include "capture/tracer/bpf/waits.bpf.h"

static __always_inline bool is_on_cpu(struct task_struct *task)
{
	__u8 is_on = 0;

	/* Its type differs between kernels. */
	bpf_probe_read_kernel(&is_on, sizeof(is_on), &task->on_cpu);
	return is_on;
}

static __always_inline bool is_live_target(struct task_struct *task)
{
	return task && tid_is_target(task->pid) && !(task->__state & TASK_DEAD);
}

/* Runs before each of the others, for the sleeping tasks whose stacks were not saved. */
SEC("iter.s/task")
int save_sleepers(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || !task->mm || task->flags & (PF_KTHREAD | PF_IO_WORKER) || !may_inspect(task) ||
	    (shared.is_opening && !is_live_target(task)))
		return 0;
	struct task_state *state = state_of(task, shared.is_opening);

	if (!state || (!shared.is_opening && (!settings.sees_returns || state->wait.epoch != shared.swept_epoch)))
		return 0;
	__sync_fetch_and_add(&state->stack.is_being_read, 1);
	__u64 switch_count = switch_count_of(task);

	if (!is_on_cpu(task) && state->stack.switch_count != switch_count) {
		forget_stack(&state->stack);
		save_stack_of_sleeper(task, &state->stack);
		*(volatile __u64 *)&state->stack.switch_count = switch_count;
	}
	__sync_fetch_and_add(&state->stack.is_being_read, -1);
	return 0;
}

SEC("iter/task")
int open_waits(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct task_state *state = is_live_target(task) ? state_of(task, true) : NULL;

	if (!state || state->wait.epoch == shared.swept_epoch)
		return 0;
	if (is_on_cpu(task)) {
		if (state->stretch.epoch != shared.swept_epoch)
			begin_stretch(task, state, shared.swept_epoch, bpf_ktime_get_ns());
		return 0;
	}
	open_wait(task, state, task->__state, false, shared.swept_epoch, bpf_ktime_get_ns());
	state->wait.is_clipped = true;
	return 0;
}

static __always_inline bool is_waiting(struct task_struct *task, const struct task_state *state)
{
	return state->wait.epoch == shared.swept_epoch && !is_on_cpu(task);
}

/* A wake from before the wait began has ended it only if the task is no longer asleep. */
static __always_inline void drop_spent_wake(struct task_struct *task, struct task_state *state)
{
	if (task->__state && state->wake.time_ns < state->wait.start_ns)
		state->wake.time_ns = 0;
}

SEC("iter/task")
int close_waits(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct task_state *state = task ? state_of(task, false) : NULL;
	__u64 now_ns = bpf_ktime_get_ns();

	if (!state)
		return 0;
	if (is_waiting(task, state)) {
		state->wait.is_clipped = true;
		drop_spent_wake(task, state);
		close_wait(task, state, now_ns, false);
	}
	if (settings.follows_wakes && state->stretch.epoch == shared.swept_epoch && state->stretch.start_ns < now_ns)
		note_running(task, state, now_ns, 0);
	return 0;
}

SEC("iter/task")
int note_waits(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct task_state *state = task ? state_of(task, false) : NULL;
	struct reservation place;

	if (!state || state->stretch.epoch != shared.swept_epoch || state->stretch.sweep == shared.note_sweep)
		return 0;
	if (!record_reserve(&place, settings.wait_ring, task, settings.wait_event - 1, USE_RING)) {
		shared.is_sweep_unfinished = true;
		return 0;
	}
	if (room_for_copy(&place) < settings.ring_size / 4) {
		shared.is_sweep_unfinished = true;
		record_cancel(&place);
		return 0;
	}
	state->stretch.sweep = shared.note_sweep;
	if (!is_waiting(task, state) || state->wait.is_first) {
		record_cancel(&place);
		note_running(task, state, bpf_ktime_get_ns(), 0);
		return 0;
	}
	__u64 now_ns = bpf_ktime_get_ns();
	struct wait_payload *payload = begin_wait_record(&place, task, now_ns, RECORD_WAIT_NOTE);

	drop_spent_wake(task, state);
	describe_wait(task, state, now_ns, payload);
	payload->is_clipped = true;
	end_wait_record(&place, task, state);
	return 0;
}

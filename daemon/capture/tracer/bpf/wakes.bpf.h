/* Who ends each wait. The kind of wake and the waker go into the woken task's state, and from there into its off-cpu
 * record. The waker's stack can be read only now, and so is a record of its own. */
#pragma once

#include "capture/tracer/bpf/interrupts.bpf.h"
#include "capture/tracer/bpf/waits.bpf.h"

static __always_inline bool is_syncing(struct task_struct *task)
{
	__u32 number = REGISTERS_SYSCALL(registers_of(task));

	for (int index = 0; index < SYNCING_CALLS; index++)
		if (number == tables.syncing_calls[index])
			return !(task->flags & PF_KTHREAD);
	return false;
}

static __always_inline bool is_journal(struct task_struct *task)
{
	return task->comm[0] == 'j' && task->comm[1] == 'b' && task->comm[2] == 'd' && task->comm[3] == '2';
}

/* A disk's work ends in an interrupt of any kind, or in a kernel thread that an interrupt has handed it to. */
static __always_inline bool is_from_disk(enum wake_kind kind, struct task_struct *waker, struct task_struct *woken,
					 const struct wait *wait)
{
	bool is_kernel_thread = kind == WAKE_TASK && waker->flags & PF_KTHREAD;

	if (wait->is_for_disk)
		return kind != WAKE_TASK || is_kernel_thread;
	return is_kernel_thread && wait->state == TASK_UNINTERRUPTIBLE && (is_journal(waker) || is_syncing(woken));
}

static __always_inline bool may_be_kept(struct task_struct *task, struct task_state *state, __u64 now_ns)
{
	__u64 start_ns = state->wait.epoch == shared.epoch ? state->wait.start_ns : now_ns;
	struct wait_sample sample;

	return now_ns - start_ns >= settings.wait_min_ns &&
	       (!settings.samples_waits || is_unusual(task, state, now_ns - start_ns, now_ns, false) ||
		sample_wait(start_ns, now_ns, shared.wait_period_ns, &sample));
}

static __always_inline void write_wake(struct task_struct *waker, struct task_struct *woken, __u64 now_ns)
{
	struct reservation place;

	if (!record_reserve(&place, settings.wait_ring, waker, settings.wait_event - 1, USE_RING)) {
		__sync_fetch_and_add(&shared.shed_wakes, 1);
		return;
	}
	/* The last part of the ring is for the waits themselves. */
	if (!room_for_copy(&place)) {
		__sync_fetch_and_add(&shared.shed_wakes, 1);
		record_cancel(&place);
		return;
	}
	struct wake_payload *payload = (struct wake_payload *)(place.record + 1);

	read_futex_arguments(waker, &payload->futex);
	payload->woken_tid = visible_tid(woken);
	place.record->time_ns = now_ns;
	place.record->payload_size = sizeof(*payload);
	place.record->flags = RECORD_WAKE;
	record_end_with_stack(&place, waker, sizeof(*place.record) + sizeof(*payload));
}

SEC("tp_btf/sched_waking")
int task_waking(__u64 *context)
{
	struct task_struct *woken = (struct task_struct *)context[0], *waker = bpf_get_current_task_btf();
	struct task_state *state = shared.epoch ? state_of(woken, false) : NULL;

	if (!state)
		return 0;
	struct wake wake = {bpf_ktime_get_ns(), {wake_context(context, waker), RECORD_ID_UNKNOWN, RECORD_ID_UNKNOWN}};

	if (is_from_disk(wake.waker.kind, waker, woken, &state->wait))
		wake.waker.kind = WAKE_DISK;
	if (wake.waker.kind != WAKE_TASK) {
		state->wake = wake;
		return 0;
	}
	bool is_target = current_is_target(waker), is_open_to_owner = may_inspect(waker);

	if (!is_target)
		wake.waker.kind = WAKE_OUTSIDE;
	if (is_target || is_open_to_owner) {
		wake.waker.pid = visible_pid(waker);
		wake.waker.tid = visible_tid(waker);
		read_comm(waker, wake.waker.comm);
	}
	state->wake = wake;
	if (is_target && is_open_to_owner && waker->mm && waker != woken && may_be_kept(woken, state, wake.time_ns))
		write_wake(waker, woken, wake.time_ns);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int task_birth(__u64 *context)
{
	struct task_struct *task = (struct task_struct *)context[0];
	__u32 current_epoch = shared.epoch;
	struct task_state *state = current_epoch && tid_is_target(task->pid) ? state_of(task, true) : NULL;

	if (state) {
		open_wait(task, state, 0, false, current_epoch, bpf_ktime_get_ns());
		state->wait.is_first = true;
	}
	return 0;
}

/* A command becomes the target at its exec, and is running from then on. */
SEC("tp_btf/sched_process_exec")
int task_exec(__u64 *context)
{
	struct task_struct *task = (struct task_struct *)context[0];
	__u32 current_epoch = shared.epoch;
	struct task_state *state = current_epoch && current_is_target(task) ? state_of(task, true) : NULL;

	if (state && state->stretch.epoch != current_epoch)
		begin_stretch(task, state, current_epoch, bpf_ktime_get_ns());
	return 0;
}

/* Time off the CPU: as the off-cpu event, and as the blocked part of a system call. A wait is opened when its task
 * leaves a CPU, and written when the task comes back. */
#pragma once

#include "capture/tracer/bpf/filter.bpf.h"
#include "capture/tracer/bpf/saved_stack.bpf.h"
#include "capture/tracer/bpf/wait_sampling.bpf.h"

enum {
	WAIT_STACK_OFFSET = sizeof(struct event_record) + sizeof(struct wait_payload) + RECORD_COMM_SIZE,
	LONG_WAIT_NS = 10000000,
	TASK_DEAD = 0x80,
	TASK_IDLE = 0x402,
	REPORTED_STATES = 0x7f,
	REPORTED_IDLE = 0x80,
	REPORTED_PREEMPTED = 0x100,
};

/* For each CPU: the task that is coming onto it, and whether that has a wait to write. */
struct arrival {
	__u64 task, has_wait;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct arrival);
} arrivals SEC(".maps");

/* A helper's call would cost more than the copy. */
static __always_inline void read_comm(const struct task_struct *task, void *out)
{
	const __u32 *words = (const __u32 *)task->comm;

	for (size_t index = 0; index < RECORD_COMM_SIZE / sizeof(*words); index++)
		((__u32 *)out)[index] = words[index];
}

static __always_inline void read_futex_arguments(struct task_struct *task, struct futex_arguments *out)
{
	const struct pt_regs *registers = registers_of(task);
	__u64 arguments[6];

	*out = (struct futex_arguments){};
	if ((__u32)REGISTERS_SYSCALL(registers) != settings.futex_number || task->flags & (PF_KTHREAD | PF_IO_WORKER) ||
	    TASK_IN_32_BIT_SYSCALL(task))
		return;
	registers_save_arguments(registers, arguments);
	*out = (struct futex_arguments){arguments[0], arguments[1], arguments[2]};
}

static __always_inline void begin_stretch(struct task_struct *task, struct task_state *state, __u32 current_epoch,
					  __u64 now_ns)
{
	if (state->stretch.epoch != current_epoch) {
		state->stretch.pid = visible_pid(task);
		state->stretch.tid = visible_tid(task);
	}
	state->stretch.epoch = current_epoch;
	state->stretch.start_ns = now_ns;
	state->stretch.omitted_ns = 0;
}

static __always_inline void open_wait(struct task_struct *task, struct task_state *state, __u32 task_state,
				      bool is_preempted, __u32 current_epoch, __u64 now_ns)
{
	struct wait *wait = &state->wait;
	__u64 reported = is_preempted				 ? REPORTED_PREEMPTED
			 : (task_state & TASK_IDLE) == TASK_IDLE ? REPORTED_IDLE
								 : task_state & REPORTED_STATES;

	*wait = (struct wait){.epoch = current_epoch, .state = reported, .start_ns = now_ns};
	if (!settings.follows_wakes)
		return;
	if (state->stretch.epoch != current_epoch)
		begin_stretch(task, state, current_epoch, wait->start_ns);
	if (is_preempted || !task_state) {
		state->wake = (struct wake){wait->start_ns, {WAKE_NONE, RECORD_ID_UNKNOWN, RECORD_ID_UNKNOWN}};
		return;
	}
	wait->is_for_disk = reported == TASK_UNINTERRUPTIBLE && BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
}

static __always_inline void describe_stretch(const struct task_state *state, __u64 end_ns, struct wait_payload *payload)
{
	payload->preceding_ns = end_ns > state->stretch.start_ns ? end_ns - state->stretch.start_ns : 0;
	payload->omitted_ns = state->stretch.omitted_ns;
}

static __always_inline void describe_wait(struct task_struct *task, const struct task_state *state, __u64 now_ns,
					  struct wait_payload *payload)
{
	const struct wait *wait = &state->wait;
	__u64 woken_ns = state->wake.time_ns;

	*payload = (struct wait_payload){.state = wait->state,
					 .duration_ns = now_ns - wait->start_ns,
					 .is_clipped = wait->is_clipped,
					 .wake = {WAKE_UNKNOWN, RECORD_ID_UNKNOWN, RECORD_ID_UNKNOWN},
					 .period_us = shared.wait_period_ns / 1000};
	describe_stretch(state, wait->start_ns, payload);
	if (wait->state && wait->state != REPORTED_PREEMPTED && may_inspect(task))
		read_futex_arguments(task, &payload->futex);
	if (woken_ns + EARLY_WAKE_MAX_NS < wait->start_ns)
		return;
	if (woken_ns > now_ns)
		woken_ns = now_ns;
	payload->wake = state->wake.waker;
	payload->runnable_ns = now_ns - (woken_ns > wait->start_ns ? woken_ns : wait->start_ns);
}

static __always_inline struct wait_payload *begin_wait_record(const struct reservation *place, struct task_struct *task,
							      __u64 now_ns, __u16 flags)
{
	struct wait_payload *payload = (struct wait_payload *)(place->record + 1);

	place->record->time_ns = now_ns;
	place->record->payload_size = sizeof(*payload);
	place->record->flags = RECORD_HAS_COMM | flags;
	read_comm(task, payload + 1);
	return payload;
}

static __always_inline void end_wait_record(const struct reservation *place, struct task_struct *task,
					    const struct task_state *state)
{
	if (settings.stacks == STACKS_NONE)
		record_end(place, WAIT_STACK_OFFSET);
	else
		end_with_stack_of_sleeper(task, &state->stack, place, WAIT_STACK_OFFSET);
}

/* Says how the task has spent its time since its last wait with a record: when it ends, or has not left its CPU since.
 * For a new task, it is the wait for its first CPU. A note that finds no room leaves that time unknown. */
static __always_inline void note_running(struct task_struct *task, const struct task_state *state, __u64 now_ns,
					 __u64 runnable_ns)
{
	struct reservation place;

	if (!record_reserve(&place, settings.wait_ring, task, settings.wait_event - 1, USE_RING))
		return;
	struct wait_payload *payload = begin_wait_record(&place, task, now_ns, RECORD_WAIT_NOTE);

	*payload = (struct wait_payload){.duration_ns = runnable_ns,
					 .runnable_ns = runnable_ns,
					 .wake = {WAKE_NONE, RECORD_ID_UNKNOWN, RECORD_ID_UNKNOWN}};
	describe_stretch(state, now_ns - runnable_ns, payload);
	if (place.record->tid == RECORD_ID_UNKNOWN) {
		place.record->pid = state->stretch.pid;
		place.record->tid = state->stretch.tid;
	}
	record_end(&place, WAIT_STACK_OFFSET);
}

static __always_inline void count_unsampled(void)
{
	__u32 key = bpf_get_smp_processor_id() * settings.rings_per_cpu;
	struct ring *ring = bpf_map_lookup_elem(&rings, &key);

	if (ring)
		__sync_fetch_and_add(&ring->unsampled, 1);
}

/* Decides by the length of a wait that has ended. */
static __always_inline bool is_wanted(struct task_struct *task, struct task_state *state)
{
	struct wait *wait = &state->wait;
	__u64 duration_ns = wait->end_ns - wait->start_ns;
	struct wait_sample sample = {};

	if (duration_ns < settings.wait_min_ns ||
	    (settings.samples_waits && !is_unusual(task, state, duration_ns, wait->end_ns, true) &&
	     !sample_wait(wait->start_ns, wait->end_ns, shared.wait_period_ns, &sample))) {
		count_unsampled();
		return false;
	}
	wait->weight_ns = sample.weight_ns;
	wait->tick_ns = sample.tick_ns;
	return true;
}

/* The time after a wait that was lost is accounted for afresh, which leaves the time up to there unknown. */
static __always_inline void account_for_wait(struct task_struct *task, struct task_state *state, bool is_omitted)
{
	if (is_omitted)
		state->stretch.omitted_ns += state->wait.end_ns - state->wait.start_ns;
	else
		begin_stretch(task, state, state->stretch.epoch, state->wait.end_ns);
	state->wake.time_ns = 0;
}

/* Says whether the caller is to add the stack, and end the record. */
static __always_inline bool begin_wanted_wait(struct reservation *place, struct task_struct *task,
					      struct task_state *state)
{
	if (!record_begin(place, settings.wait_ring, task, settings.wait_event - 1)) {
		account_for_wait(task, state, false);
		return false;
	}
	struct wait_payload *payload = begin_wait_record(place, task, state->wait.end_ns, 0);
	struct filter_input *input = filter_input_of(place);

	describe_wait(task, state, state->wait.end_ns, payload);
	payload->weight_ns = state->wait.weight_ns;
	payload->tick_ns = state->wait.tick_ns;
	if (settings.comparison_count) {
		*input = (struct filter_input){.duration_ns = payload->duration_ns};
		__builtin_memcpy(input->comm, payload + 1, RECORD_COMM_SIZE);
		if (filter_rejects_input(place)) {
			account_for_wait(task, state, true);
			return false;
		}
	}
	if (settings.samples_waits)
		__sync_fetch_and_add(&shared.kept_waits, 1);
	account_for_wait(task, state, false);
	return true;
}

static __always_inline struct arrival *next_arrival(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&arrivals, &key);
}

static __always_inline void close_wait(struct task_struct *task, struct task_state *state, __u64 now_ns,
				       bool is_returning)
{
	struct reservation place;

	state->wait.end_ns = now_ns;
	state->stack.is_worth_saving = now_ns - state->wait.start_ns >= LONG_WAIT_NS;
	if (state->wait.is_first) {
		note_running(task, state, now_ns, now_ns - state->wait.start_ns);
		account_for_wait(task, state, false);
	} else if (!is_wanted(task, state)) {
		account_for_wait(task, state, true);
	} else if (settings.sees_returns && is_returning) {
		struct arrival *arrival = next_arrival();

		if (arrival)
			arrival->has_wait = true;
	} else if (begin_wanted_wait(&place, task, state)) {
		end_wait_record(&place, task, state);
	}
}

/* Gives the time, or 0 if it has not needed to read the clock. */
static __always_inline __u64 leave_cpu(__u64 *context, struct task_struct *task, __u32 current_epoch)
{
	__u32 task_state = context[3];
	bool has_ended = task_state & TASK_DEAD;
	bool is_target = task->pid && current_is_target(task);
	struct task_state *state = is_target || (task->pid && settings.follows_wakes)
					   ? state_of(task, is_target && settings.wait_event && !has_ended)
					   : NULL;

	if (!state)
		return 0;
	/* It has left the target's cgroup, or has gained privileges. */
	if (!is_target) {
		state->stretch.epoch = 0;
		return 0;
	}
	__u64 now_ns = bpf_ktime_get_ns();

	if (has_ended) {
		if (settings.follows_wakes && state->stretch.epoch == current_epoch)
			note_running(task, state, now_ns, 0);
		state->stretch.epoch = 0;
		return now_ns;
	}
	open_wait(task, state, task_state, (bool)context[0], current_epoch, now_ns);
	if (settings.wait_event && settings.stacks != STACKS_NONE && !state->stack.is_being_read &&
	    (!settings.sees_returns || state->stack.is_worth_saving))
		save_stack(context, task, state);
	return now_ns;
}

/* The time is 0 if the clock has not been read yet. */
static __always_inline void enter_cpu(struct task_struct *task, __u32 current_epoch, __u64 now_ns)
{
	struct task_state *state = task->pid ? state_of(task, false) : NULL;

	if (!state || state->wait.epoch != current_epoch)
		return;
	now_ns = now_ns ?: bpf_ktime_get_ns();
	/* A sweep on another CPU may have opened the wait since the clock was read. */
	if (now_ns < state->wait.start_ns)
		now_ns = state->wait.start_ns;
	state->wait.epoch = 0;
	state->call.blocked_ns += now_ns - state->wait.start_ns;
	if (settings.wait_event)
		close_wait(task, state, now_ns, true);
}

SEC("tp_btf/sched_switch")
int task_switch(__u64 *context)
{
	__u32 current_epoch = shared.epoch;

	if (!current_epoch)
		return 0;
	struct arrival *arrival = settings.sees_returns ? next_arrival() : NULL;

	if (arrival)
		arrival->task = context[2];
	enter_cpu((struct task_struct *)context[2], current_epoch,
		  leave_cpu(context, (struct task_struct *)context[1], current_epoch));
	return 0;
}

SEC("tp_btf/sched_exit_tp")
int task_return(__u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct arrival *arrival = next_arrival();
	__u32 current_epoch = shared.epoch;
	struct reservation place;

	if (!arrival)
		return 0;
	/* Some kernels leave out a switch now and then, and do not count that. The wait would seem to be time on the
	 * CPU. */
	if (arrival->task != (__u64)task && current_epoch)
		enter_cpu(task, current_epoch, 0);
	if (!arrival->has_wait)
		return 0;
	arrival->has_wait = false;
	struct task_state *state = state_of(task, false);

	if (state && begin_wanted_wait(&place, task, state))
		end_with_own_stack(context, task, state, &place, WAIT_STACK_OFFSET);
	return 0;
}

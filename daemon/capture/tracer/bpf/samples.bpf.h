/* The samples of Python processes. A sample in perf's own ring has only the stack, and Python's frames are on the heap.
 */
#pragma once

#include "capture/tracer/bpf/filter.bpf.h"

/* The start of the kernel's struct bpf_perf_event_data. */
struct sample_context {
	__u64 registers[SAMPLE_REGISTER_WORDS];
	__u64 sample_period;
};

struct last_sample {
	__u64 time_ns, cpu;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct last_sample);
} last_samples SEC(".maps");

/* One clock cannot fire twice on a CPU within its period. */
static __always_inline bool is_repeated_sample(struct task_struct *task, __u64 now_ns, __u64 period_ns)
{
	struct last_sample *last = bpf_task_storage_get(&last_samples, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct last_sample sample = {now_ns, bpf_get_smp_processor_id()};

	if (!last)
		return false;
	if (last->cpu == sample.cpu && now_ns - last->time_ns < period_ns - period_ns / 4)
		return true;
	*last = sample;
	return false;
}

/* Returns 0, so that nothing goes into the event's own ring. */
SEC("perf_event")
int python_sample(struct sample_context *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__s32 pid = visible_pid(task);
	const struct python_process *process = bpf_map_lookup_elem(&python_processes, &pid);
	__u64 now_ns = bpf_ktime_get_ns(), period = context->sample_period;
	__u64 size = sizeof(struct event_record) + sizeof(period);
	struct reservation place;

	if (!process || now_ns < process->sampled_from_ns || !may_inspect(task) ||
	    (shared.samples_may_repeat && is_repeated_sample(task, now_ns, period)) ||
	    !record_begin(&place, 0, task, settings.sample_event))
		return 0;
	*(__u64 *)(place.record + 1) = period;
	place.record->payload_size = sizeof(period);
	if (filter_rejects(&place))
		return 0;
	if (settings.is_restricted)
		record_end_with_stack(&place, task, size);
	else
		record_end_with_both_stacks(context, &place, task, size);
	return 0;
}

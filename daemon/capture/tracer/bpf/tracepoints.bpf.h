/* One program for every tracepoint that is not a system call. */
#pragma once

#include "capture/tracer/bpf/filter.bpf.h"
#include "capture/tracer/bpf/interrupts.bpf.h"

/* A direct load past the end of the shortest tracepoint would be refused when the program is attached to it. */
static __always_inline __u32 read_field(const void *context, __u32 offset)
{
	__u32 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), context + offset);
	return value;
}

static __always_inline bool names_a_target(const void *context, const volatile struct tracepoint_settings *tracepoint)
{
	for (int index = 0; index < TRACEPOINT_SUBJECTS_MAX && tracepoint->subjects[index]; index++)
		if (tid_is_target(read_field(context, tracepoint->subjects[index])))
			return true;
	return false;
}

/* Leaves out the first 8 bytes, which here are a kernel pointer and not the common_* fields. */
static __always_inline __u64 write_payload(const void *context, const volatile struct tracepoint_settings *tracepoint,
					   struct event_record *record)
{
	volatile __u32 *end = &record->size;

	*end = tracepoint->fixed_size;
	for (int index = 0; index < TRACEPOINT_LOCATORS_MAX && tracepoint->locators[index]; index++) {
		__u32 locator = tracepoint->locators[index], offset = locator & ~LOCATOR_RELATIVE;
		__u32 location = read_field(context, offset);
		__u32 data_end = (location & 0xffff) + (location >> 16) + (locator / LOCATOR_RELATIVE) * (offset + 4);

		if (data_end > *end)
			*end = data_end;
	}
	__u64 size = *end - 8;
	__u8 *payload = (__u8 *)(record + 1);

	OPAQUE(size);
	if (size > TRACEPOINT_PAYLOAD_MAX)
		size = TRACEPOINT_PAYLOAD_MAX;
	bpf_probe_read_kernel(payload, size, context + 8);
	*(__u64 *)(payload + size) = 0;
	record->payload_size = size;
	return PADDED(size);
}

/* Always returns 1. The kernel ANDs all programs' results, so 0 would hide the event from every other tracer. */
SEC("tracepoint")
int any_tracepoint(void *context)
{
	__u64 event = bpf_get_attach_cookie(context);
	struct task_struct *task = bpf_get_current_task_btf();
	struct reservation place;

	if (!shared.epoch || event >= TRACER_EVENTS_MAX)
		return 1;
	const volatile struct tracepoint_settings *tracepoint = &tables.tracepoints[event];
	bool is_target = current_is_target(task);

	/* Follows tasks that were moved into the cgroup or out of it. */
	if (settings.target == TARGET_CGROUP)
		mark(task->pid, is_target);
	if (!is_target && !names_a_target(context, tracepoint))
		return 1;
	if (!record_begin(&place, settings.tracepoint_ring, task, event))
		return 1;
	__u64 size = sizeof(*place.record) + write_payload(context, tracepoint, place.record);

	if (filter_rejects(&place))
		return 1;
	bpf_get_current_comm((__u8 *)place.record + size, RECORD_COMM_SIZE);
	size += RECORD_COMM_SIZE;
	place.record->flags = RECORD_HAS_COMM;
	if (tracepoint->is_wakeup)
		place.record->flags |= wake_context(&place, task) << RECORD_WAKE_KIND_SHIFT;
	if (!is_target) {
		place.record->flags |= RECORD_FOREIGN;
		record_end(&place, size);
		return 1;
	}
	if (tracepoint->has_kernel_stack)
		record_end_with_both_stacks(context, &place, task, size);
	else
		record_end_with_stack(&place, task, size);
	return 1;
}

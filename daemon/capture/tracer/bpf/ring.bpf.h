/* Records are written in place into a per-CPU ring that the daemon maps and reads a batch at a time. No record is
 * copied or locked for, and none waits in the kernel for a flush. */
#pragma once

#include "capture/tracer/bpf/python.bpf.h"
#include "capture/tracer/bpf/stack.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct ring)); /* the loader sets the real size and number */
} rings SEC(".maps");

struct reservation {
	struct ring *ring;
	struct event_record *record;
	__u64 head;
	__u64 overflows; /* there is no room: the record is lost, if it is to be kept */
};

/* Where a record is made. */
enum ring_use { USE_RING, USE_RING_OR_SCRATCH, USE_SCRATCH };

static __always_inline __u64 free_size(struct ring *ring, __u64 head)
{
	return settings.ring_size + *(volatile __u64 *)&ring->tail - head;
}

/* How large a copy of a stack the record may have. */
static __always_inline __u64 room_for_copy(const struct reservation *place)
{
	__s64 room = (__s64)(free_size(place->ring, place->head) - RECORD_SIZE_WITHOUT_COPY_MAX -
			     settings.ring_size / RING_RESERVED_RATIO);
	__u64 is_negative = room >> 63;

	OPAQUE(is_negative);
	return room & ~is_negative;
}

static __always_inline bool record_reserve(struct reservation *place, __u32 ring_index, struct task_struct *task,
					   __u32 event, enum ring_use use)
{
	__u32 cpu = bpf_get_smp_processor_id(), key = cpu * settings.rings_per_cpu + ring_index;
	struct ring *ring = bpf_map_lookup_elem(&rings, &key);

	if (!ring)
		return false;
	__u64 head = *(volatile __u64 *)&ring->head & ~(__u64)RING_BUSY;

	/* As a number and not a branch, so that the verifier checks what follows only once. */
	__u64 overflows = (free_size(ring, head) - RECORD_SIZE_WITHOUT_COPY_MAX) >> 63;
	__u64 offset = RING_SCRATCH_SIZE + (head & (settings.ring_size - 8));

	OPAQUE(overflows);
	if (use != USE_RING)
		offset &= use == USE_SCRATCH ? 0 : overflows - 1;
	OPAQUE(offset);
	/* The ring is busy when this program has preempted another. */
	if ((overflows && use == USE_RING) || offset > RING_SCRATCH_SIZE + settings.ring_size ||
	    __sync_val_compare_and_swap(&ring->head, head, head | RING_BUSY) != head)
		return false;
	struct event_record *record = (struct event_record *)(ring->data + offset);

	*record = (struct event_record){
		.event = event,
		.time_ns = bpf_ktime_get_ns(),
		.pid = visible_pid(task),
		.tid = visible_tid(task),
		.cpu = cpu,
	};
	*place = (struct reservation){ring, record, head, use == USE_RING ? 0 : overflows};
	return true;
}

/* Read back from the record, so that the verifier knows nothing of it but a bound. */
static __always_inline __u64 payload_size_of(const struct event_record *record)
{
	return *(const volatile __u16 *)&record->payload_size & 0x3ff8;
}

static __always_inline void count_lost(__u64 event)
{
	OPAQUE(event);
	if (event < TRACER_EVENTS_MAX)
		__sync_fetch_and_add(&shared.lost[event], 1);
}

/* Counts a record that it has no room for. One that the filter would have left out is no loss. */
static __always_inline bool record_begin(struct reservation *place, __u32 ring_index, struct task_struct *task,
					 __u32 event)
{
	if (record_reserve(place, ring_index, task, event, settings.comparison_count ? USE_RING_OR_SCRATCH : USE_RING))
		return true;
	count_lost(event);
	return false;
}

static __always_inline void record_cancel(const struct reservation *place)
{
	STORE_RELEASE(&place->ring->head, place->head);
}

static __always_inline void record_end(const struct reservation *place, __u64 size)
{
	__u64 head = place->head + size;

	if (place->overflows) {
		count_lost(place->record->event);
		head = place->head;
	}

	place->record->size = size;
	STORE_RELEASE(&place->ring->head, head);
	if ((head ^ place->head) >= settings.wakeup_size)
		bpf_ringbuf_output(&doorbell, &head, sizeof(head), BPF_RB_FORCE_WAKEUP);
}

/* Writes the task's stack behind the first `size` bytes of the record, and returns the new size. */
static __always_inline __u64 append_stack(const struct reservation *place, struct task_struct *task, __u64 size,
					  bool is_in_system_call)
{
	/* Read back, so that the verifier checks the rest once and not once per way of getting here. */
	place->record->size = size;
	size = *(volatile __u32 *)&place->record->size & 0x3ff8;
	if (settings.stacks == STACKS_NONE)
		return size;
	size = append_python_frames(task, place->record, size, find_python_frames(place->record));
	return size + write_user_stack(task, place->ring, place->record, (__u64 *)((__u8 *)place->record + size),
				       (struct stack_request){.copy_size_max = settings.stack_copy_size,
							      .room = room_for_copy(place),
							      .is_in_system_call = is_in_system_call});
}

static __always_inline void record_end_with_stack(const struct reservation *place, struct task_struct *task, __u64 size)
{
	record_end(place, append_stack(place, task, size, false));
}

static __always_inline void record_end_with_both_stacks(void *context, const struct reservation *place,
							struct task_struct *task, __u64 size)
{
	long written = settings.stacks == STACKS_NONE
			       ? 0
			       : bpf_get_stack(context, (__u8 *)place->record + size, 127 * sizeof(__u64), 0);

	if (written > 0) {
		place->record->kernel_frame_count = (__u64)written / sizeof(__u64);
		size += written;
	}
	record_end_with_stack(place, task, size);
}

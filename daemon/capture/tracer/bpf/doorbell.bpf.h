/* Wakes the daemon, seldom. */
#pragma once

#include "capture/tracer/bpf/target.bpf.h"

/* Carries no data: it wakes the daemon once per batch. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_SIZE);
} doorbell SEC(".maps");

/* For the kernel's own ring buffers, which the daemon reads along with the rings. Says whether there was room. */
static __always_inline bool send_quietly(void *buffer, __u64 buffer_size, void *data, __u64 size)
{
	long error = bpf_ringbuf_output(buffer, data, size, BPF_RB_NO_WAKEUP);

	if (bpf_ringbuf_query(buffer, BPF_RB_AVAIL_DATA) > buffer_size / 4)
		bpf_ringbuf_output(&doorbell, data, sizeof(__u64), 0);
	return !error;
}

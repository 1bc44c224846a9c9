/* A function's call and a disk request get their record where they begin, since only there the task's arguments and
 * stack can be read. Their end sends an ending, and the daemon joins the two. An ending may come from an interrupt, so
 * all go through one buffer with a lock of the kernel's. */
#pragma once

#include "capture/tracer/bpf/ring.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, ENDINGS_SIZE); /* or a page, where the loader knows that there are none */
} endings SEC(".maps");

/* Marks a record whose payload has its size. Returns its id, which no other record of its event has. */
static __always_inline __u64 await_ending(const struct reservation *place, __u64 *duration)
{
	place->record->flags |= RECORD_AWAITS_ENDING;
	*(__u64 *)(place->record + 1) |= OPERATION_IS_UNTIMED;
	return *duration = place->head ^ (__u64)place->record->cpu << 52;
}

/* Without room for it, its record stays without a duration, and the converter counts that. */
static __always_inline void send_ending(struct ending *ending)
{
	send_quietly(&endings, ENDINGS_SIZE, ending, sizeof(*ending));
}

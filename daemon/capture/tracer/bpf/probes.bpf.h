/* One program for all probes in user code. */
#pragma once

#include "capture/tracer/bpf/filter.bpf.h"
#include "capture/tracer/bpf/strings.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* the loader sets the real number */
	__type(key, __u32);
	__type(value, struct probe_site);
} probe_sites SEC(".maps");

struct argument_reader {
	const __u64 *registers;
	const struct probe_site *site;
	__u64 *payload;
};

static __always_inline __u64 read_register(const struct argument_reader *reader, __u8 word)
{
	__u64 value = 0;

	if (word != PROBE_NO_REGISTER)
		bpf_probe_read_kernel(&value, sizeof(value), reader->registers + word);
	return value;
}

/* The payload is a bit for each argument that could not be read, then the arguments. */
static long read_argument(__u64 index, const struct argument_reader *reader)
{
	OPAQUE(index);
	if (index >= PROBE_ARGUMENTS_MAX)
		return 1;
	const struct probe_argument *argument = &reader->site->arguments[index];
	__u64 value = read_register(reader, argument->base) + read_register(reader, argument->index) * argument->scale +
		      argument->offset;
	__u64 size = argument->size, unused_bits = (64 - 8 * size) & 63;

	OPAQUE(size);
	if (!size || size > sizeof(value) ||
	    (argument->is_memory && bpf_probe_read_user(&value, size, (const void *)value))) {
		reader->payload[0] |= 1ULL << index;
		value = 0;
	}
	value <<= unused_bits;
	reader->payload[1 + index] = argument->is_signed ? (__u64)((__s64)value >> unused_bits) : value >> unused_bits;
	return 0;
}

SEC("uprobe")
int any_probe(void *context)
{
	__u32 key = bpf_get_attach_cookie(context);
	const struct probe_site *site = bpf_map_lookup_elem(&probe_sites, &key);
	struct task_struct *task = bpf_get_current_task_btf();
	struct reservation place;

	if (!epoch || !site || !current_is_target(task) || !record_begin(&place, 0, task, site->event))
		return 0;
	struct argument_reader reader = {context, site, (__u64 *)(place.record + 1)};
	__u64 size = (1 + (site->argument_count & 15)) * sizeof(__u64);

	reader.payload[0] = 0;
	bpf_loop(site->argument_count, read_argument, &reader, 0);
	place.record->payload_size = size;
	__u32 failures = write_strings(place.record, (__u8 *)reader.payload + size, &site->strings, reader.payload + 1,
				       PROBE_ARGUMENTS_MAX);

	if (filter_rejects(&place))
		return 0;
	if (failures)
		__sync_fetch_and_add(&strings_unread, failures);
	record_end_with_stack(&place, task, sizeof(*place.record) + size + PADDED(place.record->strings_size), false);
	return 0;
}

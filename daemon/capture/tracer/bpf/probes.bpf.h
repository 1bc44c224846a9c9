/* One program for all probes in user code. */
#pragma once

#include "capture/tracer/bpf/filter.bpf.h"
#include "capture/tracer/bpf/function_calls.bpf.h"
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

/* Says whether it could. */
static __always_inline bool read_value(const struct argument_reader *reader, const struct probe_argument *argument,
				       __u64 *out)
{
	__u64 value = read_register(reader, argument->base) + read_register(reader, argument->index) * argument->scale +
		      argument->offset;
	__u64 size = argument->size, unused_bits = (64 - 8 * size) & 63;

	*out = 0;
	OPAQUE(size);
	if (!size || size > sizeof(value) ||
	    (argument->is_memory && bpf_probe_read_user(&value, size, (const void *)value)))
		return false;
	value <<= unused_bits;
	*out = argument->is_signed ? (__u64)((__s64)value >> unused_bits) : value >> unused_bits;
	return true;
}

/* The payload is a bit for each argument that could not be read, then the arguments. */
static long read_argument(__u64 index, const struct argument_reader *reader)
{
	OPAQUE(index);
	if (index >= PROBE_ARGUMENTS_MAX)
		return 1;
	if (!read_value(reader, &reader->site->arguments[index], &reader->payload[1 + index]))
		reader->payload[0] |= 1ULL << index;
	return 0;
}

static __always_inline void write_probe(void *context, struct task_struct *task, const struct probe_site *site)
{
	struct call_place call = {};
	struct reservation place;

	if (site->is_timed) {
		call = locate_call(task, site, false);
		if (!enter_function(&call))
			return;
	}
	if (!shared.epoch || !record_begin(&place, 0, task, site->event))
		return;
	struct argument_reader reader = {context, site, (__u64 *)(place.record + 1)};

	reader.payload[0] = 0;
	bpf_loop(site->argument_count, read_argument, &reader, 0);
	if (site->is_timed)
		open_call(&place, task, &call, site);
	place.record->payload_size = (1 + site->argument_count + site->has_result + site->is_timed) * sizeof(__u64);
	__u32 failures = write_strings(place.record, (__u8 *)reader.payload + payload_size_of(place.record),
				       &site->strings, reader.payload + 1, PROBE_ARGUMENTS_MAX);
	__u64 size = sizeof(*place.record) + place.record->payload_size + PADDED(place.record->strings_size);

	/* The daemon judges a timed call, when that has ended. */
	if (site->is_timed) {
		bpf_get_current_comm((__u8 *)place.record + (size & 0x3ff8), RECORD_COMM_SIZE);
		place.record->flags |= RECORD_HAS_COMM;
		size += RECORD_COMM_SIZE;
	} else if (filter_rejects(&place)) {
		return;
	}
	if (failures)
		__sync_fetch_and_add(&shared.strings_unread, failures);
	record_end_with_stack(&place, task, size);
}

/* Calls are followed during a pause too, so that none is paired with the return of a later one. */
SEC("uprobe")
int any_probe(void *context)
{
	__u32 key = bpf_get_attach_cookie(context);
	const struct probe_site *site = bpf_map_lookup_elem(&probe_sites, &key);
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 result;

	if (!site || !current_is_target(task))
		return 0;
	if (site->makes_record)
		write_probe(context, task, site);
	if (site->role) {
		read_value(&(struct argument_reader){context, site}, &site->result, &result);
		follow_call(task, site, result);
	}
	return 0;
}

/* Arguments that point to something in the task's memory, which goes into the record too. */
#pragma once

#include "capture/tracer/bpf/ring.bpf.h"

enum { FUTEX_WAITERS_MAX = 128, FUTEX_WAITER_SIZE = 24 };

/* Like a string's: the number of bytes plus one, or less on failure. */
static __always_inline long read_waiters(void *out, const void *address, __u64 count)
{
	__u64 size = (__u32)count * (__u64)FUTEX_WAITER_SIZE;

	OPAQUE(size);
	return size > FUTEX_WAITERS_MAX * FUTEX_WAITER_SIZE || bpf_probe_read_user(out, size, address) ? 0 : size + 1;
}

/* Returns the number of strings that could not be read. */
static __always_inline __u32 write_strings(struct event_record *record, __u8 *out,
					   const volatile struct string_settings *strings, const __u64 *arguments,
					   __u64 argument_count)
{
	__u32 failures = 0;

	for (int index = 0; index < STRINGS_MAX && index < strings->count; index++) {
		__u64 argument = strings->arguments[index], size = *(volatile __u16 *)&record->strings_size & 0x3fff;

		OPAQUE(argument);
		if (argument >= argument_count)
			break;
		const void *address = (const void *)arguments[argument];
		long length = !address ? 0
			      : !index && strings->are_waiters
				      ? read_waiters(out + size + 2, address, arguments[1])
				      : bpf_probe_read_user_str(out + size + 2, STRING_SIZE_MAX + 1, address);

		*(__u16 *)(out + size) = !address      ? RECORD_STRING_NULL
					 : length <= 0 ? RECORD_STRING_UNREAD
						       : length - 1;
		failures += address && length <= 0;
		record->strings_size = size + 2 + (length > 0 ? length - 1 : 0);
	}
	*(__u64 *)(out + (*(volatile __u16 *)&record->strings_size & 0x3fff)) = 0;
	return failures;
}

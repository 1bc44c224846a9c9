/* What a futex call does, whichever of the kernel's calls it is. */
#pragma once

#include "convert/model/event.h"

enum futex_command {
	FUTEX_COMMAND_WAIT,
	FUTEX_COMMAND_WAKE,
	FUTEX_COMMAND_FD,
	FUTEX_COMMAND_REQUEUE,
	FUTEX_COMMAND_CMP_REQUEUE,
	FUTEX_COMMAND_WAKE_OP,
	FUTEX_COMMAND_LOCK_PI,
	FUTEX_COMMAND_UNLOCK_PI,
	FUTEX_COMMAND_TRYLOCK_PI,
	FUTEX_COMMAND_WAIT_BITSET,
	FUTEX_COMMAND_WAKE_BITSET,
	FUTEX_COMMAND_WAIT_REQUEUE_PI,
	FUTEX_COMMAND_CMP_REQUEUE_PI,
	FUTEX_COMMAND_LOCK_PI2,
};

enum { FUTEX_COMMAND_MASK = 127, FUTEX_FLAG_PRIVATE = 128, FUTEX_FLAG_REALTIME = 256 };

struct futex_waiter {
	uint64_t value, address;
	uint32_t flags, reserved;
};

/* futex_waitv's array comes as the event's one string. */
static inline bool futex_waiter_read(const struct event *event, size_t index, struct futex_waiter *out)
{
	struct cursor in = cursor_over(event->strings);
	uint16_t size = cursor_u16(&in);

	in = cursor_at(cursor_take(&in, size < EVENT_STRING_ABSENT ? size : 0), index * sizeof(*out));
	return cursor_read(&in, out, sizeof(*out));
}

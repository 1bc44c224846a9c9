/* Follows futex calls, and gives each wait together with the call that ended it. All zeroes but the first three
 * members is a new one. */
#pragma once

#include "convert/analyze/waits/futex_calls.h"

struct lock_wait {
	uint32_t lock; /* counts from 0, over the words of all processes */
	enum lock_kind kind;
	uint32_t stack, releasing_stack, group;
	uint64_t delay_ns;
	struct span span;
};

struct lock {
	int32_t pid;
	uint64_t address;
	uint32_t variable; /* a string, or 0 */
	VECTOR(struct lock_wait) open_waits;
	/* A semaphore that those who wait for it also post is used as a lock, as Python's is. */
	uint64_t waiter_bits; /* one for each tid, modulo 64 */
	bool is_handed_on;
	/* The last wake, if it woke more than were known to wait: they entered while it ran. */
	uint32_t wake_stack;
	uint64_t wake_spare;
	int64_t wake_end_ns;
};

struct lock_waits {
	struct pool *pool;
	void (*receive)(void *context, const struct lock_wait *wait);
	void *context;
	MAP(struct lock) locks;	 /* by process and address */
	byte_vector stack_kinds; /* for each stack: its kind plus one, once that is known */
};

/* For an event that has its stack. */
void lock_waits_add(struct lock_waits *waits, const struct schema *schema, const struct event *event);
/* Gives the waits that no call was seen to end. */
void lock_waits_finish(struct lock_waits *waits);
void lock_waits_free(struct lock_waits *waits);

/* Follows futex calls, or the waits off a CPU that were in one, and lists each wait together with the call that ended
 * it. All zeroes but the pool is a new one. */
#pragma once

#include "base/timeline.h"
#include "convert/analyze/waits/futex_calls.h"
#include "convert/analyze/waits/java_sites.h"

struct lock_wait {
	uint32_t lock;	    /* counts from 0, over the words of all processes */
	uint32_t java_lock; /* plus one; it takes the place of the word in the end */
	uint32_t stack, releasing_stack, group;
	uint32_t whole_stack; /* with the kernel's frames */
	uint32_t thread;      /* the caller's own number for it */
	bool is_whole, has_timed_out, is_eagain;
	uint64_t delay_ns;
	struct window time;
};

struct lock {
	int32_t pid;
	uint64_t address;  /* 0 for a Java lock */
	uint32_t variable; /* a string, or 0 */
	uint32_t same_as;  /* an earlier lock that is this word in another process; or its own number */
	/* Bits for kinds: those that the waiters' functions show, and those that only their arguments suggest. */
	uint16_t named_kinds, guessed_kinds;
	id_vector open_waits; /* that no call has been seen to end yet */
	/* A semaphore that those who wait for it also post is used as a lock, as Python's is. */
	uint64_t waiter_bits; /* one for each tid, modulo 64 */
	bool is_handed_on;
	bool is_listed_as_shared;
	/* The last wake, if it woke more than were known to wait: they entered while it ran. */
	uint32_t wake_stack;
	uint64_t wake_spare;
	int64_t wake_end_ns;
};

struct lock_waits {
	struct pool *pool;
	VECTOR(struct lock_wait) waits;
	MAP(struct lock) locks; /* by process and address */
	/* By offset in a page, which a word has alike in all processes: the shared words that have open waits. */
	MAP(id_vector) shared;
	VECTOR(struct java_site) java_sites; /* for each stack */
	byte_vector stack_kinds;	     /* for each stack: its kind plus one, once that is known */
};

/* These are for an event that has its stack. */
void lock_waits_add_call(struct lock_waits *waits, const struct schema *schema, const struct event *event,
			 uint32_t thread);
void lock_waits_add_off_cpu(struct lock_waits *waits, const struct event *event, uint32_t thread);
/* Gives each wait the one lock that stands for its word in all processes. */
void lock_waits_finish(struct lock_waits *waits);
/* A word has one kind, for all its waits. */
enum lock_kind lock_kind_of(const struct lock *lock);
void lock_waits_free(struct lock_waits *waits);

/* What a futex call was for: to wait or to wake, on which word, and for what kind of lock. */
#pragma once

#include "convert/model/pool.h"

/* The first are contention; the others are mostly threads with nothing to do. */
enum lock_kind {
	LOCK_MUTEX,
	LOCK_RWLOCK,
	LOCK_SEMAPHORE,
	LOCK_CONDITION,
	LOCK_BARRIER,
	LOCK_JOIN,
	LOCK_OTHER,
	LOCK_SLEEP, /* a wait that has timed out, among the waits of a site */
	LOCK_KIND_COUNT
};

extern const char *const lock_kind_names[LOCK_KIND_COUNT];

struct futex_call {
	enum { FUTEX_CALL_OTHER, FUTEX_CALL_WAIT, FUTEX_CALL_WAKE } action;
	uint64_t address;
	uint64_t woken_count;
	enum lock_kind guessed_kind; /* by a wait's arguments alone */
	bool is_as_glibc_locks;	     /* they are those with which glibc waits for a mutex */
	bool is_shared;		     /* the word may be in memory that other processes map too */
};

bool futex_calls_include(const struct schema *schema);
/* For the enter of such a call. */
struct futex_call futex_call_read(const struct schema *schema, const struct event *event);
/* For a wait off a CPU, by the futex call that it was in. */
struct futex_call futex_call_of_wait(const struct event *event);
/* By the functions that made the call; LOCK_KIND_COUNT when they do not tell. */
enum lock_kind lock_kind_of_stack(const struct pool *pool, uint32_t stack);

/* What a stack says of a wait: where in the program it is, and whether the thread merely has nothing to do. */
#pragma once

#include "convert/model/pool.h"

/* Appends, for a terminal, the library's function that waits and then so many of the program's own frames, from the
 * leaf on. The innermost two have their file and line. It appends nothing for the stack 0. */
void place_append(byte_vector *out, const struct pool *pool, uint32_t stack, size_t own_count);

/* The stack up to the program's own innermost frame, without the libraries and the kernel through which that waits. */
uint32_t place_own_stack(struct pool *pool, uint32_t stack);

enum wait_manner {
	MANNER_STALLED,
	MANNER_IDLE,	/* it waits for work, or sleeps */
	MANNER_REAPING, /* it waits for a child or a thread to end */
};

enum wait_manner place_manner(const struct pool *pool, uint32_t stack);

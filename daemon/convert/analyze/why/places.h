/* What a stack says of a wait: where in the program it is, and whether the thread merely has nothing to do. */
#pragma once

#include "convert/model/pool.h"

/* Appends, for a terminal, the library's function that waits and then so many of the program's own frames, from the
 * leaf on. The innermost two have their file and line. It appends nothing for the stack 0. */
void place_append(byte_vector *out, const struct pool *pool, uint32_t stack, size_t own_count);

enum wait_manner {
	MANNER_STALLED,
	MANNER_IDLE,	/* it waits for work, or sleeps */
	MANNER_REAPING, /* it waits for a child or a thread to end */
};

enum wait_manner place_manner(const struct pool *pool, uint32_t stack);

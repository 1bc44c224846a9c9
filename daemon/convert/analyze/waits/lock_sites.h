/* Tells the locks of Java and Python apart by where the program waits for them, since no record has the object's
 * address. */
#pragma once

#include "convert/analyze/waits/futex_calls.h"

struct lock_site {
	bool is_known, is_handed_on;
	enum lock_kind kind;
	uint32_t function, line; /* the function is 0 if the stack is no wait for such a lock */
};

struct lock_site lock_site_of(const struct pool *pool, uint32_t stack);

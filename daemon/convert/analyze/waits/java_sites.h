/* Tells Java's locks apart by where the program waits for them, since no record has the address of a Java object. */
#pragma once

#include "convert/analyze/waits/futex_calls.h"

struct java_site {
	bool is_known;
	enum lock_kind kind;
	uint32_t function, line; /* the function is 0 if the stack is no wait of Java's */
};

struct java_site java_site_of(const struct pool *pool, uint32_t stack);

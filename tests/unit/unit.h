/* cmocka, after the headers that it needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define assert_succeeds(expression)                       \
	do {                                              \
		struct error *failure = (expression);     \
		if (failure)                              \
			fail_msg("%s", failure->message); \
	} while (0)

#define assert_fails(expression)                      \
	do {                                          \
		struct error *failure = (expression); \
		assert_non_null(failure);             \
		error_free(failure);                  \
	} while (0)

/* The same numbers on every run. */
static inline uint32_t next_random(uint64_t *seed, uint32_t limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)(*seed >> 33) % limit;
}

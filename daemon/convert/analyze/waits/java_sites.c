#include "convert/analyze/waits/java_sites.h"

static const enum lock_kind kinds[JAVA_WAIT_NONE] = {
	[JAVA_WAIT_SAFEPOINT] = LOCK_BARRIER,	[JAVA_WAIT_MONITOR] = LOCK_MUTEX,
	[JAVA_WAIT_LOCK] = LOCK_MUTEX,		[JAVA_WAIT_READ_WRITE_LOCK] = LOCK_RWLOCK,
	[JAVA_WAIT_SEMAPHORE] = LOCK_SEMAPHORE, [JAVA_WAIT_SLEEP] = LOCK_SLEEP,
	[JAVA_WAIT_WORK] = LOCK_CONDITION,	[JAVA_WAIT_JOIN] = LOCK_JOIN,
	[JAVA_WAIT_BARRIER] = LOCK_BARRIER,	[JAVA_WAIT_CONDITION] = LOCK_CONDITION,
	[JAVA_WAIT_OWN_LOCK] = LOCK_MUTEX,	[JAVA_WAIT_PARK] = LOCK_OTHER,
};

struct java_site java_site_of(const struct pool *pool, uint32_t stack)
{
	enum java_wait wait = pool_java_wait(pool, stack);

	if (wait == JAVA_WAIT_NONE)
		return (struct java_site){.is_known = true};
	const struct line *line = pool_own_frame(pool, stack).line;

	/* The interpreter is already at the next line while it waits for a monitor, and compiled code is not. */
	return (struct java_site){.is_known = true,
				  .kind = kinds[wait],
				  .function = line->function,
				  .line = wait == JAVA_WAIT_MONITOR ? 0 : line->number};
}

#include "convert/analyze/waits/lock_sites.h"

#include "convert/model/own_frames.h"

static const enum lock_kind java_kinds[JAVA_WAIT_NONE] = {
	[JAVA_WAIT_SAFEPOINT] = LOCK_BARRIER,	[JAVA_WAIT_MONITOR] = LOCK_MUTEX,
	[JAVA_WAIT_LOCK] = LOCK_MUTEX,		[JAVA_WAIT_READ_WRITE_LOCK] = LOCK_RWLOCK,
	[JAVA_WAIT_SEMAPHORE] = LOCK_SEMAPHORE, [JAVA_WAIT_SLEEP] = LOCK_SLEEP,
	[JAVA_WAIT_WORK] = LOCK_CONDITION,	[JAVA_WAIT_JOIN] = LOCK_JOIN,
	[JAVA_WAIT_BARRIER] = LOCK_BARRIER,	[JAVA_WAIT_CONDITION] = LOCK_CONDITION,
	[JAVA_WAIT_OWN_LOCK] = LOCK_MUTEX,	[JAVA_WAIT_PARK] = LOCK_OTHER,
};

static const enum lock_kind python_kinds[] = {
	[PYTHON_WAIT_LOCK] = LOCK_SEMAPHORE, [PYTHON_WAIT_CONDITION] = LOCK_CONDITION, [PYTHON_WAIT_JOIN] = LOCK_JOIN};

struct lock_site lock_site_of(const struct pool *pool, uint32_t stack)
{
	enum java_wait java = pool_java_wait(pool, stack);
	/* A mutex below Python code is the C library's own, such as malloc's. */
	enum python_wait python =
		lock_kind_of_stack(pool, stack) == LOCK_MUTEX ? PYTHON_WAIT_NONE : pool_python_wait(pool, stack);

	if (java == JAVA_WAIT_NONE && python == PYTHON_WAIT_NONE)
		return (struct lock_site){.is_known = true};
	const struct line *line = pool_own_frame(pool, stack).line;

	/* Java's interpreter is already at the next line while it waits for a monitor, and compiled code is not. */
	return (struct lock_site){.is_known = true,
				  .is_handed_on = !python,
				  .kind = python ? python_kinds[python] : java_kinds[java],
				  .function = line->function,
				  .line = java == JAVA_WAIT_MONITOR ? 0 : line->number};
}

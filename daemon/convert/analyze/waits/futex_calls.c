#include "convert/analyze/waits/futex_calls.h"

#include "convert/model/futex.h"

#include <fnmatch.h>

/* The library that waits is never further from the call than this. */
enum { LIBRARY_FRAMES_MAX = 12 };

const char *const lock_kind_names[] = {"mutex",	  "rwlock", "semaphore", "condition",
				       "barrier", "join",   "other",	 "sleep"};

/* glibc's, musl's, Rust's, libstdc++'s and Go's. The innermost that fits decides: a condition's wait ends by locking a
 * mutex. */
static const struct {
	const char *pattern;
	enum lock_kind kind;
} waiting_functions[] = {
	{"*(_)@(lll_lock_wait*|lll_clocklock*|pthread_mutex_*lock*|runtime.lock2)", LOCK_MUTEX},
	{"*(_)pthread_rwlock_*", LOCK_RWLOCK},
	{"*(_)?(new_)sem_*wait*", LOCK_SEMAPHORE},
	{"*(_)pthread_cond_*wait*", LOCK_CONDITION},
	{"*(_)pthread_barrier_wait*", LOCK_BARRIER},
	{"*(_)pthread_*join*", LOCK_JOIN},
	{"*std::*::Mutex*::lock_contended", LOCK_MUTEX},
	{"*std::*::RwLock*_contended", LOCK_RWLOCK},
	{"*std::*::Condvar*::wait*", LOCK_CONDITION},
	{"@(runtime.note*|*std::thread::park*|std::__atomic_futex*|gomp_*barrier*)", LOCK_OTHER},
};

bool futex_calls_include(const struct schema *schema)
{
	return schema->role == ROLE_CALL_ENTER &&
	       STRING_IS_ONE_OF(schema->call, "futex", "futex_time32", "futex_waitv", "futex_wait", "futex_wake");
}

/* Mutexes in glibc and Rust wait while the word is 2. Of the others, only a join waits on a word that is not private.
 */
static enum lock_kind guess_kind(uint32_t operation, uint64_t value)
{
	bool has_bitset = (operation & FUTEX_COMMAND_MASK) == FUTEX_COMMAND_WAIT_BITSET;

	if (value == 2)
		return LOCK_MUTEX;
	return has_bitset && value && !(operation & FUTEX_FLAG_PRIVATE) ? LOCK_JOIN : LOCK_OTHER;
}

static void read_operation(struct futex_call *call, const struct event *event, uint32_t operation, uint64_t value)
{
	call->is_shared = !(operation & FUTEX_FLAG_PRIVATE);
	call->is_as_glibc_locks = (operation & FUTEX_COMMAND_MASK) == FUTEX_COMMAND_WAIT && value == 2;
	switch (operation & FUTEX_COMMAND_MASK) {
	case FUTEX_COMMAND_WAIT:
	case FUTEX_COMMAND_WAIT_BITSET:
	case FUTEX_COMMAND_WAIT_REQUEUE_PI:
		call->action = FUTEX_CALL_WAIT;
		call->guessed_kind = guess_kind(operation, value);
		break;
	case FUTEX_COMMAND_LOCK_PI:
	case FUTEX_COMMAND_LOCK_PI2:
		call->action = FUTEX_CALL_WAIT;
		call->guessed_kind = LOCK_MUTEX;
		break;
	case FUTEX_COMMAND_UNLOCK_PI:
		call->action = FUTEX_CALL_WAKE;
		call->woken_count = event->span.has_result && !event->span.result;
		break;
	case FUTEX_COMMAND_TRYLOCK_PI:
		break;
	default:
		call->action = FUTEX_CALL_WAKE;
	}
}

static uint64_t argument(const struct schema *schema, const struct event *event, uint32_t index)
{
	return index < schema->fields.count ? schema_read(schema, event, index).number : 0;
}

struct futex_call futex_call_read(const struct schema *schema, const struct event *event)
{
	uint64_t result = event->span.has_result && event->span.result > 0 ? event->span.result : 0;
	struct futex_call call = {FUTEX_CALL_OTHER, argument(schema, event, 0), result};
	struct futex_waiter waiter;

	if (!strcmp(schema->call, "futex_wake")) {
		read_operation(&call, event, FUTEX_COMMAND_WAKE | (argument(schema, event, 3) & FUTEX_FLAG_PRIVATE), 0);
	} else if (!strcmp(schema->call, "futex_wait")) {
		read_operation(&call, event, FUTEX_COMMAND_WAIT | (argument(schema, event, 3) & FUTEX_FLAG_PRIVATE),
			       argument(schema, event, 1));
	} else if (strcmp(schema->call, "futex_waitv") != 0) {
		read_operation(&call, event, argument(schema, event, 1), argument(schema, event, 2));
	} else if (futex_waiter_read(event, result, &waiter)) {
		/* Its result says which of the words ended the wait. */
		call.address = waiter.address;
		read_operation(&call, event, FUTEX_COMMAND_WAIT | (waiter.flags & FUTEX_FLAG_PRIVATE), waiter.value);
	}
	return call;
}

struct futex_call futex_call_of_wait(const struct event *event)
{
	struct futex_call call = {FUTEX_CALL_OTHER, event->wait ? event->wait->futex_address : 0};

	if (call.address)
		read_operation(&call, event, event->wait->futex_operation, event->wait->futex_value);
	return call.action == FUTEX_CALL_WAIT ? call : (struct futex_call){FUTEX_CALL_OTHER};
}

enum lock_kind lock_kind_of_stack(const struct pool *pool, uint32_t stack)
{
	AUTO_VECTOR id_vector functions = {0};

	frames_list_functions(&pool->frames, stack, &functions);
	for (size_t depth = 0; depth < functions.count && depth < LIBRARY_FRAMES_MAX; depth++)
		for (size_t index = 0; index < ARRAY_LENGTH(waiting_functions); index++)
			if (!fnmatch(waiting_functions[index].pattern,
				     (const char *)pool_function_name(pool, functions.items[depth]).data, FNM_EXTMATCH))
				return waiting_functions[index].kind;
	return LOCK_KIND_COUNT;
}

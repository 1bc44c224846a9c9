#include "convert/analyze/waits/lock_waits.h"

#include "convert/model/python_frames.h"

enum { PAGE_SIZE_MIN = 4096 };

static int64_t end_of(const struct span *span)
{
	return (int64_t)(span->start_ns + span->duration_ns);
}

static uint64_t bit_of_thread(int32_t tid)
{
	return 1ULL << (uint32_t)tid % 64;
}

/* Invalidates pointers to locks. */
static uint32_t find_word(struct lock_waits *waits, uint32_t process_serial, int32_t pid, uint64_t address)
{
	uint64_t key[] = {process_serial, address};
	uint32_t id = intern(&waits->locks.keys, key, sizeof(key));

	if (id == waits->locks.count)
		vector_push(&waits->locks, {.pid = pid, .address = address, .same_as = id});
	return id;
}

static uint32_t find_lock(struct lock_waits *waits, const struct event *event, uint64_t address)
{
	size_t count = waits->locks.count;
	uint32_t id = find_word(waits, pool_task(waits->pool, event->task)->process_serial, event->pid, address);

	if (id == count || (event->wait && !waits->locks.items[id].variable))
		waits->locks.items[id].variable = event_name_pointer(event, address);
	return id;
}

static uint32_t first_of_same(struct lock_waits *waits, uint32_t id)
{
	struct lock *locks = waits->locks.items;

	while (locks[id].same_as != id)
		id = locks[id].same_as = locks[locks[id].same_as].same_as;
	return id;
}

static void join_words(struct lock_waits *waits, uint32_t one, uint32_t other)
{
	one = first_of_same(waits, one);
	other = first_of_same(waits, other);
	waits->locks.items[MAX(one, other)].same_as = MIN(one, other);
}

static void close_wait(struct lock_waits *waits, struct lock *lock, size_t index, uint32_t releasing_stack)
{
	waits->waits.items[lock->open_waits.items[index]].releasing_stack = releasing_stack;
	lock->open_waits.items[index] = lock->open_waits.items[--lock->open_waits.count];
}

static int64_t end_of_open_wait(const struct lock_waits *waits, const struct lock *lock, size_t index)
{
	return waits->waits.items[lock->open_waits.items[index]].time.end_ns;
}

static void close_waits_before(struct lock_waits *waits, struct lock *lock, int64_t time_ns)
{
	for (size_t index = lock->open_waits.count; index-- > 0;)
		if (end_of_open_wait(waits, lock, index) < time_ns)
			close_wait(waits, lock, index, 0);
}

static size_t first_to_return(const struct lock_waits *waits, const struct lock *lock)
{
	size_t first = 0;

	for (size_t index = 1; index < lock->open_waits.count; index++)
		if (end_of_open_wait(waits, lock, index) < end_of_open_wait(waits, lock, first))
			first = index;
	return first;
}

/* Finds whose waiter a wake of a shared word has woken, among all processes. Another process may have the word at any
 * address with the same offset in its page. So one with another address is taken only if nobody else is waiting. */
static struct lock *find_shared_waiter(struct lock_waits *waits, uint32_t id, int64_t time_ns)
{
	struct lock *own = &waits->locks.items[id], *alike = NULL, *other = NULL;
	uint64_t offset = own->address % PAGE_SIZE_MIN;
	id_vector *listed = map_slot(&waits->shared, offset);
	size_t other_count = 0;

	for (size_t index = listed->count; index-- > 0;) {
		struct lock *lock = &waits->locks.items[listed->items[index]];

		close_waits_before(waits, lock, time_ns);
		if (!lock->open_waits.count) {
			lock->is_listed_as_shared = false;
			listed->items[index] = listed->items[--listed->count];
		} else if (lock->address != own->address &&
			   first_of_same(waits, listed->items[index]) != first_of_same(waits, id)) {
			other_count += lock->pid != own->pid;
			other = lock->pid != own->pid ? lock : other;
		} else if (!alike || end_of_open_wait(waits, lock, first_to_return(waits, lock)) <
					     end_of_open_wait(waits, alike, first_to_return(waits, alike))) {
			alike = lock;
		}
	}
	return alike ?: other_count == 1 ? other : NULL;
}

/* Of those that wait, it woke the ones that return first. One that unlocks with nobody waiting woke none. */
static void add_wake(struct lock_waits *waits, uint32_t id, const struct event *event, struct futex_call call)
{
	struct lock *own = &waits->locks.items[id];

	for (; call.woken_count; call.woken_count--) {
		struct lock *lock = call.is_shared ? find_shared_waiter(waits, id, event->time_ns) : own;

		if (!lock || !lock->open_waits.count)
			break;
		join_words(waits, id, lock - waits->locks.items);
		close_wait(waits, lock, first_to_return(waits, lock), event->stack);
	}
	if (call.woken_count) {
		own->wake_stack = event->stack;
		own->wake_spare = call.woken_count;
		own->wake_end_ns = end_of(&event->span);
	}
}

/* In glibc without its debug symbols, only sem_wait and pthread_join leave no name on the stack. */
static bool is_inside_unnamed_c_library(const struct pool *pool, uint32_t stack)
{
	for (int depth = 0; depth < 2; depth++, stack = frames_stack(&pool->frames, stack)->parent) {
		uint32_t location = frames_stack(&pool->frames, stack)->location;

		if (frames_location(&pool->frames, location)->is_named || !pool_is_in_c_library(pool, location))
			return false;
	}
	return true;
}

static void note_kind(struct lock_waits *waits, struct lock *lock, uint32_t stack, struct futex_call call)
{
	uint8_t *known = vector_slot(&waits->stack_kinds, stack);

	if (!*known)
		*known = lock_kind_of_stack(waits->pool, stack) + 1;
	enum lock_kind named = *known - 1;

	/* A condition's wait ends by locking a mutex, in functions that only debug symbols name. */
	if (named == LOCK_CONDITION && call.is_as_glibc_locks)
		named = LOCK_MUTEX;
	if (named != LOCK_KIND_COUNT)
		lock->named_kinds |= 1 << named;
	else if (call.guessed_kind == LOCK_OTHER && is_inside_unnamed_c_library(waits->pool, stack))
		lock->guessed_kinds |= 1 << LOCK_SEMAPHORE;
	else
		lock->guessed_kinds |= 1 << call.guessed_kind;
}

/* A mutex is guessed from a value that any other word may have too, but then not every time. */
enum lock_kind lock_kind_of(const struct lock *lock)
{
	unsigned kinds = lock->named_kinds ?: lock->guessed_kinds & ~(1U << LOCK_MUTEX) ?: lock->guessed_kinds;

	return kinds ? (enum lock_kind)__builtin_ctz(kinds) : LOCK_OTHER;
}

/* A Java or Python thread waits on a word of its own, whatever the lock, and the GIL has several. The word pairs the
 * wait with its wake, and the place in the program stands for the lock. Gives the lock plus one, or 0. Invalidates
 * pointers to locks. */
static uint32_t find_site_lock(struct lock_waits *waits, const struct event *event, uint32_t word, uint32_t stack)
{
	struct lock_site *known = vector_slot(&waits->sites, stack);
	bool is_gil = python_lock_is_gil(pool_string(waits->pool, waits->locks.items[word].variable));

	if (!known->is_known)
		*known = lock_site_of(waits->pool, stack);
	struct lock_site site = is_gil ? (struct lock_site){.kind = LOCK_MUTEX} : *known;

	if (!site.function && !is_gil)
		return 0;
	uint32_t key[] = {pool_task(waits->pool, event->task)->process_serial, site.kind, site.function, site.line,
			  0 /* so that it is longer than a word's */};
	uint32_t id = intern(&waits->locks.keys, key, sizeof(key));

	if (id == waits->locks.count)
		vector_push(&waits->locks, {.pid = event->pid,
					    .variable = is_gil ? pool_add_string(waits->pool, PYTHON_GIL_NAME) : 0,
					    .same_as = id,
					    .named_kinds = 1 << site.kind,
					    .is_handed_on = site.is_handed_on});
	waits->locks.items[id].waiter_bits |= bit_of_thread(event->tid);
	return id + 1;
}

static struct lock_wait *add_wait(struct lock_waits *waits, uint32_t id, const struct event *event,
				  struct futex_call call, uint32_t thread)
{
	uint32_t stack = pool_user_stack(waits->pool, event->stack);
	uint32_t site_lock = find_site_lock(waits, event, id, stack);

	waits->locks.items[id].waiter_bits |= bit_of_thread(event->tid);
	note_kind(waits, &waits->locks.items[id], stack, call);
	vector_push(&waits->waits, {.lock = id,
				    .site_lock = site_lock,
				    .stack = stack,
				    .whole_stack = event->stack,
				    .group = event->group,
				    .thread = thread,
				    .is_whole = event->span.state == SPAN_WHOLE,
				    .has_timed_out = event->span.has_result && event->span.result == -ETIMEDOUT,
				    .is_eagain = event->span.has_result && event->span.result == -EAGAIN,
				    .delay_ns = event->weight,
				    .time = {event->span.start_ns, end_of(&event->span)}});
	return &waits->waits.items[waits->waits.count - 1];
}

static void await_wake(struct lock_waits *waits, struct lock_wait *wait, bool is_shared)
{
	struct lock *lock = &waits->locks.items[wait->lock];
	uint64_t offset = lock->address % PAGE_SIZE_MIN;

	if (lock->wake_spare && wait->time.start_ns <= lock->wake_end_ns) {
		lock->wake_spare--;
		wait->releasing_stack = lock->wake_stack;
		return;
	}
	vector_push(&lock->open_waits, wait - waits->waits.items);
	if (is_shared && !lock->is_listed_as_shared) {
		id_vector *listed = map_slot(&waits->shared, offset);

		vector_push(listed, wait->lock);
		lock->is_listed_as_shared = true;
	}
}

static void note_releaser(struct lock *lock, int32_t tid)
{
	lock->is_handed_on |= !!(lock->waiter_bits & bit_of_thread(tid));
	lock->releaser_bits |= bit_of_thread(tid);
}

void lock_waits_add_call(struct lock_waits *waits, const struct schema *schema, const struct event *event,
			 uint32_t thread)
{
	struct futex_call call = futex_call_read(schema, event);

	if (call.action == FUTEX_CALL_OTHER || (call.action == FUTEX_CALL_WAKE && !call.woken_count))
		return;
	uint32_t id = find_lock(waits, event, call.address);

	close_waits_before(waits, &waits->locks.items[id], event->time_ns);
	if (call.action == FUTEX_CALL_WAKE) {
		note_releaser(&waits->locks.items[id], event->tid);
		add_wake(waits, id, event, call);
		return;
	}
	struct lock_wait *wait = add_wait(waits, id, event, call, thread);

	if (event->span.has_result && event->span.result >= 0)
		await_wake(waits, wait, call.is_shared);
}

/* The words of a process that is known only as a waker get this in place of its serial. */
static uint32_t stand_in_serial(int32_t pid)
{
	return ~(uint32_t)pid;
}

void lock_waits_add_off_cpu(struct lock_waits *waits, const struct event *event, uint32_t thread)
{
	struct futex_call call = futex_call_of_wait(event);

	if (call.action != FUTEX_CALL_WAIT)
		return;
	const struct wait_facts *facts = event->wait;
	uint32_t id = find_lock(waits, event, call.address);
	struct lock_wait *wait = add_wait(waits, id, event, call, thread);

	wait->has_timed_out = facts->wake == WAKE_TIMER;
	wait->releasing_stack = facts->waker_stack;
	if (facts->wake == WAKE_TASK)
		note_releaser(&waits->locks.items[id], facts->waker_tid);
	if (!call.is_shared || !facts->waker_futex_address || facts->waker_pid == event->pid ||
	    (facts->waker_futex_address - call.address) % PAGE_SIZE_MIN)
		return;
	join_words(waits, id, find_word(waits, stand_in_serial(event->pid), event->pid, call.address));
	join_words(waits, id,
		   find_word(waits, stand_in_serial(facts->waker_pid), facts->waker_pid, facts->waker_futex_address));
}

void lock_waits_finish(struct lock_waits *waits)
{
	for (uint32_t id = 0; id < waits->locks.count; id++) {
		const struct lock *lock = &waits->locks.items[id];
		struct lock *first = &waits->locks.items[first_of_same(waits, id)];

		first->named_kinds |= lock->named_kinds;
		first->guessed_kinds |= lock->guessed_kinds;
		first->is_handed_on |= lock->is_handed_on;
		first->variable = first->variable ?: lock->variable;
	}
	vector_for_each(wait, &waits->waits) {
		uint64_t releaser_bits = waits->locks.items[wait->lock].releaser_bits;

		wait->lock = wait->site_lock ? wait->site_lock - 1 : first_of_same(waits, wait->lock);
		struct lock *lock = &waits->locks.items[wait->lock];

		lock->is_handed_on |= wait->site_lock && lock->waiter_bits & releaser_bits;
		/* The waiter of a monitor or the GIL wakes now and then to try again, which is no sleep. */
		wait->has_timed_out &= !wait->site_lock || lock_kind_of(lock) > LOCK_RWLOCK;
	}
}

void lock_waits_free(struct lock_waits *waits)
{
	vector_for_each(lock, &waits->locks)
		vector_free(&lock->open_waits);
	vector_for_each(listed, &waits->shared)
		vector_free(listed);
	map_free(&waits->locks);
	map_free(&waits->shared);
	vector_free(&waits->waits);
	vector_free(&waits->sites);
	vector_free(&waits->stack_kinds);
}

#include "convert/analyze/waits/lock_waits.h"

static int64_t end_of(const struct span *span)
{
	return (int64_t)(span->start_ns + span->duration_ns);
}

static void close_wait(struct lock_waits *waits, struct lock *lock, size_t index, uint32_t releasing_stack)
{
	struct lock_wait *wait = &lock->open_waits.items[index];

	wait->releasing_stack = releasing_stack;
	waits->receive(waits->context, wait);
	*wait = lock->open_waits.items[--lock->open_waits.count];
}

static void close_waits_before(struct lock_waits *waits, struct lock *lock, int64_t time_ns)
{
	for (size_t index = lock->open_waits.count; index-- > 0;)
		if (end_of(&lock->open_waits.items[index].span) < time_ns)
			close_wait(waits, lock, index, 0);
}

/* Of those that wait, it woke the ones that return first. One that unlocks with nobody waiting woke none. */
static void add_wake(struct lock_waits *waits, struct lock *lock, const struct event *event, uint64_t count)
{
	for (; count && lock->open_waits.count; count--) {
		size_t first = 0;

		for (size_t index = 1; index < lock->open_waits.count; index++)
			if (end_of(&lock->open_waits.items[index].span) < end_of(&lock->open_waits.items[first].span))
				first = index;
		close_wait(waits, lock, first, event->stack);
	}
	if (count) {
		lock->wake_stack = event->stack;
		lock->wake_spare = count;
		lock->wake_end_ns = end_of(&event->span);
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

static enum lock_kind kind_of(struct lock_waits *waits, uint32_t stack, enum lock_kind guess)
{
	uint8_t *known = vector_slot(&waits->stack_kinds, stack);

	if (!*known)
		*known = lock_kind_of_stack(waits->pool, stack) + 1;
	if (*known - 1 != LOCK_KIND_COUNT)
		return *known - 1;
	return guess == LOCK_OTHER && is_inside_unnamed_c_library(waits->pool, stack) ? LOCK_SEMAPHORE : guess;
}

static void add_wait(struct lock_waits *waits, struct lock *lock, const struct event *event, enum lock_kind guess)
{
	struct lock_wait wait = {lock - waits->locks.items,
				 kind_of(waits, event->stack, guess),
				 event->stack,
				 0,
				 event->group,
				 event->weight,
				 event->span};
	bool was_woken = event->span.has_result && event->span.result >= 0;

	if (was_woken && lock->wake_spare && event->time_ns <= lock->wake_end_ns) {
		lock->wake_spare--;
		wait.releasing_stack = lock->wake_stack;
	} else if (was_woken) {
		vector_push(&lock->open_waits, wait);
		return;
	}
	waits->receive(waits->context, &wait);
}

void lock_waits_add(struct lock_waits *waits, const struct schema *schema, const struct event *event)
{
	struct futex_call call =
		futex_calls_include(schema) ? futex_call_read(schema, event) : (struct futex_call){FUTEX_CALL_OTHER};

	if (call.action == FUTEX_CALL_OTHER || (call.action == FUTEX_CALL_WAKE && !call.woken_count))
		return;
	uint64_t key[] = {pool_task(waits->pool, event->task)->process_serial, call.address};
	uint32_t id = intern(&waits->locks.keys, key, sizeof(key));

	if (id == waits->locks.count)
		vector_push(&waits->locks, {event->pid, call.address, event_name_pointer(event, call.address)});
	struct lock *lock = &waits->locks.items[id];

	uint64_t thread_bit = 1ULL << (uint32_t)event->tid % 64;

	lock->is_handed_on |= call.action == FUTEX_CALL_WAKE && lock->waiter_bits & thread_bit;
	lock->waiter_bits |= call.action == FUTEX_CALL_WAIT ? thread_bit : 0;
	close_waits_before(waits, lock, event->time_ns);
	if (call.action == FUTEX_CALL_WAKE)
		add_wake(waits, lock, event, call.woken_count);
	else
		add_wait(waits, lock, event, call.guessed_kind);
}

void lock_waits_finish(struct lock_waits *waits)
{
	vector_for_each(lock, &waits->locks)
		close_waits_before(waits, lock, INT64_MAX);
}

void lock_waits_free(struct lock_waits *waits)
{
	vector_for_each(lock, &waits->locks)
		vector_free(&lock->open_waits);
	map_free(&waits->locks);
	vector_free(&waits->stack_kinds);
}

#include "convert/analyze/why/real_waits.h"

#include "base/clock.h"
#include "convert/analyze/why/places.h"

/* A thread that has run for longer than this between two waits has done more than try again. */
#define RETRY_RUN_MAX_NS (10 * NS_PER_MS)

struct finder {
	struct timelines *timelines;
	byte_vector manners; /* for each stack, plus one */
};

static enum wait_manner manner_of(struct finder *finder, const struct step *step)
{
	uint8_t *manner = vector_slot(&finder->manners, step->stack);

	if (!*manner)
		*manner = place_manner(finder->timelines->stream->pool, step->stack) + 1;
	return step->is_uninterruptible || step->futex_address == GIL_ADDRESS ? MANNER_STALLED : *manner - 1;
}

static bool is_ended_by_child(const struct timelines *timelines, uint32_t parent, const struct step *step)
{
	const struct thread_timeline *threads = timelines->threads.items;

	return step->wake == WAKE_TASK && threads[step->waker].creator == parent &&
	       threads[step->waker].pid != threads[parent].pid;
}

/* A server hears of its children's exits in the call in which it waits for work. A build tool has no other work. */
static bool is_server(struct finder *finder, uint32_t thread)
{
	vector_for_each(step, &finder->timelines->threads.items[thread].steps)
		if (step->wake != WAKE_NONE && step->wake != WAKE_TIMER && manner_of(finder, step) == MANNER_IDLE &&
		    !is_ended_by_child(finder->timelines, thread, step))
			return true;
	return false;
}

static bool are_at_same_place(const struct finder *finder, const struct step *first, const struct step *second)
{
	const struct pool *pool = finder->timelines->stream->pool;
	uint32_t place = pool_user_stack(pool, first->stack);

	return first->futex_address == second->futex_address &&
	       (first->futex_address == GIL_ADDRESS || (place && place == pool_user_stack(pool, second->stack)));
}

/* Waits at one place are for whichever child ends first, and so are all of make's. A shell's wait for a command is not,
 * though a job in the background may outlast it. */
static bool are_for_any_child(const struct finder *finder, const struct step *first, const struct step *second)
{
	const struct pool *pool = finder->timelines->stream->pool;

	return are_at_same_place(finder, first, second) ||
	       STRING_IS_ONE_OF(pool_string(pool, pool_task(pool, first->task)->thread_name), "make", "gmake");
}

/* A parent such as make wakes at the exit of each child, but only the last that it waits for holds it up. So from the
 * end backward, its waits for children go to the child that it was later still waiting for. That is the critical path.
 */
static void find_idle_and_critical(struct finder *finder, uint32_t parent)
{
	const struct thread_timeline *threads = finder->timelines->threads.items;
	bool serves = is_server(finder, parent);
	const struct step *critical = NULL; /* the wait that the critical child has ended */

	for (size_t index = threads[parent].steps.count; index-- > 0;) {
		struct step *step = &threads[parent].steps.items[index];
		enum wait_manner manner = manner_of(finder, step);
		bool never_ends = step->is_clipped && !step->wake && !step->is_uninterruptible;
		bool is_for_exit = is_ended_by_child(finder->timelines, parent, step) &&
				   threads[step->waker].exit_ns <= step->woken_ns;

		/* Whether a parent serves can be told only from the time in which it has started the child. */
		if (is_for_exit && manner == MANNER_IDLE)
			is_for_exit =
				!serves && threads[step->waker].born_ns >= threads[parent].steps.items->run_start_ns;
		step->is_idle = !is_for_exit &&
				(manner == MANNER_IDLE || (never_ends && (manner == MANNER_REAPING || !step->stack)));
		if (!is_for_exit)
			continue;
		const struct thread_timeline *child = critical ? &threads[critical->waker] : NULL;

		if (child && child->born_ns <= step->start_ns && child->roused_ns <= step->start_ns &&
		    are_for_any_child(finder, step, critical))
			step->real_waker = critical->waker;
		else
			critical = step;
	}
}

/* A wait for a lock may time out only to be taken up again at once, as PostgreSQL's does to look for a deadlock. It was
 * then for the thread that ends the last attempt. */
static void find_retries(struct finder *finder, const struct thread_timeline *thread)
{
	const struct step *later = NULL;
	int64_t run_ns = 0;

	for (size_t index = thread->steps.count; index-- > 0;) {
		struct step *step = &thread->steps.items[index];

		if (later && step->wake == WAKE_TIMER && are_at_same_place(finder, step, later) &&
		    run_ns <= RETRY_RUN_MAX_NS && manner_of(finder, step) == MANNER_STALLED)
			step->real_waker = later->wake == WAKE_TASK ? later->waker : later->real_waker;
		if (step->wake != WAKE_NONE) {
			later = step;
			run_ns = 0;
		}
		run_ns += step->start_ns - (index ? step[-1].end_ns : step->start_ns);
	}
}

void real_waits_find(struct timelines *timelines)
{
	struct finder finder = {timelines};

	for (uint32_t thread = 1; thread < timelines->threads.count; thread++) {
		find_idle_and_critical(&finder, thread);
		find_retries(&finder, &timelines->threads.items[thread]);
	}
	vector_free(&finder.manners);
}

#include "convert/analyze/why/explanation.h"

#include "convert/analyze/why/real_waits.h"

enum {
	HOPS_MAX = 64,
	DEPTH_MAX = 1000, /* with the fellow waiters, which are no hops */
	/* Each waiter goes over its waker's steps, so a pool of them would take time without end. After so many rounds
	 * over all steps, and a few steps more, a long wait is explained by some of the steps in it. */
	IDLE_ROUNDS = 1,
	STALL_ROUNDS = 4,
	FREE_STEPS = 100000,
	IDLE_PICKS = 32,
	STALL_PICKS = 256,
};

/* Amounts within a share count in its samples' own units. The share 0 is of nanoseconds. */
struct share_key {
	uint32_t outer;
	uint32_t tag, chain, task;
	uint32_t is_of_waits;
};

struct share {
	struct share_key key;
	double size;	/* in the outer share's units */
	double sampled; /* in its own */
	double scale;	/* from those to nanoseconds */
	uint32_t wake_stack;
};

struct amount_key {
	uint32_t share;
	struct why_key row;
};

/* How a thread's time has been come to. */
struct path {
	struct window time; /* that all the chain's waits have in common */
	/* A sampled wait is followed at its tick alone, with this weight. Otherwise it is 0. */
	uint64_t weight_ns;
	int64_t tick_ns;
	double factor; /* for a part of the time that stands for more; 0 is 1 */
	uint32_t share, tag, is_idle;
	uint32_t chain, hop_count, depth;
	const struct step *wait; /* the chain's last, or NULL */
};

const char *cause_name(enum cause cause)
{
	static const char *const names[] = {"running", "runnable", "timer", "disk", "network", "interrupt", "outside"};

	return cause < ARRAY_LENGTH(names) ? names[cause] : "unknown";
}

const char *cause_reason(enum cause cause)
{
	static const char *const reasons[CAUSE_COUNT] = {
		[CAUSE_NOT_CAPTURED] = "this time was lost or not captured",
		[CAUSE_NOT_SAMPLED] = "waits that the capture left out",
		[CAUSE_NO_WAKE] = "its waker is not known",
		[CAUSE_STILL_WAITING] = "it was still waiting at the end",
		[CAUSE_TOO_DEEP] = "the chain is too long, or is a cycle",
	};

	return reasons[cause];
}

void explanation_init(struct explanation *explanation, struct timelines *timelines)
{
	struct share_key none = {.outer = UINT32_MAX};

	*explanation = (struct explanation){.timelines = timelines};
	intern(&explanation->hops, &(struct hop){.before = UINT32_MAX}, sizeof(struct hop));
	map_slot(&explanation->shares, none)->scale = 1;
	if (timelines)
		real_waits_find(timelines);
}

static uint32_t add_hop(struct explanation *explanation, struct hop hop)
{
	return intern(&explanation->hops, &hop, sizeof(hop));
}

static struct path narrowed(const struct path *path, int64_t start_ns, int64_t end_ns)
{
	struct path result = *path;

	result.time = (struct window){MAX(path->time.start_ns, start_ns), MIN(path->time.end_ns, end_ns)};
	return result;
}

/* How much of the path's time lies between two moments. */
static double size_between(const struct path *path, int64_t start_ns, int64_t end_ns)
{
	double factor = path->factor ?: 1;

	if (path->weight_ns)
		return path->tick_ns >= start_ns && path->tick_ns < end_ns ? (double)path->weight_ns * factor : 0;
	start_ns = MAX(start_ns, path->time.start_ns);
	end_ns = MIN(end_ns, path->time.end_ns);
	return end_ns > start_ns ? (double)(end_ns - start_ns) * factor : 0;
}

static void add_amount(struct explanation *explanation, const struct path *path, uint32_t chain, enum cause cause,
		       double size)
{
	struct amount_key key = {path->share, {path->tag, path->is_idle, chain, cause}};

	if (size > 0)
		*map_slot(&explanation->amounts, key) += size;
}

static void add_gap(struct explanation *explanation, const struct path *path, uint32_t task, int64_t start_ns,
		    int64_t end_ns)
{
	double size = size_between(path, start_ns, end_ns);

	if (size > 0)
		add_amount(explanation, path, add_hop(explanation, (struct hop){path->chain, task}), CAUSE_NOT_CAPTURED,
			   size);
}

/* Gives the share's id. Invalidates pointers to shares. */
static uint32_t add_to_share(struct explanation *explanation, const struct path *path, uint32_t task, bool is_of_waits,
			     double size)
{
	struct share_key key = {path->share, path->tag * 2 + path->is_idle, path->chain, task, is_of_waits};
	struct share *share = map_slot(&explanation->shares, key);

	share->key = key;
	share->size += size;
	if (path->wait && path->wait->waker_stack && !path->wait->real_waker)
		share->wake_stack = path->wait->waker_stack;
	return share - explanation->shares.items;
}

static void explain_run(struct explanation *explanation, const struct path *path, const struct thread_timeline *thread,
			const struct step *step)
{
	double size = size_between(path, step->run_start_ns, step->start_ns);

	if (size <= 0)
		return;
	/* At a tick, every wait has a record unless a filter has dropped it. */
	double omitted = path->weight_ns && !explanation->timelines->lacks_some_waits
				 ? 0
				 : size * (double)step->omitted_ns / (double)(step->start_ns - step->run_start_ns);
	struct path inner = narrowed(path, step->run_start_ns, step->start_ns);

	if (omitted > 0)
		add_to_share(explanation, path, step->task, true, omitted);
	inner.share = add_to_share(explanation, path, step->task, false, size - omitted);
	for (size_t index = vector_count_up_to(&thread->samples, time_ns, inner.time.start_ns);
	     index < thread->samples.count && thread->samples.items[index].time_ns <= inner.time.end_ns; index++) {
		struct hop hop = {path->chain, step->task, thread->samples.items[index].stack};

		explanation->shares.items[inner.share].sampled++;
		add_amount(explanation, &inner, add_hop(explanation, hop), CAUSE_RUNNING, 1);
	}
}

static void explain_thread(struct explanation *explanation, const struct path *path, uint32_t number);

/* Such a thread has only handed the lock on, and what counts is who held it. */
static bool waits_for_same_lock(const struct explanation *explanation, const struct step *first,
				const struct step *second)
{
	const struct pool *pool = explanation->timelines->stream->pool;

	return first && first->futex_address && first->futex_address == second->futex_address &&
	       (first->is_futex_shared || pool_task(pool, first->task)->pid == pool_task(pool, second->task)->pid);
}

enum cause cause_of_wake(const struct step *step)
{
	static const enum cause causes[WAKE_KINDS] = {
		[WAKE_UNKNOWN] = CAUSE_NO_WAKE, [WAKE_TASK] = CAUSE_NO_WAKE,	    [WAKE_OUTSIDE] = CAUSE_OUTSIDE,
		[WAKE_TIMER] = CAUSE_TIMER,	[WAKE_DISK] = CAUSE_DISK,	    [WAKE_NETWORK] = CAUSE_NETWORK,
		[WAKE_NONE] = CAUSE_RUNNABLE,	[WAKE_INTERRUPT] = CAUSE_INTERRUPT,
	};

	return step->is_clipped && !step->wake ? CAUSE_STILL_WAITING : causes[step->wake];
}

static void explain_wait(struct explanation *explanation, const struct path *path, struct step *step)
{
	double runnable = size_between(path, step->woken_ns, step->end_ns);
	double blocked = size_between(path, step->start_ns, step->woken_ns);
	struct path inner = narrowed(path, step->start_ns, step->woken_ns);

	if (runnable + blocked <= 0)
		return;
	uint32_t chain = add_hop(explanation, (struct hop){path->chain, step->task, step->stack, step->lock_name});

	add_amount(explanation, path, chain, CAUSE_RUNNABLE, runnable);
	if (blocked <= 0)
		return;
	if (!path->wait)
		inner.is_idle = step->is_idle;
	/* A chain that leads from the real waker back to this wait goes on to whatever has ended it. */
	uint32_t waker = step->real_waker && !step->visits ? step->real_waker
			 : step->wake == WAKE_TASK	   ? step->waker
							   : 0;

	if (!waker) {
		if (step->wake == WAKE_OUTSIDE && step->waker)
			chain = add_hop(explanation, (struct hop){chain, step->waker - 1});
		add_amount(explanation, &inner, chain, cause_of_wake(step), blocked);
		return;
	}
	if (step->visits > !!step->real_waker || path->hop_count >= HOPS_MAX || path->depth >= DEPTH_MAX) {
		add_amount(explanation, &inner, chain, CAUSE_TOO_DEEP, blocked);
		return;
	}
	if (!waits_for_same_lock(explanation, path->wait, step)) {
		inner.chain = chain;
		inner.hop_count++;
	}
	inner.wait = step;
	inner.depth++;
	step->visits++;
	explain_thread(explanation, &inner, waker);
	step->visits--;
}

static struct path at_tick(const struct path *path, const struct step *step)
{
	struct path result = narrowed(path, step->start_ns, step->end_ns);

	result.weight_ns = step->weight_ns;
	result.tick_ns = step->tick_ns;
	return result;
}

static bool has_tick(const struct path *path, const struct step *step)
{
	return step->tick_ns >= path->time.start_ns && step->tick_ns < path->time.end_ns;
}

/* A sampled wait is one of its thread's short waits, and a sample of them all. */
static void explain_any_wait(struct explanation *explanation, const struct path *path, struct step *step)
{
	if (!step->weight_ns || path->weight_ns) {
		explain_wait(explanation, path, step);
		return;
	}
	struct path inner = at_tick(path, step);

	inner.share =
		add_to_share(explanation, path, step->task, true, size_between(path, step->start_ns, step->end_ns));
	if (!has_tick(path, step))
		return;
	explanation->shares.items[inner.share].sampled += (double)step->weight_ns * (path->factor ?: 1);
	explain_wait(explanation, &inner, step);
}

/* Before a thread was born, the way to it leads through its creator. */
static void explain_before_birth(struct explanation *explanation, const struct path *path,
				 const struct thread_timeline *thread)
{
	struct path inner = narrowed(path, INT64_MIN, thread->born_ns);
	double size = size_between(path, INT64_MIN, thread->born_ns);

	if (size <= 0)
		return;
	inner.chain = add_hop(explanation, (struct hop){path->chain, thread->first_task});
	inner.depth++;
	if (++inner.hop_count >= HOPS_MAX)
		add_amount(explanation, path, inner.chain, CAUSE_TOO_DEEP, size);
	else
		explain_thread(explanation, &inner, thread->creator);
}

static void explain_steps(struct explanation *explanation, const struct path *path,
			  const struct thread_timeline *thread)
{
	struct window time = path->weight_ns ? (struct window){path->tick_ns, path->tick_ns + 1} : path->time;
	uint32_t task = thread->first_task;

	for (size_t index = vector_count_up_to(&thread->steps, end_ns, time.start_ns);
	     index < thread->steps.count && time.start_ns < time.end_ns; index++) {
		struct step *step = &thread->steps.items[index];

		add_gap(explanation, path, task = step->task, time.start_ns, step->run_start_ns);
		explain_run(explanation, path, thread, step);
		explain_any_wait(explanation, path, step);
		time.start_ns = step->end_ns;
		explanation->work[path->is_idle]++;
	}
	add_gap(explanation, path, task, time.start_ns, time.end_ns);
}

/* Gives 0 where all the steps are to be explained. */
static size_t count_picks(const struct explanation *explanation, const struct path *path,
			  const struct thread_timeline *thread)
{
	size_t picks = path->is_idle ? IDLE_PICKS : STALL_PICKS;
	uint64_t work_max =
		explanation->timelines->step_count * (path->is_idle ? IDLE_ROUNDS : STALL_ROUNDS) + FREE_STEPS;

	if (path->weight_ns || !path->wait || explanation->work[path->is_idle] < work_max)
		return 0;
	size_t first = vector_count_up_to(&thread->steps, end_ns, path->time.start_ns);

	return vector_count_up_to(&thread->steps, end_ns, path->time.end_ns) - first > 2 * picks ? picks : 0;
}

/* The step around each of some evenly spread moments stands for an equal part of the time. */
static void explain_picked_steps(struct explanation *explanation, const struct path *path,
				 const struct thread_timeline *thread, size_t picks)
{
	double part_ns = (double)(path->time.end_ns - path->time.start_ns) / (double)picks;

	explanation->is_estimated = true;
	for (size_t pick = 0; pick < picks; pick++) {
		int64_t time_ns =
			MIN(path->time.start_ns + (int64_t)(((double)pick + 0.5) * part_ns), path->time.end_ns - 1);
		size_t index = vector_count_up_to(&thread->steps, end_ns, time_ns);
		struct path picked =
			narrowed(path, index ? thread->steps.items[index - 1].end_ns : INT64_MIN,
				 index < thread->steps.count ? thread->steps.items[index].end_ns : INT64_MAX);

		picked.factor = (path->factor ?: 1) * part_ns / (double)(picked.time.end_ns - picked.time.start_ns);
		explain_steps(explanation, &picked, thread);
	}
}

static void explain_thread(struct explanation *explanation, const struct path *path, uint32_t number)
{
	const struct thread_timeline *thread = &explanation->timelines->threads.items[number];
	struct path alive = thread->creator ? narrowed(path, thread->born_ns, INT64_MAX) : *path;

	if (thread->creator)
		explain_before_birth(explanation, path, thread);
	if (size_between(&alive, thread->creator ? thread->born_ns : INT64_MIN, INT64_MAX) <= 0)
		return;
	size_t picks = count_picks(explanation, &alive, thread);

	if (picks)
		explain_picked_steps(explanation, &alive, thread, picks);
	else
		explain_steps(explanation, &alive, thread);
}

void explanation_add_window(struct explanation *explanation, uint32_t thread, struct window window, uint32_t tag)
{
	if (window.start_ns > -INT64_MAX / 2 && window.end_ns < INT64_MAX / 2)
		explain_thread(explanation, &(struct path){.time = window, .tag = tag}, thread);
}

static void explain_selected(struct explanation *explanation, const struct thread_timeline *thread, struct step *step,
			     struct window window)
{
	struct path run = {.time = window, .tag = step->run_selection - 1};
	struct path wait = {.time = window, .tag = step->wait_selection - 1};

	if (step->run_selection && step != thread->steps.items)
		add_gap(explanation, &run, step->task, step[-1].end_ns, step->run_start_ns);
	if (step->run_selection)
		explain_run(explanation, &run, thread, step);
	if (!step->wait_selection)
		return;
	/* Without the rest of the thread's time, a sampled wait can only stand for its own weight. */
	if (step->weight_ns && step->run_selection != step->wait_selection) {
		struct path alone = at_tick(&wait, step);

		if (has_tick(&wait, step))
			explain_wait(explanation, &alone, step);
	} else {
		explain_any_wait(explanation, &wait, step);
	}
}

void explanation_add_selection(struct explanation *explanation)
{
	/* A wait may have begun before the part of a session that is still there. */
	int64_t oldest_ns = explanation->timelines->stream->start_ns;

	vector_for_each(thread, &explanation->timelines->threads) {
		vector_for_each(window, &explanation->timelines->windows) {
			struct step *steps = thread->steps.items;

			for (size_t index = vector_count_up_to(&thread->steps, end_ns, window->start_ns);
			     index < thread->steps.count && (!index || steps[index - 1].end_ns < window->end_ns);
			     index++)
				explain_selected(explanation, thread, &steps[index],
						 (struct window){MAX(window->start_ns, oldest_ns), window->end_ns});
		}
	}
}

static void add_row(struct explanation *explanation, struct why_key key, double size_ns)
{
	if (size_ns < 0.5)
		return;
	struct why_row *row = map_slot(&explanation->rows, key);

	row->key = key;
	row->total_ns += size_ns;
}

void explanation_finish(struct explanation *explanation)
{
	struct share *shares = explanation->shares.items;

	/* An outer share is older than those within it. */
	for (struct share *share = shares + 1; share < shares + explanation->shares.count; share++) {
		const struct share_key *key = &share->key;
		double size_ns = share->size * shares[key->outer].scale;
		struct hop hop = {key->chain, key->task, .wake_stack = key->is_of_waits ? 0 : share->wake_stack};
		double rest_ns = share->sampled > 0 ? 0 : size_ns;

		share->scale = share->sampled > 0 ? size_ns / share->sampled : 0;
		/* The samples then stand only for their own weights. */
		if (key->is_of_waits && explanation->timelines->lacks_some_waits && share->size > share->sampled) {
			share->scale = shares[key->outer].scale;
			rest_ns = size_ns - share->sampled * share->scale;
		}
		if (rest_ns > 0)
			add_row(explanation,
				(struct why_key){key->tag / 2, key->tag % 2, add_hop(explanation, hop),
						 key->is_of_waits ? CAUSE_NOT_SAMPLED : CAUSE_RUNNING},
				rest_ns);
	}
	for (uint32_t id = 0; id < explanation->amounts.count; id++) {
		const struct amount_key *key = intern_key(&explanation->amounts.keys, id);

		add_row(explanation, key->row, explanation->amounts.items[id] * shares[key->share].scale);
	}
}

void explanation_list_hops(const struct explanation *explanation, uint32_t chain, id_vector *out)
{
	size_t count = 0;

	for (uint32_t id = chain; id; id = explanation_hop(explanation, id)->before)
		count++;
	out->count = 0;
	vector_extend(out, count);
	for (; chain; chain = explanation_hop(explanation, chain)->before)
		out->items[--count] = chain;
}

void explanation_free(struct explanation *explanation)
{
	intern_table_free(&explanation->hops);
	map_free(&explanation->shares);
	map_free(&explanation->amounts);
	map_free(&explanation->rows);
}

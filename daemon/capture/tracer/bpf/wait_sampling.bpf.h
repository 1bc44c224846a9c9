/*
 * --wait-period. Time has one tick in each period, at a place that looks random, and the same for all tasks. A wait
 * that is shorter than the period is kept if it covers a tick. So each is kept in proportion to its length, and with it
 * are kept the waits that its waker, and that one's waker, were in at that tick.
 *
 * Threads that wake regularly can make the period grow to seconds, and a stall must not drown among them. So a wait
 * that is unusually long for its thread and its place is kept for its own sake too. That does not depend on the ticks,
 * and so leaves the totals unbiased.
 */
#pragma once

#include "capture/tracer/bpf/task_state.bpf.h"

enum {
	/* An unusual wait lasts at least this part of the period, so that a longer period limits those too. */
	UNUSUAL_PERIOD_RATIO = 64,
	/* So many waits of about one length are a habit, until there has been none for a while. */
	HABIT_COUNT = 4,
};

#define HABIT_MEMORY_NS 10000000000ULL

struct wait_sample {
	__u64 weight_ns; /* 0 for a wait that is kept for its length */
	__u64 tick_ns;	 /* from its start */
};

static __always_inline __u64 tick_of_period(__u64 number, __u64 period_ns)
{
	__u64 mixed = number * 0x9E3779B97F4A7C15ULL;

	mixed = (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9ULL;
	return number * period_ns + (mixed >> 16) % period_ns;
}

/* Says whether a wait is kept. */
static __always_inline bool sample_wait(__u64 start_ns, __u64 end_ns, __u64 period_ns, struct wait_sample *out)
{
	*out = (struct wait_sample){};
	if (end_ns - start_ns >= period_ns)
		return true;
	__u64 number = start_ns / period_ns;

	/* Of two ticks, it is followed at the last in this order. Always the earlier would favour a wait's start. */
	for (__u64 turn = 0; turn < 2; turn++) {
		__u64 tick_ns = tick_of_period(number + ((number ^ turn) & 1), period_ns) - start_ns;

		if (tick_ns < end_ns - start_ns)
			*out = (struct wait_sample){out->weight_ns + period_ns, tick_ns};
	}
	return out->weight_ns;
}

static __always_inline bool may_be_unusual(__u64 duration_ns, __u64 period_ns)
{
	return duration_ns >= settings.wait_period_min_ns && duration_ns >= period_ns / UNUSUAL_PERIOD_RATIO;
}

/* The stack pointer tells the places of a thread's waits apart. */
static __always_inline struct habit *habit_of(struct task_struct *task, struct task_state *state, __u32 *place)
{
	*place = (REGISTERS_SP(registers_of(task)) * 0x9E3779B97F4A7C15ULL) >> 32;
	__u64 index = *place >> 16;

	OPAQUE(index);
	return &state->habits[index % HABITS_MAX];
}

static __always_inline bool breaks_habit(const struct habit *habit, __u32 place, __u64 duration_ns, __u64 end_ns)
{
	return habit->place != place || duration_ns > 2 * habit->duration_ns ||
	       end_ns - duration_ns > habit->last_ns + HABIT_MEMORY_NS;
}

/* For a wait that has lasted so long by now. If it has ended, it counts toward a habit. */
static __always_inline bool is_unusual(struct task_struct *task, struct task_state *state, __u64 duration_ns,
				       __u64 now_ns, bool has_ended)
{
	__u32 place;

	if (!may_be_unusual(duration_ns, shared.wait_period_ns))
		return false;
	struct habit *habit = habit_of(task, state, &place);
	bool is_new = breaks_habit(habit, place, duration_ns, now_ns), is_rare = is_new || habit->count < HABIT_COUNT;

	if (!has_ended)
		return is_rare;
	if (is_new)
		*habit = (struct habit){.place = place, .duration_ns = duration_ns};
	habit->count += is_rare;
	if (2 * duration_ns >= habit->duration_ns)
		habit->last_ns = now_ns;
	return is_rare;
}

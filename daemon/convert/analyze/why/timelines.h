/*
 * What each thread was doing at each moment: its waits, the runs between them, and its CPU samples. A stage before the
 * selection records all threads, since any of them may be another's waker.
 *
 * A timeline is a series of steps. Each is a stretch in which the thread ran, then a wait, whose last part it spent
 * runnable. Where the capture samples waits, a stretch also holds short waits that have no record. Between two steps
 * there may be a gap, of which nothing is known.
 */
#pragma once

#include "convert/model/stage.h"
#include "convert/model/stream.h"
#include "options/view.h"

/* It stands for all the words that Python's GIL is built from. */
#define GIL_ADDRESS UINT64_MAX

/* Threads are numbered from 1, and 0 is none. */
struct step {
	int64_t run_start_ns, start_ns, woken_ns, end_ns;
	uint64_t omitted_ns; /* of the stretch */
	/* A sampled wait stands for this much waiting, as it was at the tick. Another's weight is 0. */
	uint64_t weight_ns;
	int64_t tick_ns;
	uint64_t futex_address;
	uint32_t task, stack;
	uint32_t lock_name;
	uint32_t waker; /* a thread; or for WAKE_OUTSIDE a task plus one, if it is named */
	uint32_t waker_stack;
	uint32_t real_waker; /* a thread that the wait was really for, whatever has ended it: see real_waits.h */
	/* The group plus one, where the view selects that part. */
	uint32_t run_selection, wait_selection;
	uint8_t wake;
	uint8_t visits; /* by the chain that is being followed */
	bool is_idle;	/* the thread had nothing to do */
	bool is_note, is_clipped, is_uninterruptible, is_futex_shared;
};

struct cpu_sample {
	int64_t time_ns;
	uint32_t stack;
};

struct thread_timeline {
	VECTOR(struct step) steps;	   /* in order of time, without overlap */
	VECTOR(struct cpu_sample) samples; /* in order of time */
	uint32_t first_task;		   /* as it is named where it has no step */
	int32_t pid;
	uint32_t creator; /* then it was born at that time */
	int64_t born_ns;
	int64_t exit_ns;   /* or INT64_MAX */
	int64_t roused_ns; /* when its creator has last woken it */
};

struct timelines {
	struct stage stage;
	const struct stream *stream;
	const struct view *view;
	bool offers_steps;
	bool lacks_some_waits; /* as a schema does */
	uint64_t step_count;
	uint32_t sample_schema;
	VECTOR(struct thread_timeline) threads;
	MAP(uint32_t) current;	/* by tid */
	id_vector plain_tasks;	/* for each task, plus one */
	uint64_t period_max_ns; /* of the sampling of waits */
	windows windows;	/* the selected time, with `offers_steps` */
	uint32_t *offered;	/* the selection of the part whose event is passing */
};

/* Adds the recording stage, which owns the result. The events must have their stacks. With `offers_steps` it passes on
 * only an event for each part of a step, for timelines_select(). Otherwise it passes on all the source's records. */
struct timelines *timelines_append(struct stage **chain, const struct stream *stream, const struct view *view,
				   bool offers_steps);
/* For such an event that the selection has let through. */
void timelines_select(struct timelines *timelines, const struct event *event);
/* The thread of the event that is passing. */
uint32_t timelines_thread_of(struct timelines *timelines, const struct event *event);

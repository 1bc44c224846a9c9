/*
 * Explains threads' time. A wait is replaced by what its waker was doing meanwhile, and so on, until a thread was
 * running or runnable, or waited for something that is no thread. The result is rows, each a chain of hops and a cause.
 *
 * The length of every run and of every long wait is measured. Where a run was spent, and what short waits were for, is
 * only sampled. Such time goes into a share, and in the end each share is divided among its samples. So the rows always
 * add up to the time that was explained.
 *
 * export/report/explanation.js does the same for one wait in a report, and a test compares the two.
 */
#pragma once

#include "convert/analyze/why/timelines.h"

enum cause {
	CAUSE_RUNNING,
	CAUSE_RUNNABLE,
	CAUSE_TIMER,
	CAUSE_DISK,
	CAUSE_NETWORK,
	CAUSE_INTERRUPT,
	CAUSE_OUTSIDE,
	/* All from here on are shown as unknown, with their reason. */
	CAUSE_NOT_CAPTURED,
	CAUSE_NOT_SAMPLED,
	CAUSE_NO_WAKE,
	CAUSE_STILL_WAITING,
	CAUSE_TOO_DEEP,
	CAUSE_COUNT,
};

const char *cause_name(enum cause cause);
/* NULL for a cause that is known. */
const char *cause_reason(enum cause cause);
/* For a wait that leads on to no thread. */
enum cause cause_of_wake(const struct step *step);

/* A chain is known by the id of its last hop, and 0 is the empty one. */
struct hop {
	uint32_t before;
	uint32_t task, stack, lock_name;
	uint32_t wake_stack; /* for a run without samples: where the thread ended the wait before */
};

struct why_row {
	struct why_key {
		uint32_t tag, is_idle; /* of the wait that the chain starts with */
		uint32_t chain, cause;
	} key;
	double total_ns;
};

struct explanation {
	struct timelines *timelines;
	struct intern_table hops;
	MAP(struct share) shares;
	MAP(double) amounts;
	uint64_t work[2];	  /* the steps that have been gone over, for stalls and for idle waits */
	bool is_estimated;	  /* some long waits were explained by a part of their wakers' steps */
	MAP(struct why_row) rows; /* once it is finished */
};

/* The timelines are complete, or NULL. */
void explanation_init(struct explanation *explanation, struct timelines *timelines);
/* Explains what the view selects, within its time. A row's tag is its group. */
void explanation_add_selection(struct explanation *explanation);
/* Explains all of one thread's time in a window. */
void explanation_add_window(struct explanation *explanation, uint32_t thread, struct window window, uint32_t tag);
void explanation_finish(struct explanation *explanation);
/* Sets `out` to the chain's hops, from the first on. */
void explanation_list_hops(const struct explanation *explanation, uint32_t chain, id_vector *out);
void explanation_free(struct explanation *explanation);

static inline const struct hop *explanation_hop(const struct explanation *explanation, uint32_t id)
{
	return intern_key(&explanation->hops, id);
}

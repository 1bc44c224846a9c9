/* The converter's worker threads. They run pieces of work that depend on nothing but their own input, such as
 * decompressing a chunk. The main thread takes the results in a fixed order, so the output is the same for any number
 * of workers. With none, each piece runs on the main thread when its result is wanted.
 *
 * A piece of work must not touch the pool, the diagnostics or the host: those belong to the main thread. Only the main
 * thread calls the functions here. */
#pragma once

#include <stddef.h>

/* All zeroes is one that has not been begun. It must stay in its place until it is finished or cancelled. */
struct work {
	void (*run)(void *context);
	void *context;
	enum { WORK_IDLE, WORK_QUEUED, WORK_RUNNING } state;
	struct work *next; /* in the queue */
};

/* Returns when they all run. It starts fewer if the system refuses a thread. */
void workers_start(size_t count);
size_t workers_count(void);
void workers_stop(void);

void work_begin(struct work *work, void (*run)(void *context), void *context);
/* Returns when it has run. Rather than wait, the calling thread runs it, or other work that is queued. */
void work_finish(struct work *work);
/* Returns when it has run or never will. */
void work_cancel(struct work *work);

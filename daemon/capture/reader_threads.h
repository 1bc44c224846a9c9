/* Threads that help a session's drain thread on a machine with many CPUs. They all run one function at once, while the
 * drain thread runs it too, and sleep in between. */
#pragma once

#include <stddef.h>

struct reader_threads;

/* Gets the number of the thread that runs it. The caller's is 0. */
typedef void reader_work(void *context, size_t thread);

/* How many threads should read, the drain thread included. */
size_t reader_threads_wanted(void);
/* Starts all but the first of them. */
struct reader_threads *reader_threads_new(size_t count, reader_work *work, void *context);
/* Returns when all have finished. */
void reader_threads_run(struct reader_threads *threads);
void reader_threads_free(struct reader_threads *threads);
/* For the thread that calls it. */
void reader_raise_priority(void);

#include "convert/model/workers.h"

#include "base/vector.h"

#include <pthread.h>
#include <stdbool.h>

/* The default of 8 MiB would count against the limit on the converter's data. */
enum { STACK_SIZE = 512 << 10 };

static struct {
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_progress;
	struct work *queue;
	size_t ready_count;
	bool is_stopping;
	VECTOR(pthread_t) threads;
} workers = {.lock = PTHREAD_MUTEX_INITIALIZER,
	     .has_work = PTHREAD_COND_INITIALIZER,
	     .has_progress = PTHREAD_COND_INITIALIZER};

/* The place in the queue that points to the work; for NULL, the queue's end. The queue is always short. */
static struct work **find_link(const struct work *work)
{
	struct work **link = &workers.queue;

	while (*link != work)
		link = &(*link)->next;
	return link;
}

/* The caller holds the lock, which is let go while the work runs. */
static void run_queued(struct work *work)
{
	*find_link(work) = work->next;
	work->state = WORK_RUNNING;
	pthread_mutex_unlock(&workers.lock);
	work->run(work->context);
	pthread_mutex_lock(&workers.lock);
	work->state = WORK_IDLE;
}

static void *serve(void *unused)
{
	pthread_mutex_lock(&workers.lock);
	workers.ready_count++;
	while (!workers.is_stopping) {
		pthread_cond_signal(&workers.has_progress);
		if (workers.queue)
			run_queued(workers.queue);
		else
			pthread_cond_wait(&workers.has_work, &workers.lock);
	}
	pthread_mutex_unlock(&workers.lock);
	return NULL;
}

void workers_start(size_t count)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	while (workers.threads.count < count && !pthread_create(&thread, &attributes, serve, NULL))
		vector_push(&workers.threads, thread);
	pthread_attr_destroy(&attributes);
	pthread_mutex_lock(&workers.lock);
	while (workers.ready_count < workers.threads.count)
		pthread_cond_wait(&workers.has_progress, &workers.lock);
	pthread_mutex_unlock(&workers.lock);
}

size_t workers_count(void)
{
	return workers.threads.count;
}

void workers_stop(void)
{
	pthread_mutex_lock(&workers.lock);
	workers.is_stopping = true;
	pthread_mutex_unlock(&workers.lock);
	pthread_cond_broadcast(&workers.has_work);
	vector_for_each(thread, &workers.threads)
		pthread_join(*thread, NULL);
	vector_free(&workers.threads);
	workers.ready_count = 0;
	workers.is_stopping = false;
}

void work_begin(struct work *work, void (*run)(void *context), void *context)
{
	*work = (struct work){.run = run, .context = context, .state = WORK_QUEUED};
	pthread_mutex_lock(&workers.lock);
	*find_link(NULL) = work;
	pthread_mutex_unlock(&workers.lock);
	pthread_cond_signal(&workers.has_work);
}

void work_finish(struct work *work)
{
	pthread_mutex_lock(&workers.lock);
	while (work->state != WORK_IDLE) {
		if (workers.queue)
			run_queued(work->state == WORK_QUEUED ? work : workers.queue);
		else
			pthread_cond_wait(&workers.has_progress, &workers.lock);
	}
	pthread_mutex_unlock(&workers.lock);
}

void work_cancel(struct work *work)
{
	pthread_mutex_lock(&workers.lock);
	if (work->state == WORK_QUEUED) {
		*find_link(work) = work->next;
		work->state = WORK_IDLE;
	}
	while (work->state != WORK_IDLE)
		pthread_cond_wait(&workers.has_progress, &workers.lock);
	pthread_mutex_unlock(&workers.lock);
}

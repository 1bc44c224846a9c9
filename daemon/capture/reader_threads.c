#include "capture/reader_threads.h"

#include "base/vector.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* With more readers than this, the one thread that compresses would be the limit. */
enum { CPUS_PER_READER = 4, READERS_MAX = 8, READER_NICENESS = -20 };

struct reader_threads {
	reader_work *work; /* NULL tells them to end */
	void *context;
	sem_t finished;
	size_t count;
	struct helper {
		struct reader_threads *threads;
		pthread_t id;
		sem_t start;
	} helpers[READERS_MAX - 1];
};

size_t reader_threads_wanted(void)
{
	const char *asked = getenv("TRACECTL_READERS");
	long count = asked ? strtol(asked, NULL, 10) : howmany(get_nprocs(), CPUS_PER_READER);

	return MAX(1, MIN(count, READERS_MAX));
}

/* A reader at normal priority loses records as soon as the targets outnumber the CPUs. Niceness alone has so much
 * weight that the scheduler crowds the other threads of its group onto the other CPUs. It is what counts where real
 * time is refused, as in the service, which has a group to itself. */
void reader_raise_priority(void)
{
	setpriority(PRIO_PROCESS, gettid(), READER_NICENESS);
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){.sched_priority = 1});
}

static void *help(void *context)
{
	struct helper *helper = context;
	struct reader_threads *threads = helper->threads;

	reader_raise_priority();
	while (!TEMP_FAILURE_RETRY(sem_wait(&helper->start)) && threads->work) {
		threads->work(threads->context, helper - threads->helpers + 1);
		sem_post(&threads->finished);
	}
	return NULL;
}

struct reader_threads *reader_threads_new(size_t count, reader_work *work, void *context)
{
	struct reader_threads *threads = NEW(struct reader_threads);

	*threads = (struct reader_threads){.work = work, .context = context};
	sem_init(&threads->finished, 0, 0);
	for (; threads->count + 1 < count; threads->count++) {
		struct helper *helper = &threads->helpers[threads->count];

		helper->threads = threads;
		sem_init(&helper->start, 0, 0);
		/* The others take over the work of one that cannot be started. */
		if (pthread_create(&helper->id, NULL, help, helper))
			break;
	}
	return threads;
}

void reader_threads_run(struct reader_threads *threads)
{
	for (size_t index = 0; index < threads->count; index++)
		sem_post(&threads->helpers[index].start);
	threads->work(threads->context, 0);
	for (size_t index = 0; index < threads->count; index++)
		TEMP_FAILURE_RETRY(sem_wait(&threads->finished));
}

void reader_threads_free(struct reader_threads *threads)
{
	if (!threads)
		return;
	threads->work = NULL;
	for (size_t index = 0; index < threads->count; index++) {
		sem_post(&threads->helpers[index].start);
		pthread_join(threads->helpers[index].id, NULL);
	}
	free(threads);
}

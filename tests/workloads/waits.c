/* waits CASE: threads that wait in every way but the one that matters, or in futex_waitv. */
#include "marker.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <string.h>

enum { ROUNDS = 5, HOLD_US = 20000, SYSCALL_FUTEX_WAITV = 449 };

pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t finish_line;
sem_t tickets;
uint32_t table[32];

static pthread_mutex_t *buckets;
static _Atomic int taken, passed;
static int is_done;

FRAME void *idle_worker(void *unused)
{
	pthread_mutex_lock(&queue_lock);
	while (!is_done)
		pthread_cond_wait(&work_arrived, &queue_lock);
	pthread_mutex_unlock(&queue_lock);
	pthread_barrier_wait(&finish_line);
	return NULL;
}

FRAME void *early_finisher(void *unused)
{
	pthread_barrier_wait(&finish_line);
	return NULL;
}

FRAME void *ticket_taker(void *unused)
{
	sem_wait(&tickets);
	return NULL;
}

FRAME void *bucket_user(void *unused)
{
	for (int turn = 1; turn <= 2 * ROUNDS; turn++) {
		while (taken < turn)
			usleep(50);
		pthread_mutex_lock(&buckets[turn % 2]);
		pthread_mutex_unlock(&buckets[turn % 2]);
		passed = turn;
	}
	return NULL;
}

FRAME void *bucket_holder(void *unused)
{
	for (int turn = 1; turn <= 2 * ROUNDS; turn++) {
		pthread_mutex_lock(&buckets[turn % 2]);
		taken = turn;
		/* The word of glibc's mutex is 2 once another thread waits for it. */
		while (__atomic_load_n(&buckets[turn % 2].__data.__lock, __ATOMIC_RELAXED) != 2)
			usleep(50);
		usleep(HOLD_US);
		pthread_mutex_unlock(&buckets[turn % 2]);
		while (passed < turn)
			usleep(50);
	}
	return NULL;
}

/* Two mutexes on the heap are contended. Every other wait is longer, and harmless. */
static void run_mixed(void)
{
	void *(*const functions[])(void *) = {bucket_holder, bucket_user, idle_worker, early_finisher, ticket_taker};
	pthread_t threads[5];

	buckets = calloc(2, sizeof(pthread_mutex_t));
	sem_init(&tickets, 0, 0);
	pthread_barrier_init(&finish_line, NULL, 2);
	for (int index = 0; index < 5; index++)
		pthread_create(&threads[index], NULL, functions[index], NULL);
	pthread_join(threads[0], NULL);
	pthread_mutex_lock(&queue_lock);
	is_done = 1;
	pthread_mutex_unlock(&queue_lock);
	pthread_cond_signal(&work_arrived);
	sem_post(&tickets);
	for (int index = 1; index < 5; index++)
		pthread_join(threads[index], NULL);
	for (int index = 0; index < 3; index++)
		syscall(SYS_futex, &table[16], FUTEX_WAIT_PRIVATE, 2, NULL, NULL, 0);
}

FRAME void *wake_second(void *unused)
{
	while (syscall(SYS_futex, &table[1], FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0) < 1)
		usleep(1000);
	return NULL;
}

FRAME void wait_for_either(void)
{
	struct {
		uint64_t value, address;
		uint32_t flags, reserved;
	} waiters[] = {{0, (uintptr_t)&table[0], 130, 0}, {0, (uintptr_t)&table[1], 130, 0}};
	pthread_t thread;

	pthread_create(&thread, NULL, wake_second, NULL);
	require(syscall(SYSCALL_FUTEX_WAITV, waiters, 2, 0, NULL, 0) == 1, "futex_waitv");
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "vector"))
		wait_for_either();
	else
		run_mixed();
	return 0;
}

/* stalls CASE: waits that go through other threads and processes. The cases are listed in main(). */
#include "marker.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

enum { ROUNDS = 10, SLOW_US = 30000, QUEUE_LENGTH = 3, CROWD_SIZE = 400, CROWD_SLEEP_US = 20000 };

pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER, second_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

static int relay_rounds = ROUNDS, slow_query_us = SLOW_US;
static _Atomic int attempts;
static pthread_barrier_t barrier;
static int to_server[2], to_client[2], to_worker[2], from_worker[2];

static void receive(const int *ends)
{
	char byte;

	require(read(ends[0], &byte, 1) == 1, "read");
}

static void send_byte(const int *ends)
{
	require(write(ends[1], "", 1) == 1, "write");
}

static void start(void *(*function)(void *), pthread_t *out)
{
	require(!pthread_create(out ?: &(pthread_t){0}, NULL, function, NULL), "pthread_create");
}

FRAME void slow_query(void)
{
	usleep(slow_query_us);
	NO_TAIL_CALL();
}

FRAME void quick_query(void)
{
	usleep(SLOW_US / 30);
	NO_TAIL_CALL();
}

FRAME void *pool_thread(void *unused)
{
	prctl(PR_SET_NAME, "pool");
	pthread_mutex_lock(&second_lock);
	for (;;)
		pthread_cond_wait(&has_work, &second_lock);
	return NULL;
}

FRAME void *poller(void *unused)
{
	prctl(PR_SET_NAME, "poller");
	for (;;)
		poll(NULL, 0, 1000000);
	return NULL;
}

/* A client asks a server, which asks a worker. Every other query is slow. Two more threads have nothing to do. */
FRAME void relay(void)
{
	require(!pipe(to_server) && !pipe(to_client) && !pipe(to_worker) && !pipe(from_worker), "pipe");
	if (!fork()) {
		prctl(PR_SET_NAME, "worker");
		for (int round = 0; round < 2 * relay_rounds; round++) {
			receive(to_worker);
			(round % 2 ? slow_query : quick_query)();
			send_byte(from_worker);
		}
		_exit(0);
	}
	if (!fork()) {
		prctl(PR_SET_NAME, "server");
		start(pool_thread, NULL);
		start(poller, NULL);
		for (int round = 0; round < 2 * relay_rounds; round++) {
			receive(to_server);
			send_byte(to_worker);
			receive(from_worker);
			send_byte(to_client);
		}
		_exit(0);
	}
	prctl(PR_SET_NAME, "client");
	for (int round = 0; round < 2 * relay_rounds; round++) {
		send_byte(to_server);
		receive(to_client);
	}
	while (wait(NULL) > 0)
		continue;
}

FRAME void stall(void)
{
	relay_rounds = 1;
	slow_query_us = 3000000;
	relay();
}

/* Its last attempt does not time out, so that the holder's unlock finds it asleep. */
FRAME void *take_patiently(void *unused)
{
	struct timespec deadline;

	prctl(PR_SET_NAME, "patient");
	do {
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_sec += ++attempts > ROUNDS ? 1000 : 0;
		deadline.tv_sec += (deadline.tv_nsec += 1000L * SLOW_US) / 1000000000;
		deadline.tv_nsec %= 1000000000;
	} while (pthread_mutex_timedlock(&first_lock, &deadline));
	return NULL;
}

/* A wait for a lock times out again and again. */
FRAME void retry(void)
{
	pthread_t thread;

	pthread_mutex_lock(&first_lock);
	start(take_patiently, &thread);
	/* The last two queries come after the last attempt has begun. */
	for (int left = 2; left; slow_query())
		left -= attempts > ROUNDS;
	pthread_mutex_unlock(&first_lock);
	pthread_join(thread, NULL);
}

/* It unlocks in a tail call, and so is not on the stack that releases the lock. */
FRAME void evict(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	pthread_barrier_wait(&barrier);
	usleep(SLOW_US);
	pthread_mutex_unlock(lock);
}

FRAME void look_up(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
	NO_TAIL_CALL();
}

FRAME void *reader(void *unused)
{
	prctl(PR_SET_NAME, "reader");
	for (int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&barrier);
		look_up(&first_lock);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

/* Readers queue for a lock, and hand it on to each other. */
FRAME void queue(void)
{
	pthread_t readers[QUEUE_LENGTH];

	pthread_barrier_init(&barrier, NULL, QUEUE_LENGTH + 1);
	for (int index = 0; index < QUEUE_LENGTH; index++)
		start(reader, &readers[index]);
	prctl(PR_SET_NAME, "evictor");
	for (int round = 0; round < ROUNDS; round++) {
		evict(&first_lock);
		pthread_barrier_wait(&barrier);
	}
	for (int index = 0; index < QUEUE_LENGTH; index++)
		pthread_join(readers[index], NULL);
}

FRAME void hold_shared(pthread_mutex_t *lock, const int *tell, const int *hear)
{
	pthread_mutex_lock(lock);
	send_byte(tell);
	usleep(SLOW_US);
	pthread_mutex_unlock(lock);
	receive(hear);
}

/* Two processes have a mutex at different addresses, and take turns to hold it. */
FRAME void share(void)
{
	int fd = memfd_create("lock", 0);
	pthread_mutexattr_t attributes;

	require(!ftruncate(fd, 4096) && !pipe(to_server) && !pipe(to_client), "memfd");
	char *views[] = {mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0),
			 mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)};

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init((pthread_mutex_t *)(views[0] + 64), &attributes);
	int is_child = !fork(), *tell = is_child ? to_server : to_client, *hear = is_child ? to_client : to_server;
	pthread_mutex_t *lock = (pthread_mutex_t *)(views[is_child] + 64);

	for (int round = 0; round < ROUNDS; round++) {
		if (round % 2 == is_child) {
			hold_shared(lock, tell, hear);
			continue;
		}
		receive(hear);
		look_up(lock);
		send_byte(tell);
	}
	wait(NULL);
}

FRAME void *lock_backward(void *unused)
{
	pthread_mutex_lock(&second_lock);
	pthread_barrier_wait(&barrier);
	look_up(&first_lock);
	return NULL;
}

FRAME void deadlock(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	start(lock_backward, NULL);
	pthread_mutex_lock(&first_lock);
	pthread_barrier_wait(&barrier);
	puts("ready");
	fflush(stdout);
	look_up(&second_lock);
}

FRAME void wait_on(unsigned *word, long timeout_ns)
{
	syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 2, timeout_ns ? &(struct timespec){0, timeout_ns} : NULL, NULL, 0);
	NO_TAIL_CALL();
}

static unsigned parking_word = 2;

FRAME void *unpark(void *unused)
{
	usleep(SLOW_US);
	while (syscall(SYS_futex, &parking_word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0) < 1)
		usleep(1000);
	return NULL;
}

/* As a runtime does, it sleeps and waits for a lock in the same place. */
FRAME void park(void)
{
	unsigned sleeping_word = 2;

	wait_on(&sleeping_word, 5000L * SLOW_US);
	start(unpark, NULL);
	wait_on(&parking_word, 0);
}

FRAME void *sleep_often(void *unused)
{
	for (;;)
		usleep(CROWD_SLEEP_US);
	return NULL;
}

FRAME void crowd(void)
{
	for (int index = 0; index < CROWD_SIZE; index++)
		start(sleep_often, NULL);
	await_test();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {{"relay", relay}, {"stall", stall},       {"retry", retry}, {"queue", queue},
		     {"share", share}, {"deadlock", deadlock}, {"park", park},	 {"crowd", crowd}};

	for (size_t index = 0; argc == 2 && index < sizeof(cases) / sizeof(*cases); index++) {
		if (!strcmp(argv[1], cases[index].name)) {
			cases[index].run();
			return 0;
		}
	}
	return 2;
}

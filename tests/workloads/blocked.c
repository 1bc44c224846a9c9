/*
 * blocked WAY ROUNDS MICROSECONDS: the thread "waiter" waits for another, which computes for that long and then sleeps
 * for twice as long. The ways are mutex, pipe, unix, tcp and child. With fsync, the waiter syncs a file instead.
 * A bystander spins on every CPU. It prints what the threads have measured of themselves.
 */
#include "marker.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
	long running_ns, timer_ns, disk_ns;
	_Atomic int asking_tid; /* the waiter's, from just before the call in which it waits for the server */
} * truth;			/* shared with children */
static const char *way;
static long rounds, step_ns;
static int requests[2], replies[2];
static sem_t is_held, was_taken;

static long read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* How long the thread has waited for a CPU, by the kernel's own count. */
static long runnable_ns(void)
{
	static __thread int fd, owner;
	char text[100] = "";

	if (owner != gettid()) {
		fd = open("/proc/thread-self/schedstat", O_RDONLY);
		owner = gettid();
	}
	require(pread(fd, text, sizeof(text) - 1, 0) > 0, "schedstat");
	return strtol(strchr(text, ' '), NULL, 10);
}

/* A clock that stands still while the thread waits for a CPU. */
static long unhindered_ns(void)
{
	for (;;) {
		long before_ns = runnable_ns(), now_ns = read_clock(CLOCK_MONOTONIC);

		if (runnable_ns() == before_ns)
			return now_ns - before_ns;
	}
}

FRAME void compute(void)
{
	for (long end_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + step_ns; read_clock(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
		for (volatile int count = 0; count < 10000; count++)
			continue;
}

FRAME void doze(void)
{
	usleep(2 * step_ns / 1000);
	NO_TAIL_CALL();
}

/* Until the waiter is asleep, its time is its own, whatever the server does. Gives the time from which it is. */
static long await_sleeping_waiter(void)
{
	static int fd;
	char text[100] = "";

	while (!truth->asking_tid)
		sched_yield();
	if (!fd) {
		snprintf(text, sizeof(text), "/proc/%d/task/%d/stat", truth->asking_tid, truth->asking_tid);
		fd = open(text, O_RDONLY);
	}
	for (truth->asking_tid = 0;; sched_yield()) {
		long now_ns = unhindered_ns();

		require(pread(fd, text, sizeof(text) - 1, 0) > 0, "the waiter's state");
		if (strstr(text, ") S "))
			return now_ns;
	}
}

FRAME void serve(void)
{
	long start_ns = await_sleeping_waiter();

	compute();
	long middle_ns = unhindered_ns();

	doze();
	truth->timer_ns += unhindered_ns() - middle_ns;
	truth->running_ns += middle_ns - start_ns;
}

FRAME void *server(void *unused)
{
	char byte;

	prctl(PR_SET_NAME, "server");
	for (long round = 0; round < rounds; round++) {
		if (!strcmp(way, "mutex")) {
			pthread_mutex_lock(&ledger_lock);
			sem_post(&is_held);
			serve();
			pthread_mutex_unlock(&ledger_lock);
			sem_wait(&was_taken);
		} else {
			require(read(requests[0], &byte, 1) == 1, "request");
			serve();
			require(write(replies[1], &byte, 1) == 1, "reply");
		}
	}
	return NULL;
}

FRAME void sync_file(void)
{
	static char block[1 << 18];
	int fd = open("synced", O_WRONLY | O_CREAT, 0600);

	require(fd >= 0 && write(fd, block, sizeof(block)) > 0 && !fsync(fd), "synced");
	close(fd);
}

FRAME void ask(void)
{
	char byte = 0;

	if (!strcmp(way, "mutex")) {
		sem_wait(&is_held);
		truth->asking_tid = gettid();
		pthread_mutex_lock(&ledger_lock);
		pthread_mutex_unlock(&ledger_lock);
		sem_post(&was_taken);
	} else if (!strcmp(way, "child")) {
		if (!fork()) {
			prctl(PR_SET_NAME, "server");
			serve();
			_exit(0);
		}
		truth->asking_tid = gettid();
		wait(NULL);
	} else if (!strcmp(way, "fsync")) {
		sync_file();
	} else {
		truth->asking_tid = gettid();
		require(write(requests[1], &byte, 1) == 1 && read(replies[0], &byte, 1) == 1, "asking");
	}
	NO_TAIL_CALL();
}

FRAME void *waiter(void *unused)
{
	/* The thread was born before it first ran. */
	long start_ns = unhindered_ns();

	prctl(PR_SET_NAME, "waiter");
	for (long round = 0; round < rounds; round++)
		ask();
	if (!strcmp(way, "fsync"))
		truth->disk_ns = unhindered_ns() - start_ns - read_clock(CLOCK_THREAD_CPUTIME_ID);
	printf("tid %d\nwall_ns %ld\n", gettid(), read_clock(CLOCK_MONOTONIC) - start_ns);
	return NULL;
}

/* It gives way at once, so that the waiter is asleep before the server has begun. */
FRAME void *bystander(void *unused)
{
	prctl(PR_SET_NAME, "bystander");
	sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
	for (volatile int count = 0;; count = 1)
		(void)count;
	return NULL;
}

static void start_bystanders(void)
{
	cpu_set_t allowed, one;
	pthread_t thread;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		pthread_create(&thread, NULL, bystander, NULL);
		pthread_setaffinity_np(thread, sizeof(one), &one);
	}
}

static void connect_over_loopback(int *ends)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	require(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1) &&
			!getsockname(listener, (struct sockaddr *)&address, &size) &&
			!connect(ends[1], (struct sockaddr *)&address, size),
		"loopback");
	ends[0] = accept(listener, NULL, NULL);
	setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static void open_channel(int *ends)
{
	if (!strcmp(way, "tcp"))
		connect_over_loopback(ends);
	else
		require(!(strcmp(way, "unix") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)), "channel");
}

int main(int argc, char **argv)
{
	pthread_t waiting, serving;

	require(argc == 4, "usage: blocked WAY ROUNDS MICROSECONDS");
	way = argv[1];
	rounds = strtol(argv[2], NULL, 10);
	step_ns = strtol(argv[3], NULL, 10) * 1000;
	truth = mmap(NULL, sizeof(*truth), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sem_init(&is_held, 0, 0);
	sem_init(&was_taken, 0, 0);
	open_channel(requests);
	open_channel(replies);
	start_bystanders();
	if (strcmp(way, "child") != 0 && strcmp(way, "fsync") != 0)
		pthread_create(&serving, NULL, server, NULL);
	pthread_create(&waiting, NULL, waiter, NULL);
	pthread_join(waiting, NULL);
	printf("running_ns %ld\ntimer_ns %ld\ndisk_ns %ld\n", truth->running_ns, truth->timer_ns, truth->disk_ns);
	return 0;
}

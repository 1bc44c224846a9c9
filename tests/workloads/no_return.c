/* no_return CASE [PROGRAM [ARGUMENT]...]: system calls that do not return where they were made. */
#include "marker.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

enum { LINGER_US = 200000 };

static char **program;
static int has_taken_signal;

static void take_signal(int number)
{
}

/* rt_sigreturn is this thread's last call, long before its end. */
static void *compute_after_signal(void *unused)
{
	raise(SIGUSR1);
	for (;;)
		__atomic_store_n(&has_taken_signal, 1, __ATOMIC_RELAXED);
	return NULL;
}

static void *end_at_once(void *unused)
{
	return NULL;
}

static void *run_program(void *unused)
{
	execv(*program, program);
	require(0, *program);
	return NULL;
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";
	pthread_t thread;

	program = argv + 2;
	if (!strcmp(name, "signal")) {
		signal(SIGUSR1, take_signal);
		pthread_create(&thread, NULL, end_at_once, NULL);
		pthread_join(thread, NULL);
		pthread_create(&thread, NULL, compute_after_signal, NULL);
		do
			usleep(LINGER_US);
		while (!__atomic_load_n(&has_taken_signal, __ATOMIC_RELAXED));
	} else if (!strcmp(name, "thread-exec") && argc > 2) {
		pthread_create(&thread, NULL, run_program, NULL);
		pause();
	} else if (!strcmp(name, "descriptor-exec") && argc > 2) {
		fexecve(open(*program, O_RDONLY), program, environ);
		require(0, *program);
	} else {
		fputs("usage: no_return signal | thread-exec|descriptor-exec PROGRAM [ARGUMENT]...\n", stderr);
		return 2;
	}
	return 0;
}

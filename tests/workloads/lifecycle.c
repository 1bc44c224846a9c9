/* lifecycle CASE [ARGUMENT]...: processes and threads that change while they are captured. */
#include "marker.h"

#include <dlfcn.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static pthread_t main_thread;
static pthread_barrier_t barrier;

FRAME void in_parent(int number)
{
	marker(number);
}

FRAME void in_child(int number)
{
	marker(number + 100);
}

FRAME void in_thread(int number)
{
	marker(number + 200);
}

static void run_child(int pid, const char *name, char **program)
{
	require(pid >= 0, "fork");
	if (pid) {
		waitpid(pid, NULL, 0);
		return;
	}
	if (name)
		prctl(PR_SET_NAME, name);
	in_child(1);
	if (program && *program)
		execv(*program, program);
	_exit(0);
}

/* Prints where each library was. */
static void load_in_turn(char **paths)
{
	for (int number = 1; *paths; paths++, number++) {
		void *library = dlopen(*paths, RTLD_NOW);
		void (*run)(int) = library ? (void (*)(int))dlsym(library, "plugin_run") : NULL;

		require(run != NULL, *paths);
		printf("%p\n", (void *)run);
		run(number);
		dlclose(library);
	}
}

/* For a pid namespace of its own, where the pid is free. */
static int fork_with_pid(pid_t pid)
{
	struct clone_args arguments = {.exit_signal = SIGCHLD, .set_tid = (unsigned long)&pid, .set_tid_size = 1};

	return (int)syscall(SYS_clone3, &arguments, sizeof(arguments));
}

static void *outlive_main(void *waits)
{
	pthread_setname_np(pthread_self(), "survivor");
	pthread_join(main_thread, NULL);
	if (waits)
		await_test();
	in_thread(1);
	exit(0);
}

static void *mark_under_name(void *name)
{
	prctl(PR_SET_NAME, name);
	in_thread(1);
	return NULL;
}

static void *mark_when_told(void *unused)
{
	pthread_setname_np(pthread_self(), "early");
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	in_thread(2);
	return NULL;
}

static void *spin_briefly(void *unused)
{
	struct timespec used = {0};

	while (used.tv_nsec < 2000000)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return NULL;
}

static void run_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, argument);
	pthread_join(thread, NULL);
}

/* One thread is there before the test starts its capture; another, and a child, come after. */
static void attach_late(void)
{
	pthread_t early;

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&early, NULL, mark_when_told, NULL);
	pthread_barrier_wait(&barrier);
	await_test();
	in_parent(1);
	pthread_barrier_wait(&barrier);
	pthread_join(early, NULL);
	run_thread(mark_under_name, "late");
	run_child(fork(), NULL, NULL);
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	main_thread = pthread_self();
	if (!strcmp(name, "fork")) {
		in_parent(1);
		run_child(fork(), NULL, argv + 2);
		in_parent(2);
	} else if (!strcmp(name, "rename")) {
		in_parent(1);
		prctl(PR_SET_NAME, "renamed");
		in_parent(2);
	} else if (!strcmp(name, "load")) {
		load_in_turn(argv + 2);
	} else if (!strcmp(name, "reuse")) {
		run_child(fork_with_pid(500), "first", argv + 2);
		run_child(fork_with_pid(500), "second", NULL);
	} else if (!strcmp(name, "main-exits")) {
		pthread_create(&(pthread_t){0}, NULL, outlive_main, argv[2]);
		pthread_exit(NULL);
	} else if (!strcmp(name, "threads")) {
		for (int index = 2; index < argc; index++)
			run_thread(mark_under_name, argv[index]);
	} else if (!strcmp(name, "brief-threads")) {
		for (int index = 0; index < 500; index++)
			run_thread(spin_briefly, NULL);
	} else if (!strcmp(name, "attach")) {
		attach_late();
	} else if (!strcmp(name, "wait")) {
		await_test();
		in_parent(1);
	} else {
		fputs("usage: lifecycle fork|rename|load|reuse|main-exits|threads|brief-threads|attach|wait "
		      "[ARGUMENT]...\n",
		      stderr);
		return 2;
	}
	return 0;
}

/* reloader CASE [ARGUMENT]...: changes mappings and processes faster than a stopped daemon's buffer can hold the
 * reports. Each case waits for the test before the flood and after it, and stays on one CPU, whose buffer it fills. */
#include "marker.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* A report of a mapping takes at least 88 bytes, and the buffer has 512 KiB. */
enum { FLOOD_COUNT = 8000, RENAME_COUNT = 8, REUSED_PID = 500 };

FRAME void in_program(int number)
{
	marker(number);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
}

static void flood(void)
{
	static void *page;

	for (int count = 0; count < FLOOD_COUNT; count++) {
		page = mmap(page, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | (page ? MAP_FIXED : 0), -1,
			    0);
		require(page != MAP_FAILED, "mmap");
	}
	/* The smallest reports use up the last room, in which that of an exec or a fork might fit. */
	for (int count = 0; count < RENAME_COUNT; count++)
		prctl(PR_SET_NAME, program_invocation_short_name);
}

/* Unloads the plugin before, so that this one gets its address. Without a path, runs that one again. */
static FRAME void run_plugin(const char *path, int number)
{
	static void *library;

	if (path && library)
		dlclose(library);
	if (path)
		library = dlopen(path, RTLD_NOW);
	void (*run)(int) = library ? (void (*)(int))dlsym(library, "plugin_run") : NULL;

	require(run != NULL, "dlopen");
	run(number);
	NO_TAIL_CALL();
}

/* The same plugin is loaded before the flood and after it, and only in between is the other one there. */
static void swap_plugins(const char *one, const char *two)
{
	run_plugin(one, 1);
	await_test();
	run_plugin(two, 2);
	run_plugin(one, 3);
	flood();
	run_plugin(two, 4);
	run_plugin(one, 5);
	in_program(6);
	await_test();
	run_plugin(NULL, 7);
	run_plugin(two, 8);
}

/* It is still swapping when the daemon goes on, up to the test's next line. */
static void churn_plugins(const char *one, const char *two)
{
	await_test();
	flood();
	puts("ready");
	fflush(stdout);
	while (!poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0)) {
		run_plugin(one, 1);
		run_plugin(two, 2);
	}
}

/* For a pid namespace of its own, where the pid is free. */
static int fork_with_pid(pid_t pid)
{
	struct clone_args arguments = {.exit_signal = SIGCHLD, .set_tid = (unsigned long)&pid, .set_tid_size = 1};

	return (int)syscall(SYS_clone3, &arguments, sizeof(arguments));
}

static void run_child(int pid, char **program)
{
	require(pid >= 0, "fork");
	if (pid) {
		waitpid(pid, NULL, 0);
	} else if (program) {
		execv(*program, program);
		require(0, *program);
	} else {
		in_program(1);
		await_test();
		flood();
		_exit(0);
	}
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	stay_on_this_cpu();
	if (!strcmp(name, "plugins") && argc == 4) {
		swap_plugins(argv[2], argv[3]);
	} else if (!strcmp(name, "churn") && argc == 4) {
		churn_plugins(argv[2], argv[3]);
	} else if (!strcmp(name, "exec") && argc > 2) {
		in_program(1);
		await_test();
		flood();
		run_child(0, argv + 2);
	} else if (!strcmp(name, "fork") && argc > 2) {
		in_program(1);
		await_test();
		flood();
		run_child(fork(), argv + 2);
	} else if (!strcmp(name, "reuse") && argc > 2) {
		run_child(fork_with_pid(REUSED_PID), NULL);
		run_child(fork_with_pid(REUSED_PID), argv + 2);
	} else if (!strcmp(name, "successor")) {
		in_program(2);
		await_test();
		in_program(3);
	} else {
		fputs("usage: reloader plugins|churn ONE TWO | exec|fork|reuse PROGRAM... | successor\n", stderr);
		return 2;
	}
	return 0;
}

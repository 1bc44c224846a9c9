/*
 * family COUNT: a child starts that many children, which live side by side on one CPU and end one after the other. The
 * first calls work() 5 times, the second 10 times, and so on.
 * family wait: waits for the test.
 */
#include "marker.h"

#include <sched.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>

FRAME int work(int number)
{
	NO_TAIL_CALL();
	return number + 1;
}

FRAME void announce(int number, const char *name)
{
	DTRACE_PROBE2(family, born, number, name);
}

static void live(int number)
{
	char name[20];

	/* Breakpoints outlast a sibling's exit only once the daemon has seen the processes start. */
	usleep(100000);
	snprintf(name, sizeof(name), "child %d", number);
	announce(number, name);
	for (volatile int count = 0; count < 5 * number; count = work(count))
		usleep(100);
	_exit(0);
}

int main(int argc, char **argv)
{
	cpu_set_t one;

	require(argc == 2, "usage: family COUNT|wait");
	if (!strcmp(argv[1], "wait")) {
		await_test();
		return 0;
	}
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int number = fork() ? 0 : (int)strtol(argv[1], NULL, 10); number > 0; number--)
		if (!fork())
			live(number);
	while (wait(NULL) > 0)
		continue;
	return 0;
}

/* frames CASE [COUNT]: stacks that are hard to unwind. */
#include "marker.h"

#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

static volatile int depth_reached;

FRAME void on_signal(int number)
{
	marker(1);
}

FRAME void interrupted(void)
{
	kill(getpid(), SIGUSR1);
	NO_TAIL_CALL();
}

FRAME int compare(const void *left, const void *right)
{
	marker(1);
	return *(const int *)left - *(const int *)right;
}

FRAME void sort_pair(void)
{
	qsort((int[]){2, 1}, 2, sizeof(int), compare);
	NO_TAIL_CALL();
}

/* Each frame takes more than 256 bytes. */
FRAME void recurse(int depth)
{
	volatile char room[256];

	room[0] = 1;
	if (depth > 1)
		recurse(depth - 1);
	else
		marker(1);
	depth_reached += room[0];
}

/* Its frame's address is known only through an expression. */
FRAME void realigned(int size)
{
	volatile char aligned[64] __attribute__((aligned(64))), varying[size];

	aligned[0] = varying[0] = 1;
	recurse(aligned[0] + varying[0]);
	NO_TAIL_CALL();
}

FRAME void read_clock(void)
{
	struct timespec now;

	while (clock() < CLOCKS_PER_SEC / 2)
		for (int index = 0; index < 10000; index++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Its stacks do not compress, so they soon fill a segment. It goes on until it is ended. */
FRAME void make_noise(void)
{
	char noise[16384];

	await_test();
	while (getrandom(noise, sizeof(noise), 0) > 0) {
		marker(1);
		usleep(100);
	}
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
	if (!strcmp(name, "signal"))
		interrupted();
	else if (!strcmp(name, "callback"))
		sort_pair();
	else if (!strcmp(name, "deep") && argc > 2)
		recurse(atoi(argv[2]));
	else if (!strcmp(name, "realigned"))
		realigned(argc * 100);
	else if (!strcmp(name, "clock"))
		read_clock();
	else if (!strcmp(name, "zigzag"))
		for (int index = 0; index < 900000; index++)
			recurse(240 + index % 2);
	else if (!strcmp(name, "noise"))
		make_noise();
	else
		return 2;
	return depth_reached < 0;
}

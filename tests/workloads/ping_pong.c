/* ping_pong ROUNDS: two processes on one CPU pass a byte to and fro. Prints the time for each context switch. */
#include "marker.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

static double now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static long count_switches(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

FRAME void pass(int in, int out, long rounds)
{
	char byte;

	for (long round = 0; round < rounds; round++)
		require(read(in, &byte, 1) == 1 && write(out, &byte, 1) == 1, "pipe");
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
	int there[2], back[2];
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus) && !pipe(there) && !pipe(back), "setting up");
	double start_ns = now_ns();

	if (!fork()) {
		pass(there[0], back[1], rounds);
		return 0;
	}
	require(write(there[1], "", 1) == 1, "pipe");
	pass(back[0], there[1], rounds);
	wait(NULL);
	long switches = count_switches(RUSAGE_SELF) + count_switches(RUSAGE_CHILDREN);

	printf("ns_per_switch %.1f\nswitches %ld\n", (now_ns() - start_ns) / (double)switches, switches);
	return 0;
}

/* prefork WORKERS [guarded]: a master whose workers exist before it is ready, as a server's do. The first worker has a
 * child of its own, which has one too. Once the test releases the master, every process but that makes one marker, with
 * its depth as the number. With "guarded", the last worker forbids inspection. */
#include "marker.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { DEPTH_MAX = 3 };

/* Each is a pipe that tells its readers by being closed. */
static int born[2], released[2];

static void wait_for_children(void)
{
	while (wait(NULL) > 0)
		continue;
}

static void wait_for_close(int *ends)
{
	char byte;

	close(ends[1]);
	require(read(ends[0], &byte, 1) == 0, "read");
}

FRAME void serve(int depth)
{
	close(born[1]);
	wait_for_close(released);
	marker(depth);
	wait_for_children();
	_exit(0);
}

static int fork_child(void)
{
	int pid = fork();

	require(pid >= 0, "fork");
	return pid;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	require(!pipe(born) && !pipe(released), "pipe");
	for (long worker = 1; worker <= count; worker++) {
		int depth = 1;

		if (fork_child())
			continue;
		while (worker == 1 && depth < DEPTH_MAX && !fork_child())
			depth++;
		if (worker == count && argc > 2 && !strcmp(argv[2], "guarded"))
			prctl(PR_SET_DUMPABLE, 0);
		serve(depth);
	}
	wait_for_close(born);
	await_test();
	close(released[1]);
	wait_for_children();
	return 0;
}

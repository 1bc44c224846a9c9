#include "client/agent/stopping.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

/* A thread may wait for a daemon that hangs. Nothing is lost by leaving it. */
enum { GRACE_SECONDS = 5 };

/* Once readable, it stays so. */
static int event = -1;

void stopping_begin(void)
{
	eventfd_write(event, 1);
}

static void take_signal(int number)
{
	int code = errno;

	if (number == SIGALRM)
		_exit(EXIT_SUCCESS);
	alarm(GRACE_SECONDS);
	stopping_begin();
	errno = code;
}

void stopping_catch_signals(void)
{
	static const int caught[] = {SIGTERM, SIGINT, SIGALRM};

	event = eventfd(0, EFD_CLOEXEC);
	for (size_t index = 0; index < ARRAY_LENGTH(caught); index++)
		sigaction(caught[index], &(struct sigaction){.sa_handler = take_signal, .sa_flags = SA_RESTART}, NULL);
}

bool stopping_sleep(uint64_t duration_ns, int socket)
{
	struct pollfd watched[] = {{event, POLLIN}, {socket, POLLRDHUP}};

	return !ppoll(watched, ARRAY_LENGTH(watched),
		      &(struct timespec){(time_t)(duration_ns / NS_PER_SECOND), (long)(duration_ns % NS_PER_SECOND)},
		      NULL);
}

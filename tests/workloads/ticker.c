/* ticker PERIOD_US EPOCH_MS [COUNT]: a futex call in each period. `val` counts the calls, and `val3` is the wall clock
 * in milliseconds since the epoch, so that a record says by itself when it was made. */
#include "marker.h"

#include <time.h>

static FRAME void tick(long number, long long epoch_ms)
{
	static unsigned word;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	syscall(SYS_futex, &word, FUTEX_WAKE, number, NULL, NULL, now.tv_sec * 1000 + now.tv_nsec / 1000000 - epoch_ms);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	require(argc > 2, "usage: ticker PERIOD_US EPOCH_MS [COUNT]");
	long period_us = strtol(argv[1], NULL, 10), count = argc > 3 ? strtol(argv[3], NULL, 10) : -1;

	for (long number = 0; number != count; number++) {
		tick(number, strtoll(argv[2], NULL, 10));
		if (period_us)
			usleep(period_us);
	}
	return 0;
}

/* announcer: spins in two functions, and says so through LTTng before, between and after. */
#include "marker.h"

#include <lttng/tracef.h>
#include <time.h>

static inline __attribute__((always_inline)) void spin(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
		for (volatile int step = 0; step < 100000; step++)
			continue;
}

static FRAME void first_half(void)
{
	spin();
}

static FRAME void second_half(void)
{
	spin();
	NO_TAIL_CALL();
	fflush(stdout);
}

int main(void)
{
	lttng_ust_tracef("start");
	first_half();
	lttng_ust_tracef("middle");
	second_half();
	lttng_ust_tracef("end");
	return 0;
}

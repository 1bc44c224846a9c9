/* cut_stacks spin|sleep|burst|false-return 8|40|100: does that below a frame of so many KiB. */
#include "marker.h"

#include <string.h>
#include <time.h>

enum { BURST_SIZE = 200 };

FRAME void spin(void)
{
	while (clock() < CLOCKS_PER_SEC / 10)
		for (volatile int index = 0; index < 100000; index++)
			continue;
}

FRAME void burst(void)
{
	await_test();
	for (int index = 0; index < BURST_SIZE; index++)
		marker(1);
}

/* The first function of a coroutine may have such a caller. */
FRAME void return_nowhere(void)
{
	void *volatile *record = __builtin_frame_address(0);

	record[0] = record[1] = NULL;
	marker(1);
	_exit(0);
}

FRAME void act(const char *action)
{
	if (!strcmp(action, "spin"))
		spin();
	else if (!strcmp(action, "sleep"))
		for (int index = 0; index < 20; index++)
			usleep(1000);
	else if (!strcmp(action, "burst"))
		burst();
	else
		return_nowhere();
}

/* Its size is fixed, since a frame of varying size would keep a frame pointer. */
#define LARGE_FRAME(size)                              \
	FRAME void below_##size(const char *action)    \
	{                                              \
		volatile char room[(size) << 10];      \
                                                       \
		memset((char *)room, 0, sizeof(room)); \
		act(action + room[0]);                 \
		NO_TAIL_CALL();                        \
	}
LARGE_FRAME(8)
LARGE_FRAME(40)
LARGE_FRAME(100)

int main(int argc, char **argv)
{
	require(argc == 3, "two arguments");
	if (!strcmp(argv[2], "100"))
		below_100(argv[1]);
	else if (!strcmp(argv[2], "40"))
		below_40(argv[1]);
	else
		below_8(argv[1]);
	return 0;
}

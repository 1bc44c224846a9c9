/* allocator: three functions call malloc() 16 times each, for 4 MiB, 1 MiB and 64 KiB in all. Then it sleeps. */
#include "marker.h"

void *volatile block;

FRAME void large(void)
{
	block = malloc(256 << 10);
	free(block);
}

FRAME void medium(void)
{
	block = malloc(64 << 10);
	free(block);
}

FRAME void small(void)
{
	block = malloc(4 << 10);
	free(block);
}

FRAME void nap(void)
{
	usleep(20000);
	block = NULL;
}

int main(void)
{
	for (int round = 0; round < 16; round++) {
		large();
		medium();
		small();
	}
	nap();
	return 0;
}

/* probed: a function and a USDT probe, each reached three times with known arguments, once of them in a child. */
#include "marker.h"

#include <sys/wait.h>

#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier): the header's name */
#include <sys/sdt.h>

unsigned short shop_sold_semaphore __attribute__((section(".probes")));
long stock = 5000000000;
short prices[4] = {-7, 300, 9, 1};
volatile double total;

FRAME void sell(const char *item, int count, double discount, unsigned char shelf, long *store)
{
	total += discount + shelf + (double)*store + *item;
	if (shop_sold_semaphore)
		DTRACE_PROBE4(shop, sold, count, stock, prices[shelf], 42);
}

int main(void)
{
	sell("apple", -3, 0.5, 0, &stock);
	sell("pear", 4, 0.5, 1, &stock);
	if (!fork()) {
		sell("plum", 5, 0.5, 2, &stock);
		_exit(0);
	}
	wait(NULL);
	return 0;
}

/* carrier [offset]: passes EventHeader payloads to a function, whose uprobe can stand in for a user_events tracepoint.
 * With an argument, it prints where in its file that function is. */
#include "marker.h"

#include <string.h>

extern const char __executable_start[]; /* NOLINT(bugprone-reserved-identifier) */

static FRAME void emit(const char *payload)
{
	__asm__ volatile("" : : "r"(payload) : "memory");
}

static FRAME void sell(char level, char price)
{
	static const char sale[] = "\7\0\0\0\0\0\0\0"
				   "\22\0\1\0"
				   "Sale\0price\0\2item\0\7"
				   "\0tea";
	char payload[64] = {0};

	memcpy(payload, sale, sizeof(sale));
	payload[7] = level;
	payload[30] = price;
	emit(payload);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return printf("%#tx\n", (const char *)emit - __executable_start) < 0;
	for (char price = 1; price <= 4; price++)
		sell((char)(price % 2 ? 4 : 5), price);
	emit((char[64]){-1, [7] = 4});
	return 0;
}

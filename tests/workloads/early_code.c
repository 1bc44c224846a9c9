/* A library to preload. Before the program starts, it yields the CPU for half a second from machine code that it has
 * written itself, as a program does that has a JIT compiler of its own. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* For x86-64: sets up a frame, calls its argument, and returns. */
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

static __attribute__((constructor)) void run_generated_code(void)
{
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		abort();
	memcpy(page, code, sizeof(code));
	for (int round = 0; round < 50; round++) {
		((void (*)(int (*)(void)))page)(sched_yield);
		usleep(10000);
	}
}

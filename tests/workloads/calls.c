/* calls: when told, makes 600 system calls whose arguments vary, the same on every run, under changing names. */
#include "marker.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static const char *const paths[] = {
	"/nowhere/a.conf", "/nowhere/b.CONF", "/nowhere/[x]", "", "/dev/null/\xff", "/dev", NULL, (const char *)8};
static const int64_t offsets[] = {0, 1, -1, 127, 128, -4096, INT64_MAX, INT64_MIN, 4294967296};
static const char *const names[] = {"alpha", "beta", "12", "al pha"};

#define PICK(list) (list)[next_random() % (sizeof(list) / sizeof((list)[0]))]

static unsigned next_random(void)
{
	static uint64_t seed = 1;

	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return seed >> 33;
}

/* In a page that is not there until the kernel reads the path from it. */
static const char *untouched(const char *path)
{
	int fd = memfd_create("path", 0);

	require(write(fd, path, strlen(path) + 1) > 0, "write");
	path = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	return path;
}

int main(void)
{
	await_test();
	for (int index = 0; index < 200; index++) {
		const char *path = PICK(paths);
		int64_t offset = PICK(offsets);
		int folder = next_random() % 2 ? AT_FDCWD : 77;

		if (index % 10 == 0)
			prctl(PR_SET_NAME, PICK(names));
		syscall(SYS_lseek, index % 3 - 1, offset, index % 4);
		syscall(SYS_faccessat, folder, index % 7 ? path : untouched("/nowhere/late.conf"), index % 8);
		syscall(SYS_readlinkat, folder, index % 5 ? path : untouched("/nowhere/late"), (char[8]){0},
			1 + index % 8);
	}
	return 0;
}

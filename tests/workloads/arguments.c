/* arguments FILE: system calls with known arguments. FILE must hold a path that ends with a NUL byte. */
#include "marker.h"

#include <fcntl.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
	require(argc == 2, "usage: arguments FILE");
	int fd = open(argv[1], O_RDONLY);
	/* The page is not there until the kernel reads the path from it. */
	const char *untouched = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0);

	require(untouched != MAP_FAILED, argv[1]);
	syscall(SYS_unlinkat, AT_FDCWD, (char[]){"/nowhere/plain"}, 1);
	syscall(SYS_unlinkat, AT_FDCWD, untouched, AT_REMOVEDIR);
	syscall(SYS_unlinkat, AT_FDCWD, (const char *)8, 3);
	syscall(SYS_unlinkat, AT_FDCWD, NULL, 4);
	syscall(SYS_unlinkat, AT_FDCWD, (char[]){"=1+1,\"\xff\033[31m\n"}, 5);
	syscall(SYS_lseek, -1, -9007199254740993LL, 0);
	syscall(SYS_pread64, -1, (void *)0xfedcba9876543210ULL, 18446744073709551615ULL, 9007199254740992LL);
	return 0;
}

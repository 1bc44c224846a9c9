/* moved_code anonymous|memfd all|part: replaces its own code by a copy, as programs do to have it in huge pages. Then
 * it waits for the test, and makes a marker. With `part`, the last page stays in the file. */
#include "marker.h"

#include <string.h>
#include <sys/mman.h>

extern char first_code[] __asm__("_init"), etext[];

FRAME void leaf(void)
{
	marker(1);
}

FRAME void middle(void)
{
	leaf();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	size_t page_size = getpagesize();
	char *start = first_code - (size_t)first_code % page_size;

	require(argc == 3, "two arguments");
	size_t size = ((etext - start - 1) / page_size + !strcmp(argv[2], "all")) * page_size;
	int fd = strcmp(argv[1], "memfd") ? -1 : memfd_create("text", 0);

	require(fd < 0 || !ftruncate(fd, (off_t)size), "ftruncate");
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	require(copy != MAP_FAILED, "mmap");
	memcpy(copy, start, size);
	require(!mprotect(copy, size, PROT_READ | PROT_EXEC), "mprotect");
	require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start, "mremap");
	/* The kernel reports no mremap(), but it does report a change of protection. */
	require(!mprotect(start, size, PROT_READ | PROT_WRITE | PROT_EXEC), "mprotect");
	await_test();
	middle();
	return 0;
}

/* This makes the code longer than a page of any size. */
__asm__(".pushsection .text.padding, \"ax\"\n.skip 65536\n.popsection");

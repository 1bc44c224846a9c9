/* zip_loader ZIP OFFSET: maps the code of the library that is stored at that offset, as Android's linker does, and
 * calls its entry point, which calls back. With -DLIBRARY this is that library, which needs no relocation. */
#ifdef LIBRARY
static __attribute__((noinline)) void zipped_inner(void (*callback)(void))
{
	callback();
	__asm__ volatile("" ::: "memory");
}

void zipped_entry(void (*callback)(void))
{
	zipped_inner(callback);
	__asm__ volatile("" ::: "memory");
}
#else
#include "marker.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

FRAME void called_back(void)
{
	marker(1);
}

int main(int argc, char **argv)
{
	require(argc == 3, "two arguments");
	int fd = open(argv[1], O_RDONLY);
	off_t start = atol(argv[2]);
	const Elf64_Ehdr *header = mmap(NULL, getpagesize(), PROT_READ, MAP_PRIVATE, fd, start);

	require(header != MAP_FAILED, argv[1]);
	const Elf64_Phdr *segment = (const Elf64_Phdr *)((const char *)header + header->e_phoff);

	while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
		segment++;
	size_t lead = segment->p_offset % getpagesize();
	char *code = mmap(NULL, lead + segment->p_filesz, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd,
			  start + (off_t)(segment->p_offset - lead));

	require(code != MAP_FAILED, "mmap");
	((void (*)(void (*)(void)))(code + lead + (header->e_entry - segment->p_vaddr)))(called_back);
	return 0;
}
#endif

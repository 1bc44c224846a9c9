/* generated map|dump|double: runs machine code that it has written itself, and names it as a JIT runtime would. With
 * `dump`, a second function then takes the first one's address. `double` is like `map`, but writes the code through one
 * mapping of a memfd and runs it through another, as .NET does. Prints the path of the file with the names. */
#include "marker.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

/* Sets up a frame, calls its second argument with its first, and returns. */
#ifdef __aarch64__
static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#else
static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#endif

static void (*function)(int, void (*)(int));

FRAME void called_back(int number)
{
	marker(number);
}

FRAME void enter_generated(int number)
{
	function(number, called_back);
	NO_TAIL_CALL();
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void dump_load(FILE *dump, const char *name)
{
	struct {
		uint32_t kind, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t address, code_address, code_size, index;
	} load = {0,
		  sizeof(load) + strlen(name) + 1 + sizeof(code),
		  now_ns(),
		  getpid(),
		  gettid(),
		  (uintptr_t)function,
		  (uintptr_t)function,
		  sizeof(code),
		  0};

	fwrite(&load, sizeof(load), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, sizeof(code), 1, dump);
}

static void run_with_dump(FILE *dump)
{
	struct {
		uint32_t magic, version, size, machine, padding, pid;
		uint64_t time, flags;
	} header = {0x4A695444, 1, sizeof(header), 0, 0, getpid(), now_ns(), 0};

	fwrite(&header, sizeof(header), 1, dump);
	require(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED, "mmap");
	dump_load(dump, "first tenant");
	enter_generated(1);
	dump_load(dump, "second tenant");
	enter_generated(2);
}

static void run_in_child(void)
{
	if (!fork()) {
		enter_generated(2);
		_exit(0);
	}
	wait(NULL);
}

static char *map_twice(void)
{
	int fd = memfd_create("doublemapper", 0);
	off_t offset = 1 << 20;

	require(!ftruncate(fd, 1LL << 41), "ftruncate");
	char *writable = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);

	require(writable != MAP_FAILED, "mmap");
	memcpy(writable, code, sizeof(code));
	return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, fd, offset);
}

static char *map_once(void)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return page == MAP_FAILED ? page : memcpy(page, code, sizeof(code));
}

int main(int argc, char **argv)
{
	int is_dump = argc > 1 && !strcmp(argv[1], "dump");
	char path[64], *page = argc > 1 && !strcmp(argv[1], "double") ? map_twice() : map_once();

	require(page != MAP_FAILED, "mmap");
	function = (void (*)(int, void (*)(int)))page;
	__builtin___clear_cache(page, page + sizeof(code));
	snprintf(path, sizeof(path), is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	FILE *names = fopen(path, "w+");

	require(names != NULL, path);
	if (is_dump) {
		run_with_dump(names);
	} else {
		/* As it would be after an editor on another system had saved it. */
		fprintf(names, "\r\n  0x%lX\t%zx  mapped function \r\nno address here\r\n", (unsigned long)page,
			sizeof(code));
		enter_generated(1);
		fflush(names);
		run_in_child();
	}
	fclose(names);
	puts(path);
	await_test();
	return 0;
}

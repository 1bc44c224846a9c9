#include "client/host_files.h"

#include "base/file.h"

#include <elf.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>

enum { PAGE_SIZE_MIN = 4096 };

static char *perf_cache(void)
{
	const char *chosen = getenv("PERF_BUILDID_DIR");

	return chosen && *chosen ? string_copy(chosen) : string_format("%s/.debug", getenv("HOME") ?: "");
}

json_t *host_describe(void)
{
	AUTO_FREE char *cache = perf_cache(), *hex = hex_encode(bytes_of_string(cache));
	AUTO_VECTOR byte_vector boot_id = {0};
	struct utsname names;

	uname(&names);
	error_free(file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot_id));
	return json_pack("{s:o, s:o, s:s, s:o}", "name", json_text(names.nodename), "release", json_text(names.release),
			 "perf_cache_hex", hex, "boot_id", json_text(text_terminate(&boot_id)));
}

/* A file that replaces another often gets its inode's number, but not its generation. */
static bool is_same_file(int fd, uint64_t inode, uint32_t wanted_generation)
{
	long generation = 0;
	struct stat status;

	if (fstat(fd, &status) || status.st_ino != inode)
		return false;
	return !wanted_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == wanted_generation;
}

static int open_with_magic(const json_t *parameters, const char *magic)
{
	AUTO_FREE char *path = hex_decode(json_get_string(parameters, "path_hex", ""));
	AUTO_CLOSE int fd = path ? regular_file_reopen(open(path, O_PATH | O_CLOEXEC)) : -1;
	uint64_t inode = json_get_integer(parameters, "inode");
	AUTO_FREE char *start = memory_allocate(strlen(magic) + 1, 1);

	if (pread(fd, start, strlen(magic), 0) < 0 || strcmp(start, magic) != 0)
		return -1;
	return !inode || is_same_file(fd, inode, json_get_integer(parameters, "generation")) ? take_fd(&fd) : -1;
}

/* A library that can be mapped from a zip file is not compressed, and starts on a page. */
static bool holds_mappable_library(int fd)
{
	char start[SELFMAG];

	for (off_t offset = PAGE_SIZE_MIN; pread(fd, start, sizeof(start), offset) == sizeof(start);
	     offset += PAGE_SIZE_MIN)
		if (!memcmp(start, ELFMAG, sizeof(start)))
			return true;
	return false;
}

int host_open_elf_file(const json_t *parameters)
{
	int fd = open_with_magic(parameters, ELFMAG);

	if (fd >= 0)
		return fd;
	AUTO_CLOSE int zip = open_with_magic(parameters, "PK\3\4");

	return holds_mappable_library(zip) ? take_fd(&zip) : -1;
}

int host_open_jitdump(const json_t *parameters)
{
	return open_with_magic(parameters, "DTiJ");
}

int host_open_pdb(const json_t *parameters)
{
	return open_with_magic(parameters, "Microsoft C/C++ MSF 7.00\r\n");
}

/* Anyone can make a link there. */
int host_open_perf_map(const json_t *parameters)
{
	AUTO_FREE char *path = string_format("/tmp/perf-%d.map", (int)json_get_integer(parameters, "pid"));

	return regular_file_reopen(open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

static bool is_running_kernel(const char *build_id)
{
	AUTO_VECTOR byte_vector notes = {0};

	error_free(file_read(AT_FDCWD, "/sys/kernel/notes", &notes));
	AUTO_FREE char *hex = hex_encode((struct bytes){notes.items, notes.count});

	return strstr(hex, build_id);
}

/* It cannot be mapped, so it is copied. A kernel that hides its addresses gives zeroes. */
static int copy_running_symbols(void)
{
	AUTO_VECTOR byte_vector text = {0};
	AUTO_CLOSE int fd = memfd_create("kallsyms", MFD_CLOEXEC);
	struct error *error =
		file_read(AT_FDCWD, "/proc/kallsyms", &text) ?: file_write_all(fd, text.items, text.count);

	error_free(error);
	return error || !memmem(text.items, text.count, "\nffff", strlen("\nffff")) ? -1 : take_fd(&fd);
}

int host_open_kernel_symbols(const json_t *parameters, bool *is_running)
{
	const char *id = json_get_string(parameters, "build_id", "");
	AUTO_FREE char *cache = perf_cache(), *path = string_format("%s/[kernel.kallsyms]/%s/kallsyms", cache, id);

	if (id[strspn(id, "0123456789abcdef")])
		return -1;
	/* The cache may be from another boot, with its modules elsewhere. */
	int fd = is_running_kernel(id) ? copy_running_symbols() : -1;

	*is_running = fd >= 0;
	return fd >= 0 ? fd : regular_file_reopen(open(path, O_PATH | O_CLOEXEC));
}

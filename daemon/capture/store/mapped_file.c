#include "capture/store/mapped_file.h"

#include "base/file.h"
#include "capture/processes/procfs.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

int task_path_open(int tid, const char *path)
{
	AUTO_FREE char *root_path = string_format("/proc/%d/root", tid);
	AUTO_CLOSE int root = open(root_path, O_PATH | O_CLOEXEC);
	struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};

	return root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static bool same_file(const struct file_identity *a, const struct file_identity *b)
{
	return a->inode == b->inode && a->device_major == b->device_major && a->device_minor == b->device_minor;
}

/* On btrfs and overlayfs a mapping shows another device than stat() does, so there we compare mapping with mapping. */
static bool maps_as(int fd, const struct file_identity *wanted)
{
	void *address = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	AUTO_VECTOR byte_vector maps = {0};
	struct procfs_mapping mapping;
	bool matches = false;

	if (address == MAP_FAILED)
		return false;
	for (char *text = procfs_read(getpid(), "maps", &maps); procfs_next_mapping(&text, &mapping);)
		if (mapping.start == (uintptr_t)address)
			matches = same_file(&mapping.file, wanted);
	munmap(address, 1);
	return matches;
}

static int verify(int path_fd, const struct file_identity *wanted)
{
	AUTO_CLOSE int fd = regular_file_reopen(path_fd);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -1;
	struct file_identity found = {major(status.st_dev), minor(status.st_dev), status.st_ino, 0};
	bool is_virtual_device = !found.device_major;

	return same_file(&found, wanted) || (is_virtual_device && maps_as(fd, wanted)) ? take_fd(&fd) : -1;
}

int mapped_file_open(const struct change_record *mapping, const char *path)
{
	AUTO_FREE char *link =
		string_format("/proc/%d/map_files/%llx-%llx", mapping->tid, mapping->start, mapping->end);
	int fd = verify(open(link, O_PATH | O_CLOEXEC), &mapping->file);
	/* A process that has ended leaves its parent, likely in the same container, and our own view. */
	int viewpoints[] = {mapping->tid, mapping->pid, mapping->parent_pid, getpid()};

	for (size_t index = 0; fd < 0 && index < ARRAY_LENGTH(viewpoints); index++)
		fd = verify(task_path_open(viewpoints[index], path), &mapping->file);
	return fd;
}

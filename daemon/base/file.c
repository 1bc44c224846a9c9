#include "base/file.h"

#include "base/text.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <mntent.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct error *file_read(int folder, const char *path, byte_vector *out)
{
	AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	ssize_t size;

	if (fd < 0)
		return error_errno("cannot open %s", path);
	do {
		vector_reserve(out, out->count + 4096);
		size = TEMP_FAILURE_RETRY(read(fd, out->items + out->count, out->capacity - out->count));
		if (size < 0)
			return error_errno("cannot read %s", path);
		out->count += size;
	} while (size);
	text_terminate(out);
	return NULL;
}

struct error *file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (written < 0)
			return error_errno("cannot write");
		done += written;
	}
	return NULL;
}

struct error *file_replace(int folder, const char *name, struct bytes content)
{
	AUTO_FREE char *temporary = string_format("%s.new", name);
	AUTO_CLOSE int fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	struct error *error = fd < 0 ? error_errno("cannot create") : file_write_all(fd, content.data, content.size);

	if (!error && (fsync(fd) || renameat(folder, temporary, folder, name) || fsync(folder)))
		error = error_errno("cannot save");
	if (!error)
		return NULL;
	unlinkat(folder, temporary, 0);
	return error_wrap(error, "%s", name);
}

int file_create_unnamed(const char *folder, mode_t mode)
{
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);

	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd;
	/* NFS and FAT have no such files, so there it has a name for an instant. */
	AUTO_FREE char *path = string_format("%s/.tracectl-XXXXXX", folder);

	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

struct error *file_map(int fd, struct bytes *out)
{
	struct stat status;

	*out = (struct bytes){0};
	if (fstat(fd, &status))
		return error_errno("cannot inspect the file");
	if (!status.st_size)
		return NULL;
	void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (data == MAP_FAILED)
		return error_errno("cannot map the file");
	*out = (struct bytes){data, status.st_size};
	return NULL;
}

void file_release(struct bytes part)
{
	uintptr_t mask = getpagesize() - 1, first = ((uintptr_t)part.data + mask) & ~mask,
		  end = ((uintptr_t)part.data + part.size) & ~mask;

	if (first < end)
		madvise((void *)first, end - first, MADV_DONTNEED);
}

void file_unmap(struct bytes *mapped)
{
	if (mapped->size)
		munmap((void *)mapped->data, mapped->size);
	*mapped = (struct bytes){0};
}

int regular_file_reopen(int path_fd)
{
	AUTO_CLOSE int owned = path_fd;
	AUTO_FREE char *link = string_format("/proc/self/fd/%d", owned);
	struct stat status;

	/* Opening a device or a FIFO could block, or do something. */
	if (owned < 0 || fstat(owned, &status) || !S_ISREG(status.st_mode))
		return -1;
	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

bool path_is_jitdump(const char *path)
{
	return !fnmatch("*/jit-[0-9]*.dump", path, 0);
}

const char *temporary_folder(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/tmp";
}

struct error *folder_create(const char *path, mode_t mode)
{
	AUTO_FREE char *copy = string_copy(path);

	for (char *slash = strchr(copy + (*copy == '/'), '/'); slash && slash[1]; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(copy, 0755) && errno != EEXIST)
			return error_errno("cannot create %s", copy);
		*slash = '/';
	}
	return mkdir(path, mode) && errno != EEXIST ? error_errno("cannot create %s", path) : NULL;
}

struct error *folder_open(int parent, const char *path, int *out)
{
	*out = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *out < 0 ? error_errno("cannot open %s", path) : NULL;
}

struct error *folder_ensure(int parent, const char *name, int *out)
{
	if (mkdirat(parent, name, 0700) && errno != EEXIST)
		return error_errno("cannot create %s", name);
	return folder_open(parent, name, out);
}

struct error *folder_open_cgroup(const char *path, int *out)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char text[2 * PATH_MAX];
	struct mntent mount;

	*out = -1;
	if (!mounts)
		return error_errno("cannot open /proc/self/mounts");
	while (*out < 0 && getmntent_r(mounts, &mount, text, sizeof(text))) {
		AUTO_FREE char *whole = string_format("%s/%s", mount.mnt_dir, path);

		if (!strcmp(mount.mnt_type, "cgroup2"))
			*out = open(whole, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	endmntent(mounts);
	return NULL;
}

struct error *folder_list(int parent, const char *path, string_vector *out)
{
	struct dirent **entries;
	int count = scandirat(parent, path, &entries, NULL, versionsort);

	if (count < 0)
		return error_errno("cannot list %s", path);
	for (int index = 0; index < count; index++) {
		if (!STRING_IS_ONE_OF(entries[index]->d_name, ".", ".."))
			vector_push(out, string_copy(entries[index]->d_name));
		free(entries[index]);
	}
	free(entries);
	return NULL;
}

struct error *folder_remove(int parent, const char *name)
{
	AUTO_CLOSE int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_STRINGS string_vector entries = {0};

	if (folder < 0)
		return error_errno("cannot open %s", name);
	TRY(folder_list(folder, ".", &entries));
	vector_for_each(entry, &entries) {
		if (!unlinkat(folder, *entry, 0))
			continue;
		if (errno != EISDIR)
			return error_errno("cannot remove %s", *entry);
		TRY(folder_remove(folder, *entry));
	}
	return unlinkat(parent, name, AT_REMOVEDIR) ? error_errno("cannot remove %s", name) : NULL;
}

#include "client/source_code.h"

#include "base/clock.h"
#include "base/file.h"

#include <sys/stat.h>

enum { CHECKED_SIZE = 4096 };

/* A traced program chooses the path, so what is no text is not handed over. */
static int open_text(const char *path)
{
	AUTO_CLOSE int fd = regular_file_reopen(open(path, O_PATH | O_CLOEXEC));
	char start[CHECKED_SIZE];
	struct stat status;

	/* The files of /proc have no size, and reading one may block or take its content away. */
	if (fstat(fd, &status) || !status.st_size)
		return -1;
	ssize_t size = pread(fd, start, sizeof(start), 0);

	return size > 0 && !memchr(start, '\0', size) ? take_fd(&fd) : -1;
}

/* The program may have been built elsewhere, so ever shorter endings of the path are tried. */
static int open_beneath(const char *folder, const char *path)
{
	for (const char *ending = path; *ending; ending += strcspn(ending, "/")) {
		ending += strspn(ending, "/");
		AUTO_FREE char *candidate = string_format("%s/%s", folder, ending);
		int fd = open_text(candidate);

		if (fd >= 0)
			return fd;
	}
	return -1;
}

static void set_modified(json_t *reply, const char *key, const struct stat *status)
{
	json_set_integer(reply, key,
			 (int64_t)((uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec));
}

int source_code_open(const struct source_search *search, const json_t *parameters, json_t *reply)
{
	AUTO_FREE char *path = hex_decode(json_get_string(parameters, "path_hex", ""));
	AUTO_FREE char *binary = hex_decode(json_get_string(parameters, "binary_path_hex", ""));
	struct stat status;
	int fd = -1;

	if (!path || !binary)
		return -1;
	vector_for_each(folder, &search->folders)
		fd = fd >= 0 ? fd : open_beneath(*folder, path);
	fd = fd >= 0 ? fd : open_text(path);
	if (!fstat(fd, &status))
		set_modified(reply, "modified_unix_ns", &status);
	if (!stat(binary, &status))
		set_modified(reply, "binary_modified_unix_ns", &status);
	return fd;
}

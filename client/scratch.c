#include "client/scratch.h"

#include "base/file.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

static struct error *refuse(void)
{
	return error_advise(error_errno("cannot create a file in %s", temporary_folder()),
			    "set TMPDIR to another folder");
}

/* A zip archive, or gzip or zstd data. pzstd starts its own with a skippable frame. */
static bool may_hold_folders(int source)
{
	char start[2] = "";
	struct stat status;

	if (!fstat(source, &status) && S_ISDIR(status.st_mode))
		return true;
	return pread(source, start, sizeof(start), 0) > 0 &&
	       (!memcmp(start, "PK", sizeof(start)) || !memcmp(start, "\x1f\x8b", sizeof(start)) ||
		!memcmp(start, "\x28\xb5", sizeof(start)) || ((start[0] & 0xf0) == 0x50 && start[1] == 0x2a));
}

static _Noreturn void remove_at_end(const char *path, int lifeline)
{
	sigset_t all;
	char nothing;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (read(STDIN_FILENO, &nothing, 1) > 0)
		continue;
	_exit(folder_remove(AT_FDCWD, path) != NULL);
}

struct error *scratch_open(struct scratch *scratch, int source)
{
	AUTO_FREE char *path = string_format("%s/tracectl-XXXXXX", temporary_folder());
	int ends[2];

	if (!may_hold_folders(source))
		return NULL;
	if (pipe2(ends, O_CLOEXEC))
		return error_errno("cannot create a pipe");
	AUTO_CLOSE int far_end = ends[0], near_end = ends[1];

	/* Most folders are read where they are. The converter must still be told to be ready for CTF. */
	if (!mkdtemp(path)) {
		int code = errno;

		scratch->folder = openat(source, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		errno = code;
		return scratch->folder < 0 ? refuse() : NULL;
	}
	scratch->janitor = fork();
	if (!scratch->janitor)
		remove_at_end(path, far_end);
	if (scratch->janitor < 0)
		return error_first(error_errno("cannot start a process"), folder_remove(AT_FDCWD, path));
	scratch->lifeline = take_fd(&near_end);
	return folder_open(AT_FDCWD, path, &scratch->folder);
}

struct error *scratch_create_file(const struct scratch *scratch, const char *name, int *out)
{
	if (!name) {
		*out = file_create_unnamed(temporary_folder(), 0600);
		return *out < 0 ? refuse() : NULL;
	}
	if (scratch->janitor <= 0)
		return error_new("there is no folder to unpack into; set TMPDIR to one that you can write to");
	if (fnmatch("+([0-9])/@(metadata|+([0-9]))", name, FNM_EXTMATCH))
		return error_usage("the converter may not create '%s'", name);
	AUTO_FREE char *folder = memory_copy(name, strcspn(name, "/"));

	mkdirat(scratch->folder, folder, 0700);
	*out = openat(scratch->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return *out < 0 ? refuse() : NULL;
}

void scratch_close(struct scratch *scratch)
{
	cleanup_close(&scratch->folder);
	if (scratch->janitor <= 0)
		return;
	close(scratch->lifeline);
	waitpid(scratch->janitor, NULL, 0);
	scratch->janitor = 0;
}

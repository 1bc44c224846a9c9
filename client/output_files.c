#include "client/output_files.h"

#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

enum { OUTPUTS_MAX = 32 };

#define FORMAT_ROW(exporter, name, traits, ...) {name, traits, {__VA_ARGS__}},
#define FORMAT_NAME(exporter, name, ...) ", " name
#define FORMAT_ENDING(exporter, name, traits, ending, ...) ending ", "
#define FORMAT_NAMES (&OUTPUT_FORMATS(FORMAT_NAME)[2])

static const struct format {
	const char *name;
	enum format_traits traits;
	const char *endings[3];
} formats[] = {OUTPUT_FORMATS(FORMAT_ROW)};

const struct option_spec output_option_specs[] = {
	{"--output", "FILE", "write this file; - is standard output; may be repeated", 'o', .offers = "files"},
	{"--format", "NAME", "if not by the file's ending", .choices = FORMAT_NAMES},
	{0},
};

static const struct format *format_of_path(const char *path)
{
	const struct format *best = NULL;
	size_t best_length = 0;

	for (const struct format *format = formats; format < formats + ARRAY_LENGTH(formats); format++) {
		for (const char *const *ending = format->endings; *ending; ending++) {
			size_t length = strlen(*ending);

			if (length > best_length && length <= strlen(path) &&
			    !strcasecmp(path + strlen(path) - length, *ending)) {
				best = format;
				best_length = length;
			}
		}
	}
	return best;
}

static struct error *choose_format(struct output_file *file, const char *chosen, const char *fallback)
{
	const struct format *format = chosen ? NULL : format_of_path(file->path);
	const char *name = chosen ?: fallback;

	for (size_t index = 0; !format && name && index < ARRAY_LENGTH(formats); index++)
		if (!strcasecmp(name, formats[index].name))
			format = &formats[index];
	if (!format && chosen)
		return error_usage("no format '%s'; choose one of %s", chosen, FORMAT_NAMES);
	if (!format)
		return error_usage("the name '%s' tells no format that tracectl writes; end it in " OUTPUT_FORMATS(
					   FORMAT_ENDING) "or give --format",
				   file->path);
	file->format = format->name;
	file->traits = format->traits;
	return NULL;
}

static bool is_stdout(const struct output_file *file)
{
	return STRING_IS_ONE_OF(file->path, "-", "/dev/stdout");
}

/* Leaves the target NULL for what cannot be replaced by renaming. */
static struct error *find_target(struct output_file *file)
{
	struct stat status;
	bool exists = !stat(file->path, &status);

	if (!exists && errno != ENOENT)
		return error_errno("cannot write %s", file->path);
	if (exists && S_ISDIR(status.st_mode))
		return error_new("cannot write %s: it is a folder; name a file", file->path);
	if (exists && !S_ISREG(status.st_mode))
		return NULL;
	file->target = realpath(file->path, NULL) ?: string_copy(file->path);
	AUTO_FREE char *copy = string_copy(file->target);

	return access(dirname(copy), W_OK | X_OK) || (exists && access(file->path, W_OK))
		       ? error_errno("cannot write %s", file->path)
		       : NULL;
}

struct error *output_files_add(output_files *files, const char *path, const char *format, const char *fallback)
{
	struct output_file file = {.path = path, .fd = -1};

	if (!*path)
		return error_usage("-o needs a file's name, or - for standard output");
	if (files->count == OUTPUTS_MAX)
		return error_usage("at most %d files can be written at once", OUTPUTS_MAX);
	TRY(choose_format(&file, format, fallback));
	if (is_stdout(&file) && output_files_use_stdout(files))
		return error_usage("only one output can go to standard output");
	if (is_stdout(&file) && isatty(STDOUT_FILENO) && file.traits & FORMAT_BINARY)
		return error_usage("the %s format is not for a terminal; give -o FILE, or redirect standard output",
				   file.format);
	if (is_stdout(&file) && file.traits & FORMAT_SEEKS &&
	    (lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0 || fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND))
		return error_usage("the %s format cannot go into a pipe or be appended, since its header is written "
				   "last; give -o FILE",
				   file.format);
	vector_push(files, file);
	return is_stdout(&file) ? NULL : find_target(&files->items[files->count - 1]);
}

struct error *output_files_add_memory(output_files *files, const char *format, int *out)
{
	*out = memfd_create(format, MFD_CLOEXEC);
	vector_push(files, {"the profile", format, *out < 0 ? -1 : fcntl(*out, F_DUPFD_CLOEXEC, 0)});
	return files->items[0].fd < 0 ? error_errno("cannot create a file in memory") : NULL;
}

struct error *output_files_parse(const struct invocation *invocation, const char *fallback, output_files *out)
{
	vector_for_each(option, &invocation->options)
		if (option_is(option, "--output"))
			TRY(output_files_add(out, option->value, invocation_value(invocation, "--format"), fallback));
	return NULL;
}

bool output_files_use_stdout(const output_files *files)
{
	vector_for_each(file, files)
		if (is_stdout(file))
			return true;
	return false;
}

struct error *output_files_open(output_files *files)
{
	vector_for_each(file, files) {
		AUTO_FREE char *target = string_copy(file->target ?: "");

		if (is_stdout(file))
			file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		else if (file->target)
			file->fd = file_create_unnamed(dirname(target), 0666);
		else
			file->fd = open(file->path, O_WRONLY | O_CLOEXEC);
		if (file->fd < 0)
			return error_errno("cannot write %s", file->path);
	}
	return NULL;
}

/* For a file system that cannot link a file without a name. Sets errno on failure. */
static bool copy_to(int source, const char *path)
{
	AUTO_CLOSE int copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	off_t offset = 0;
	ssize_t size = copy < 0 ? -1 : 1;

	while (size > 0)
		size = sendfile(copy, source, &offset, INT32_MAX);
	return !size && !close(take_fd(&copy));
}

/* A link cannot replace a file, so the output gets a name beside its target first, for the instant until it is renamed.
 * A file that is replaced keeps its mode. */
static struct error *give_temporary_name(struct output_file *file)
{
	AUTO_FREE char *target = string_copy(file->target), *descriptor = string_format("/proc/self/fd/%d", file->fd);
	struct stat replaced;

	file->temporary = string_format("%s/.tracectl-%08x%08x", dirname(target), arc4random(), arc4random());
	if (linkat(AT_FDCWD, descriptor, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) &&
	    !copy_to(file->fd, file->temporary))
		return error_errno("cannot write %s", file->path);
	if (!stat(file->target, &replaced))
		chmod(file->temporary, replaced.st_mode & 0777);
	return NULL;
}

static struct error *name_all(output_files *files)
{
	vector_for_each(file, files) {
		if (file->target)
			TRY(give_temporary_name(file));
		if (close(take_fd(&file->fd)))
			return error_errno("cannot write %s", file->path);
	}
	vector_for_each(file, files) {
		if (file->target && rename(file->temporary, file->target))
			return error_errno("cannot write %s", file->path);
		free(TAKE(file->temporary));
	}
	return NULL;
}

struct error *output_files_commit(output_files *files)
{
	sigset_t all, before;

	/* A signal waits until no temporary name is left. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	struct error *error = name_all(files);

	vector_for_each(file, files) {
		if (file->temporary)
			unlink(file->temporary);
		free(TAKE(file->temporary));
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

void output_files_free(output_files *files)
{
	vector_for_each(file, files) {
		cleanup_close(&file->fd);
		free(file->target);
	}
	vector_free(files);
}

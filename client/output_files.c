#include "client/output_files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { OUTPUTS_MAX = 32 };

const struct option_spec output_option_specs[] = {
	{OPTION_OUTPUT, "--output", "FILE", "write this file; - is standard output; may be repeated", 'o'},
	{OPTION_FORMAT, "--format", "NAME",
	 "pprof, speedscope, folded, html, trace-event, perf, bundle, text, csv or jsonl (by the file's ending)"},
	{0},
};

/* The first ending that fits counts. */
static const struct {
	const char *format, *ending;
} endings[] = {
	{"pprof", ".pb.gz"},	 {"pprof", ".pprof"},	{"trace-event", ".trace.json"},
	{"speedscope", ".json"}, {"folded", ".folded"}, {"bundle", ".tracectl"},
	{"text", ".txt"},	 {"csv", ".csv"},	{"jsonl", ".jsonl"},
	{"html", ".html"},	 {"perf", ".data"},
};

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
static const output_files *volatile unfinished;

static struct error *choose_format(const char *path, const char *chosen, const char *fallback, const char **out)
{
	size_t length = strlen(path);

	*out = chosen ? NULL : fallback;
	for (size_t index = 0; index < ARRAY_LENGTH(endings); index++) {
		const char *ending = endings[index].ending, *format = endings[index].format;

		if (chosen ? !strcasecmp(chosen, format)
			   : length >= strlen(ending) && !strcasecmp(path + length - strlen(ending), ending)) {
			*out = format;
			break;
		}
	}
	if (!*out && chosen)
		return error_usage(
			"no format '%s'; choose pprof, speedscope, folded, html, trace-event, perf, bundle, text, "
			"csv or jsonl",
			chosen);
	if (!*out)
		return error_usage("the name '%s' tells no format that tracectl writes; end it in .pb.gz, "
				   ".speedscope.json, .folded, .html, .trace.json, .data, .tracectl, .csv or .jsonl, "
				   "or give --format",
				   path);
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
	TRY(choose_format(path, format, fallback, &file.format));
	if (is_stdout(&file) && output_files_use_stdout(files))
		return error_usage("only one output can go to standard output");
	if (is_stdout(&file) && isatty(STDOUT_FILENO) && STRING_IS_ONE_OF(file.format, "pprof", "perf", "bundle"))
		return error_usage("the %s format is not for a terminal; give -o FILE, or redirect standard output",
				   file.format);
	if (is_stdout(&file) && !strcmp(file.format, "perf") &&
	    (lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0 || fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND))
		return error_usage("the perf format cannot go into a pipe or be appended, since its header is written "
				   "last; give -o FILE");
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
		if (option->spec->id == OPTION_OUTPUT)
			TRY(output_files_add(out, option->value, invocation_value(invocation, OPTION_FORMAT),
					     fallback));
	return NULL;
}

bool output_files_use_stdout(const output_files *files)
{
	vector_for_each(file, files)
		if (is_stdout(file))
			return true;
	return false;
}

static void remove_temporaries(const output_files *files)
{
	vector_for_each(file, files)
		if (file->temporary)
			unlink(file->temporary);
}

static void end_by_signal(int number)
{
	if (unfinished)
		remove_temporaries(unfinished);
	raise(number);
}

static void guard(const output_files *files)
{
	struct sigaction action = {.sa_handler = end_by_signal, .sa_flags = SA_RESETHAND}, before;

	unfinished = files;
	for (size_t index = 0; index < ARRAY_LENGTH(ending_signals); index++)
		if (!sigaction(ending_signals[index], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(ending_signals[index], &action, NULL);
}

/* A file that is replaced keeps its mode. */
static int create_temporary(struct output_file *file)
{
	mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	file->temporary = string_format(
		"%.*s.tracectl-XXXXXX",
		(int)(strrchr(file->target, '/') ? strrchr(file->target, '/') + 1 - file->target : 0), file->target);
	int fd = mkostemp(file->temporary, O_CLOEXEC);

	if (fd >= 0)
		fchmod(fd, stat(file->target, &status) ? 0666 & ~mask : status.st_mode & 0777);
	return fd;
}

struct error *output_files_open(output_files *files)
{
	guard(files);
	vector_for_each(file, files) {
		if (is_stdout(file))
			file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		else
			file->fd = file->target ? create_temporary(file) : open(file->path, O_WRONLY | O_CLOEXEC);
		if (file->fd < 0)
			return error_errno("cannot write %s", file->path);
	}
	return NULL;
}

struct error *output_files_commit(output_files *files)
{
	vector_for_each(file, files) {
		if (close(take_fd(&file->fd)) || (file->temporary && rename(file->temporary, file->target)))
			return error_errno("cannot write %s", file->path);
		free(TAKE(file->temporary));
	}
	return NULL;
}

void output_files_free(output_files *files)
{
	remove_temporaries(files);
	if (unfinished == files)
		unfinished = NULL;
	vector_for_each(file, files) {
		cleanup_close(&file->fd);
		free(file->target);
		free(file->temporary);
	}
	vector_free(files);
}

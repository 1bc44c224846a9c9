#include "capture/processes/procfs.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>

static void list_numbers(const char *folder, int_vector *out)
{
	AUTO_STRINGS string_vector names = {0};

	error_free(folder_list(AT_FDCWD, folder, &names));
	vector_for_each(name, &names)
		if (isdigit((unsigned char)**name))
			vector_push(out, (int)strtol(*name, NULL, 10));
}

void procfs_list_processes(int_vector *out)
{
	list_numbers("/proc", out);
}

void procfs_list_threads(int pid, int_vector *out)
{
	AUTO_FREE char *folder = string_format("/proc/%d/task", pid);

	list_numbers(folder, out);
}

void procfs_list_cgroup(int cgroup, int_vector *out)
{
	AUTO_STRINGS string_vector names = {0};
	AUTO_VECTOR byte_vector text = {0};

	error_free(file_read(cgroup, "cgroup.procs", &text));
	for (char *rest = text_terminate(&text), *line; (line = strsep(&rest, "\n")) && *line;)
		vector_push(out, (int)strtol(line, NULL, 10));
	error_free(folder_list(cgroup, ".", &names));
	vector_for_each(name, &names) {
		AUTO_CLOSE int child = openat(cgroup, *name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (child >= 0)
			procfs_list_cgroup(child, out);
	}
}

char *procfs_read(int id, const char *name, byte_vector *out)
{
	AUTO_FREE char *path = string_format("/proc/%d/%s", id, name);

	out->count = 0;
	error_free(file_read(AT_FDCWD, path, out));
	return text_terminate(out);
}

static long last_number(char *text, const char *key)
{
	AUTO_FREE char *start = string_format("\n%s", key);
	char *line = strstr(text, start);

	if (!line)
		return -1;
	*strchrnul(line + 1, '\n') = '\0';
	const char *tab = strrchr(line, '\t');

	return tab ? strtol(tab, NULL, 10) : -1;
}

long procfs_status_number(int id, const char *key)
{
	AUTO_VECTOR byte_vector text = {0};

	return last_number(procfs_read(id, "status", &text), key);
}

int64_t procfs_start_ticks(int pid)
{
	enum { NAME_FIELD = 2, START_FIELD = 22 };
	AUTO_VECTOR byte_vector text = {0};
	/* The name is in parentheses, and may hold anything. */
	const char *next = strrchr(procfs_read(pid, "stat", &text), ')');

	for (int field = NAME_FIELD; next && field < START_FIELD; field++)
		next = strchr(next + 1, ' ');
	return next ? strtoll(next, NULL, 10) : -1;
}

uint64_t procfs_start_ns(int pid)
{
	int64_t start_ns = procfs_start_ticks(pid) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	int64_t now_ns = (int64_t)clock_now_ns(), slept_ns = clock_read_ns(CLOCK_BOOTTIME) - now_ns;

	return start_ns > slept_ns ? start_ns - slept_ns : 0;
}

void procfs_trim_path(char *path)
{
	if (string_ends_with(path, " (deleted)"))
		path[strlen(path) - strlen(" (deleted)")] = '\0';
}

char *procfs_cgroup(int id, byte_vector *text)
{
	char *rest = procfs_read(id, "cgroup", text);

	for (char *line; (line = strsep(&rest, "\n"));)
		if (!strncmp(line, "0::", strlen("0::")))
			return line + strlen("0::");
	return NULL;
}

bool procfs_next_mapping(char **text, struct procfs_mapping *out)
{
	char *next = strsep(text, "\n");

	if (!next || !strchr(next, ':'))
		return false;
	*out = (struct procfs_mapping){0};
	out->start = strtoull(next, &next, 16);
	out->end = strtoull(next + 1, &next, 16);
	out->is_executable = next[3] == 'x';
	out->file_offset = strtoull(next + strlen(" rwxp"), &next, 16);
	out->file.device_major = strtoul(next, &next, 16);
	out->file.device_minor = strtoul(next + 1, &next, 16);
	out->file.inode = strtoull(next, &next, 10);
	out->path = next + strspn(next, " ");
	procfs_trim_path(out->path);
	return true;
}

int procfs_pid_of(int pidfd)
{
	AUTO_FREE char *name = string_format("fdinfo/%d", pidfd);
	AUTO_VECTOR byte_vector text = {0};

	return (int)last_number(procfs_read(getpid(), name, &text), "Pid:");
}

/* What /proc says of a process. One that has ended simply has nothing. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "spool/record.h"

struct procfs_mapping {
	uint64_t start, end, file_offset;
	struct file_identity file;
	bool is_executable;
	char *path; /* "" for anonymous memory; points into the text that was read */
};

void procfs_list_processes(int_vector *out);
void procfs_list_threads(int pid, int_vector *out);
/* The processes of a cgroup and of those below it. */
void procfs_list_cgroup(int cgroup, int_vector *out);
/* Replaces the vector's content with that of /proc/ID/NAME, and ends it with a NUL byte. */
char *procfs_read(int id, const char *name, byte_vector *out);
/* The last number of a line such as "NSpid:" in /proc/ID/status, or -1. */
long procfs_status_number(int id, const char *key);
/* When the process was forked, in clock ticks since boot; -1 when it is gone. */
int64_t procfs_start_ticks(int pid);
/* The same time by the monotonic clock: never later than it was, and earlier by a clock tick or by the
 * time that the machine has slept since. 0 when it is gone. */
uint64_t procfs_start_ns(int pid);
/* Its path in the unified hierarchy, which lies in the vector; NULL where there is none. */
char *procfs_cgroup(int id, byte_vector *text);
/* Takes the next line off the text of a `maps` file, which it changes. */
bool procfs_next_mapping(char **text, struct procfs_mapping *out);
/* Removes the kernel's " (deleted)" from the end of a path. */
void procfs_trim_path(char *path);
/* The process that a pidfd stands for: -1 when it has ended, 0 when it is outside our pid namespace. */
int procfs_pid_of(int pidfd);

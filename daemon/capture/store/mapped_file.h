/* Opens the very file that a process mapped. The traced program chooses the path, so what is found there is used only
 * if it has the mapping's device and inode. */
#pragma once

#include "spool/record.h"

/* Readable, or -1. */
int mapped_file_open(const struct change_record *mapping, const char *path);
/* An O_PATH descriptor of a path as the task sees it, or -1. Links cannot lead out of its root. */
int task_path_open(int tid, const char *path);

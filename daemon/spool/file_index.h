/* Stores a file for a session, and appends the line that says what it is. docs/spool-format.md lists the kinds. */
#pragma once

#include "base/json.h"
#include "spool/store.h"

#include <sys/stat.h>

enum { STORED_FILE_SIZE_MAX = 1 << 30 };

struct file_index {
	struct store store;
	int fd;
};

struct error *file_index_open(struct file_index *index, int session_folder, int store_folder);
/* Each consumes the entry, and adds to it "sha256" or, when the content could not be kept, "problem". */
/* Given the file's state when it was opened, one that has been written to since is not kept. */
void file_index_add_file(struct file_index *index, json_t *entry, int fd, const struct stat *opened);
void file_index_add_bytes(struct file_index *index, json_t *entry, struct bytes content);
void file_index_add_problem(struct file_index *index, json_t *entry, struct error *problem);
void file_index_sync(struct file_index *index);
void file_index_close(struct file_index *index);

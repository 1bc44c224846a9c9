/* Each segment has a list of the stored files that its stacks can refer to, a line for each.
 * docs/internals/spool-format.md has the kinds. */
#pragma once

#include "base/intern.h"
#include "base/json.h"
#include "base/user.h"
#include "spool/archive.h"
#include "spool/store.h"

#include <sys/stat.h>

enum { STORED_FILE_SIZE_MAX = 1 << 30 };

#define FILE_INDEX_SUFFIX ".files"
#define DIGEST_KEY "sha256"
#define CHECKSUM_KEY "xxh3"

struct file_index {
	struct store store;
	const struct user *owner;
	int session_folder, fd;
	uint32_t segment;
	bool has_lacked_space; /* for a file or a line. Whoever tries those again clears it. */
};

/* The caller sets the members of the store but its session_folder, and the owner. Even after an error it is to be
 * closed. */
struct error *file_index_open(struct file_index *index, int session_folder, uint32_t segment);
/* Entries go to this segment's list from now on. */
void file_index_begin_segment(struct file_index *index, uint32_t segment);
/* Each adds to the entry, which stays the caller's, the hashes or, when the content could not be kept, "problem".
 * Given the file's state when it was opened, one that has been written to since is not kept. */
void file_index_add_file(struct file_index *index, json_t *entry, int fd, const struct stat *opened);
void file_index_add_bytes(struct file_index *index, json_t *entry, struct bytes content);
void file_index_add_problem(struct file_index *index, json_t *entry, struct error *problem);
/* Lists an entry of an earlier segment. False when its content is not in the store, or is damaged. */
bool file_index_add_again(struct file_index *index, const json_t *entry);
void file_index_sync(struct file_index *index);
void file_index_close(struct file_index *index);

char *file_index_name(uint32_t segment);
/* After a crash the newest segment may have none, and then gets that of the one before. Empty if there is neither. */
struct bytes file_index_read(struct archive *archive, uint32_t segment);
void file_index_list_digests(struct bytes index, struct intern_table *out);

/* Keeps each version of each file that the targets map for execution. */
#pragma once

#include "base/intern.h"
#include "spool/file_index.h"
#include "spool/record.h"

/* The oldest mapping that a file still has. */
struct live_file {
	struct change_record mapping;
	char *path;
};

typedef VECTOR(struct live_file) live_file_vector;

/* All zeroes is an empty one. */
struct kept_binaries {
	struct intern_table identities;
	VECTOR(struct kept_binary) files; /* by identity */
	VECTOR(struct opened_binary) opened;
	size_t stored_count; /* of `opened` */
};

void kept_binaries_note_mapping(struct kept_binaries *binaries, const struct change_record *mapping, const char *path);
/* Says whether there was one to store. */
bool kept_binaries_store_next(struct kept_binaries *binaries, struct file_index *index);
/* Forgets the versions that none of these mappings, and no later one, can be of. */
void kept_binaries_retain(struct kept_binaries *binaries, const live_file_vector *live);
/* Lists all that it knows, and stores what the store lacks. */
void kept_binaries_list_again(struct kept_binaries *binaries, struct file_index *index);
void kept_binaries_free(struct kept_binaries *binaries);
void live_files_free(live_file_vector *files);

/* Stores each version of each file that the targets map for execution. */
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
struct stored_binaries {
	MAP(struct stored_binary) files; /* by struct file_identity */
	VECTOR(struct opened_binary) opened;
	size_t stored_count; /* of `opened` */
};

void stored_binaries_note_mapping(struct stored_binaries *binaries, const struct change_record *mapping,
				  const char *path);
/* Says whether there was one to store. */
bool stored_binaries_store_next(struct stored_binaries *binaries, struct file_index *index);
/* Forgets the versions that none of these mappings, and no later one, can be of. */
void stored_binaries_retain(struct stored_binaries *binaries, const live_file_vector *live);
/* Lists all that it knows, and stores what the store lacks. */
void stored_binaries_list_again(struct stored_binaries *binaries, struct file_index *index);
void stored_binaries_free(struct stored_binaries *binaries);
void live_files_free(live_file_vector *files);

/* Keeps each version of each file that the targets map for execution. */
#pragma once

#include "base/intern.h"
#include "spool/file_index.h"
#include "spool/record.h"

/* All zeroes is an empty one. */
struct kept_binaries {
	struct intern_table identities;
	VECTOR(struct binary_version) versions; /* the latest of each identity */
	VECTOR(struct opened_binary) opened;
	size_t stored_count; /* of `opened` */
};

void kept_binaries_note_mapping(struct kept_binaries *binaries, const struct change_record *mapping, const char *path);
/* Says whether there was one to store. */
bool kept_binaries_store_next(struct kept_binaries *binaries, struct file_index *index);
void kept_binaries_free(struct kept_binaries *binaries);

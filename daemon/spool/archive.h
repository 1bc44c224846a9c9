/* A session's files by name, from its folder or from a bundle: the same files in one. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdio.h>

struct archive;

bool archive_is_bundle(struct bytes start);
/* The descriptor is of a folder or a bundle, and must outlast the archive. A folder keeps its stored files for as
 * long. */
struct error *archive_open(int fd, struct archive **out);
/* In order of name, for segments. Those in the folder of stored files have its name and a slash in front. */
const string_vector *archive_names(const struct archive *archive);
/* The bytes are the same on every call, and last as long as the archive. The error of a missing member has ENOENT.
 * A stored file whose content does not match its name is an error. */
struct error *archive_read(struct archive *archive, const char *name, struct bytes *out);
/* Tells the checksum of a stored file, which makes verifying it much faster. */
void archive_expect_checksum(struct archive *archive, const char *name, const char *checksum);
/* Gives back the memory of a member that will not be needed soon. */
void archive_release(struct archive *archive, const char *name);
/* It is a bundle, and not a folder. */
bool archive_is_packed(const struct archive *archive);
/* Where a bundle that was cut short or damaged stops making sense, or 0. */
uint64_t archive_cut_offset(const struct archive *archive);
void archive_free(struct archive *archive);

void bundle_write_start(FILE *out);
void bundle_write_member(FILE *out, const char *name, struct bytes content);
void bundle_write_end(FILE *out);
